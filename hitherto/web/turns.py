"""Turns for the server. Each runs in a thread of its own, so that a slow model holds up no other request."""

import asyncio
import secrets
import threading
from collections import OrderedDict
from collections.abc import AsyncGenerator, Awaitable, Callable, Iterator, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial

from fastapi import HTTPException

from hitherto.agent.events import Event, Notice, Reply
from hitherto.library.agent import Agent, full_assistant
from hitherto.library.memory import Memory
from hitherto.memory import Session
from hitherto.memory.errors import NotFoundError
from hitherto.memory.media.attachments import Attachment
from hitherto.memory.messages import MEMORY_TOOLS
from hitherto.tools.registry import Arguments, Tool, ToolCall
from hitherto.tools.stop import Stop

MOST_TURNS = MOST_PRIVATE = 64
APPROVAL_SECONDS = 300


@dataclass(frozen=True)
class Approval:
    """A call that waits for the user's answer."""

    id: str
    name: str
    arguments: Arguments
    preview: str


Post = Callable[[Event | Approval | Exception], None]


@dataclass(frozen=True, eq=False)
class _Running:
    session: Session
    post: Post
    stop: Stop = field(default_factory=Stop)
    ended: asyncio.Event = field(default_factory=asyncio.Event)


class Turns:
    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._running: set[_Running] = set()
        self.private: OrderedDict[str, Session] = OrderedDict()  # in RAM only, the least recently used first
        self._waiting: dict[str, Future[bool]] = {}

    def session(self, name: str, *, private: bool) -> Session:
        """A conversation that began off the record stays so, even once its words are gone."""
        if name in self.private:
            self.private.move_to_end(name)
        elif private or self._memory.is_private(name):
            self.private[name] = self._memory.private_session(name)
            if len(self.private) > MOST_PRIVATE:
                self.private.popitem(last=False)
        return self.private.get(name) or self._memory.session(name)

    async def take(
        self,
        message: str,
        session: Session,
        *,
        files: Sequence[Attachment] = (),
        typed: int | None = None,
        instructions: str | None = None,
        replaces: str | None = None,
        retry: bool = False,
        approvals: bool,
        hang_up: Callable[[], Awaitable[object]],
    ) -> AsyncGenerator[Event | Approval, None]:
        """The events of one turn. It is stopped when this is closed, or when `hang_up` returns."""
        if len(self._running) >= MOST_TURNS:
            raise HTTPException(429, f"{MOST_TURNS} turns are running already. Try again.", {"retry-after": "5"})
        loop = asyncio.get_running_loop()
        queue: asyncio.Queue[Event | Approval | Exception] = asyncio.Queue()

        def arrive(item: Event | Approval | Exception) -> None:
            queue.put_nowait(item)
            if isinstance(item, Reply | Exception):
                self._running.discard(turn)
                turn.ended.set()

        def post(item: Event | Approval | Exception) -> None:
            with suppress(RuntimeError):  # the server has stopped
                loop.call_soon_threadsafe(arrive, item)

        def events(agent: Agent) -> Iterator[Event]:
            if retry:
                return agent.retry(stop=turn.stop)
            return agent.stream(message, stop=turn.stop, files=files, typed=typed, replaces=replaces)

        self._running.add(turn := _Running(session, post))
        threading.Thread(target=self._run, args=(events, turn, approvals, instructions), daemon=True).start()
        listening = asyncio.ensure_future(hang_up())
        listening.add_done_callback(lambda _: turn.stop.set())
        try:
            while not isinstance(item := await queue.get(), Exception):
                yield item
                if isinstance(item, Reply):
                    return
            raise item
        finally:
            listening.cancel()

    async def stop(self, session: str) -> bool:
        """Stop a session's turn, and wait until the session is free. Returns whether it had one."""
        stopping = [turn for turn in self._running if turn.session.name == session]
        for turn in stopping:
            turn.stop.set()
        for turn in stopping:
            await turn.ended.wait()
        return bool(stopping)

    def end_all(self) -> None:
        for turn in self._running:
            turn.post(HTTPException(503, "The server was stopped in the middle of the turn."))
            turn.stop.set()

    def answer(self, approval: str, allow: bool) -> None:
        if (waiting := self._waiting.pop(approval, None)) is None:
            raise NotFoundError("No call is waiting under that id. It was answered, or its turn has ended.")
        waiting.set_result(allow)

    @cached_property
    def _tools(self) -> list[Tool]:
        """The chat's own, made once. Building their schemas would be a fifth of each turn's work."""
        return [each for name, each in full_assistant(self._memory).tools.items() if name not in MEMORY_TOOLS]

    def _run(
        self, events: Callable[[Agent], Iterator[Event]], turn: _Running, approvals: bool, instructions: str | None
    ) -> None:
        try:
            if delay := self._memory.delay():
                turn.post(Notice(delay))
            approve = partial(self._ask, turn) if approvals else None
            agent = Agent(
                self._memory,
                session=turn.session,
                tools=self._tools,
                approve=approve,
                instructions=instructions,
                web_search=self._memory.settings.web_search,
            )
            for event in events(agent):
                turn.post(event)
        except Exception as error:  # noqa: BLE001  (raised again in the request that waits)
            turn.post(error)

    def _ask(self, turn: _Running, call: ToolCall) -> bool:
        approval = Approval(secrets.token_urlsafe(12), call.name, call.arguments, call.preview)
        answer = self._waiting[approval.id] = Future()
        turn.post(approval)
        try:
            return turn.stop.wait(answer, APPROVAL_SECONDS)
        except TimeoutError:
            return False
        finally:
            self._waiting.pop(approval.id, None)
