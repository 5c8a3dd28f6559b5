"""Turns for the server. Each runs in a thread of its own, so that a slow model holds up no other request."""

import asyncio
import secrets
import threading
from collections.abc import AsyncGenerator, Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import cached_property, partial

from fastapi import HTTPException

from hitherto.agent.events import Event, Reply
from hitherto.assistant import Agent, full_assistant
from hitherto.library import Memory
from hitherto.memory.errors import NotFoundError
from hitherto.memory.messages import MEMORY_TOOLS
from hitherto.tools.permissions import Approve
from hitherto.tools.registry import Arguments, Tool, ToolCall

MOST_TURNS = 64
APPROVAL_SECONDS = 300


@dataclass(frozen=True)
class Approval:
    """A call that waits for the user's answer."""

    id: str
    name: str
    arguments: Arguments
    preview: str


Post = Callable[[Event | Approval | Exception], None]


class Turns:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._listeners: set[Post] = set()
        self._room = threading.Semaphore(MOST_TURNS)
        self._waiting: dict[str, Future[bool]] = {}

    async def take(self, message: str, session: str, *, approvals: bool) -> AsyncGenerator[Event | Approval, None]:
        """The events of one turn. Closing this ends the turn at its next event, and denies a call that waits."""
        if not self._room.acquire(blocking=False):
            raise HTTPException(429, f"{MOST_TURNS} turns are running already. Try again.", {"retry-after": "5"})
        loop = asyncio.get_running_loop()
        queue: asyncio.Queue[Event | Approval | Exception] = asyncio.Queue()
        gone: Future[bool] = Future()

        def post(item: Event | Approval | Exception) -> None:
            with suppress(RuntimeError):  # the server has stopped
                loop.call_soon_threadsafe(queue.put_nowait, item)

        approve = partial(self._ask, post, gone) if approvals else None
        threading.Thread(target=self._run, args=(message, session, approve, post, gone), daemon=True).start()
        self._listeners.add(post)
        try:
            while not isinstance(item := await queue.get(), Exception):
                yield item
                if isinstance(item, Reply):
                    return
            raise item
        finally:
            self._listeners.discard(post)
            gone.set_result(True)

    def end_all(self) -> None:
        for post in self._listeners:
            post(HTTPException(503, "The server was stopped in the middle of the turn."))

    def answer(self, approval: str, allow: bool) -> None:
        if (waiting := self._waiting.pop(approval, None)) is None:
            raise NotFoundError("No call is waiting under that id. It was answered, or its turn has ended.")
        waiting.set_result(allow)

    @cached_property
    def _tools(self) -> list[Tool]:
        """The chat's own, made once. Building their schemas would be a fifth of each turn's work."""
        return [each for name, each in full_assistant(self._memory).tools.items() if name not in MEMORY_TOOLS]

    def _run(self, message: str, session: str, approve: Approve | None, post: Post, gone: Future[bool]) -> None:
        last: Event | Exception
        try:
            agent = Agent(self._memory, session=session, tools=self._tools, approve=approve)
            with closing(agent.stream(message)) as events:
                for last in events:
                    if gone.done() or isinstance(last, Reply):
                        break
                    post(last)
        except Exception as error:  # noqa: BLE001  (raised again in the request that waits)
            last = error
        finally:
            self._room.release()
        post(last)  # only now is the session free for the caller's next turn

    def _ask(self, post: Post, gone: Future[bool], call: ToolCall) -> bool:
        approval = Approval(secrets.token_urlsafe(12), call.name, call.arguments, call.preview)
        answer = self._waiting[approval.id] = Future()
        post(approval)
        wait([answer, gone], APPROVAL_SECONDS, FIRST_COMPLETED)
        self._waiting.pop(approval.id, None)
        return answer.done() and answer.result()
