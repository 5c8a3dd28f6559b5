"""One turn in progress: what it has done so far, and how each thing is written to the log."""

import secrets
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from hitherto.agent import caching, prompt
from hitherto.agent.config import AgentConfig
from hitherto.agent.events import Event
from hitherto.agent.ledger import Ledger
from hitherto.agent.limits import times_seen
from hitherto.agent.models.model import CacheLifetime, Response
from hitherto.memory import Compaction, Journal, Prompter, Window
from hitherto.memory.errors import ChangedError, StoreError
from hitherto.memory.messages import (
    ERASED,
    MEMORY_TOOLS,
    THINKING,
    WEB,
    Block,
    Content,
    Copy,
    Kind,
    Outcome,
    blocks_of,
    result_block,
    struck,
    uses_web,
)
from hitherto.memory.text import encodable
from hitherto.memory.tokens import measure_content
from hitherto.tools.registry import ToolResult
from hitherto.tools.scope import Scope

_OWN_TOOLS = MEMORY_TOOLS | {"calculator", "update_plan", "add_todo", "change_todo", "complete_todo", "read_todos"}
_SURELY_SEEN = 0.7  # of the estimate of a reply's text, which is on the high side


class ErasedError(Exception):
    """The message that began this turn was erased, so the turn must end."""


class OutdatedError(Exception):
    """A reply was written from a window that an erasure has changed since."""


@dataclass(frozen=True)
class Extensions:
    """Optional steps that plug into the loop: a briefing before the model is asked, and a review of its answer."""

    brief: Callable[["Turn"], Iterable[Event]]  # attaches what the model should know to the user's message
    review: Callable[["Turn", str], str | None] | None = None  # sees an answer, and returns what to put right


@dataclass(kw_only=True)
class Turn(Scope):
    id: str  # of the message that began it. For a sub-agent that is its task, and `source` is still the user's
    text: str
    config: AgentConfig
    prompter: Prompter
    ledger: Ledger
    results: list[ToolResult] = field(default_factory=list)
    step: int = 0
    revisions: int = 0
    answered: bool = False
    shown: str = ""  # what the user has seen of a reply that is not logged yet
    attached: list[Copy] = field(default_factory=list)
    read_at: str | None = None  # the store's generation when memories were last read
    read_web: bool = False
    unstarted: list[str] = field(default_factory=list)  # the ids of the calls that are logged and have not begun
    follow_ups: list[str] = field(default_factory=list)  # the ids of the questions that the model was told to ask
    sent: tuple[str | None, Window] | None = None  # the last request, and the generation that it was built in

    @property
    def journal(self) -> Journal:
        return self.ledger.session.journal

    @property
    def read_outside(self) -> bool:
        used = any(not result.is_error and result.call.name not in _OWN_TOOLS for result in self.results)
        return used or self.read_web or bool(self.memory.views.files.given_with(self.id))

    @cached_property
    def cache_for(self) -> CacheLifetime:
        return caching.lifetime(self.journal.turn_times(caching.RECENT))

    def compact(self, *, reserve: int = 0, depth: float = 1) -> Compaction:
        return self.prompter.compact(self.config.summarizer(self.ledger), reserve=reserve, depth=depth)

    def check_not_erased(self) -> None:
        if self._is_erased():
            raise ErasedError

    def attach(self, copies: Sequence[Copy]) -> bool:
        """Send memories with the user's message, unless there was an erasure since they were read."""
        with self.journal.transaction():
            if fresh := self.memory.generation == self.read_at:
                self.attached += copies
                self.journal.set_recalled(self.id, self.attached)
        return fresh

    def vouch(self, call_id: str, arguments: Mapping[str, Any]) -> None:
        self.unstarted = [other for other in self.unstarted if other != call_id]
        self.read_at = self.memory.generation
        if not self.sent or self.sent[0] == self.read_at:
            return
        if self._is_erased() or (self.journal.stored_call(call_id) or {}).get("input") != arguments:
            raise ChangedError("Not run: the user has erased what this call was about.")

    def log(
        self, role: str, content: Content, *, searchable: bool, copies: Sequence[Copy] = (), **details: Any
    ) -> None:
        kind: Kind = "backstage" if self.config.backstage else "said" if searchable else "aside"
        with self.journal.transaction():
            self.check_not_erased()
            if copies and self.memory.generation != self.read_at:
                content, copies = struck(content, list(copies)), ()
            self.journal.append({"role": role, "content": content}, at=self.at, kind=kind, recalled=copies, **details)

    def tell_model(self, text: str) -> None:
        """Log a message from hitherto to the model, marked so that it is not taken for the user's."""
        self.log("user", text, origin="tool", searchable=False)

    def log_reply(self, response: Response, *, with_calls: bool, searchable: bool) -> list[Block]:
        """Log the parts of a reply that can be sent back to the model. This happens before its tool calls run."""
        content: list[Block] = []
        for block in encodable(response.content):
            if block["type"] == "tool_use" and with_calls:
                content.append(self._with_unused_id(block, content))
            elif block["type"] in WEB or any(
                block.get(field, "").strip() for field in ("text", "thinking", "signature", "data")
            ):
                content.append(block)
        visible = [block for block in content if block["type"] not in THINKING]
        if not visible:
            self.shown = ""
            return []
        # Thinking that is sent back is billed as input, and only the reply's own count can see it.
        unseen = response.usage.output_tokens - measure_content(content).estimated * _SURELY_SEEN
        signed = any(block.get("signature") or block.get("data") for block in content)
        thinking = max(int(unseen), 0) if signed else 0
        self._log_answer(content, searchable=searchable, thinking_tokens=thinking)
        self.unstarted = [call["id"] for call in blocks_of(content, "tool_use")]
        self.read_web |= uses_web(content)
        return content

    def log_result(self, result: ToolResult, request_id: str | None) -> None:
        self.results.append(result)
        self.unstarted = [other for other in self.unstarted if other != result.call.id]
        used = self.config.toolbox.offered.get(result.call.name)
        name = used.name if used else "(unknown)"  # a name that the model made up could hold the user's text
        outcome = "denied" if result.denied else "failed" if result.is_error else "ok"
        self.ledger.record(kind="tool", name=name, outcome=outcome, seconds=result.seconds, request_id=request_id)
        block = result_block(result.call.id, result.text, error=result.is_error)
        if result.pictures:
            block["content"] = [*blocks_of(block["content"]), *result.pictures]
        try:
            self.log(
                "user",
                [block],
                dateline=prompt.result_dateline(self.now, repeated=times_seen(result, self.results) > 1),
                searchable=not result.is_error and not (used and used.echoes),
                copies=result.copies,
                outcome="denied" if result.denied else None,
            )
        except ErasedError:
            with self.journal.transaction():
                if self.journal.stored_call(result.call.id):  # or the model would be told that the outcome is unknown
                    closing = {"role": "user", "content": [result_block(result.call.id, ERASED)]}
                    self.journal.append(closing, at=self.at, kind="erased")
            raise

    def log_end(self, outcome: Outcome, reason: str | None = None) -> None:
        """Keep what was shown of a turn that did not end well, and say how it ended."""
        if self.answered:
            return
        with suppress(StoreError, ErasedError), self.journal.transaction():  # the store may be what ended it
            for call_id in self.unstarted:
                unrun = [result_block(call_id, prompt.NOT_RUN, error=True)]
                self.log("user", unrun, searchable=False, outcome="stopped")
            if self.shown.strip():
                with suppress(OutdatedError):
                    self._log_answer(encodable(self.shown), searchable=True)
            if not self._is_erased():
                self.journal.mark_end(outcome, reason)

    def _log_answer(self, content: Content, **details: Any) -> None:
        self.shown = ""
        with self.journal.transaction():
            if self.sent and self.sent[0] != self.memory.generation and not self._is_erased():
                view = self.sent[1]
                now = self.prompter.window(view.frame, view.through)
                if (now.system, now.messages) != (view.system, view.messages):
                    raise OutdatedError
            self.log("assistant", content, **details)

    def _is_erased(self) -> bool:
        return self.journal.find(self.id) is None

    def _with_unused_id(self, call: Block, siblings: list[Block]) -> Block:
        """Give a tool call a new id if its own was used before. Some servers number calls from zero in every reply."""
        taken = self.journal.stored_call(call["id"]) is not None
        if taken or any(call["id"] == sibling.get("id") for sibling in siblings):
            return call | {"id": f"call_{secrets.token_hex(6)}"}
        return call
