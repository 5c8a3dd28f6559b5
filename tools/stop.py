"""Stopping a turn from another thread. Everything in a turn that waits does so through its `Stop`."""

import math
import threading
import time
from concurrent import futures
from typing import TypeVar

T = TypeVar("T")
GLANCE = 0.05  # seconds between two looks at the switch


class Stopped(BaseException):
    """Raised when a turn is stopped. It is not an `Exception`, so that handlers for failing tools do not catch it."""


class Stop:
    def __init__(self) -> None:
        self._switch = threading.Event()

    def set(self) -> None:
        self._switch.set()

    def is_set(self) -> bool:
        return self._switch.is_set()

    def check(self) -> None:
        self.sleep(0)

    def sleep(self, seconds: float) -> None:
        if self._switch.wait(seconds):
            raise Stopped

    def wait(self, future: "futures.Future[T]", seconds: float = math.inf) -> T:
        """A future's result, or a `TimeoutError`."""
        deadline = time.monotonic() + seconds
        while not future.done() and (left := deadline - time.monotonic()) > 0:
            self.check()
            futures.wait([future], min(left, GLANCE))
        return future.result(0)
