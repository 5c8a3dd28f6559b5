"""Background threads: one that takes the store's jobs in turn, and one for a single piece of work."""

import atexit
import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from contextvars import copy_context
from dataclasses import dataclass
from typing import TypeVar

from hitherto.memory.errors import HithertoError

POLL_SECONDS = 1.0
T = TypeVar("T")
logger = logging.getLogger(__name__)


@dataclass
class Job:
    name: str
    step: Callable[[], object]  # does a little, and returns something true if there may be more
    every: float = POLL_SECONDS  # between steps that find nothing to do
    interrupt: Callable[[], object] | None = None  # ends a slow step, when the store closes
    after_failure: float = 30
    due: float = 0


class Worker:
    """Its jobs see every process's writes."""

    def __init__(self, *jobs: Job) -> None:
        self._jobs = {job.name: job for job in jobs}
        self._stop, self._starting = threading.Event(), threading.Lock()
        self._thread: threading.Thread | None = None

    @property
    def running(self) -> bool:
        return self._thread is not None

    def add(self, job: Job) -> None:
        """Take on a job, unless there is one of that name."""
        self._jobs.setdefault(job.name, job)

    def start(self) -> None:
        with self._starting:
            if self._thread is None:
                self._thread = threading.Thread(target=self._work, name="hitherto-worker", daemon=True)
                self._thread.start()
                atexit.register(self.close)

    def close(self) -> None:
        self._stop.set()
        atexit.unregister(self.close)
        for job in list(self._jobs.values()):
            if job.interrupt:
                job.interrupt()
        if self._thread:
            self._thread.join()

    def _work(self) -> None:
        while True:
            job = min(list(self._jobs.values()), key=lambda job: job.due)
            if self._stop.wait(max(job.due - time.monotonic(), 0)):
                return
            try:
                pause = 0 if job.step() else job.every
            except Exception as error:  # one job's fault must not end the others
                level = logging.INFO if isinstance(error, HithertoError) else logging.WARNING
                logger.log(level, "%s is paused: %s", job.name, error, exc_info=True)
                pause = job.after_failure
            job.due = time.monotonic() + pause


def in_background(work: Callable[[], T], name: str) -> Future[T]:
    """Run a function in a daemon thread. Python cannot stop a thread, so an unwanted one is simply abandoned."""
    future: Future[T] = Future()

    def run() -> None:
        try:
            future.set_result(work())
        except BaseException as error:  # noqa: BLE001  (raised again in the thread that waits)
            future.set_exception(error)

    threading.Thread(target=copy_context().run, args=(run,), name=f"hitherto-{name}", daemon=True).start()
    return future


def give_way(nap: float = 0.005, most: int = 50) -> None:
    """Sleep for as long as the rest of the process is at work."""
    for _ in range(most):
        used = time.process_time()
        time.sleep(nap)
        if time.process_time() - used < nap / 10:
            return
