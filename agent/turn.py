"""One turn in progress: what it has done so far, and how each thing is written to the log."""

import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from hitherto.agent import prompt
from hitherto.agent.ledger import Ledger
from hitherto.agent.limits import times_seen
from hitherto.agent.models.model import Response
from hitherto.agent.role import Role
from hitherto.memory.errors import StoreError
from hitherto.memory.messages import THINKING, Block, Content, Outcome, result_block
from hitherto.memory.records import log
from hitherto.memory.text import encodable
from hitherto.memory.tokens import measure_content
from hitherto.memory.window.prompter import Compaction, Prompter
from hitherto.tools.registry import ToolResult
from hitherto.tools.scope import Scope

_SURELY_SEEN = 0.7  # of the estimate of a reply's text, which is on the high side


@dataclass(kw_only=True)
class Turn(Scope):
    id: str  # of the message that began it. For a sub-agent that is its task, and `source` is still the user's
    text: str
    role: Role
    prompter: Prompter
    ledger: Ledger
    results: list[ToolResult] = field(default_factory=list)
    step: int = 0
    revisions: int = 0
    answered: bool = False
    shown: str = ""  # what the user has seen of a reply that is not logged yet

    def compact(self, *, reserve: int = 0, depth: float = 1) -> Compaction:
        return self.prompter.compact(self.role.summarizer(self.ledger), reserve=reserve, depth=depth)

    def log(self, role: str, content: Content, *, searchable: bool, **details: Any) -> None:
        message, searchable = {"role": role, "content": content}, searchable and not self.role.backstage
        log.append(self.memory.db, self.session, message, at=self.at, searchable=searchable, **details)

    def tell_model(self, text: str) -> None:
        """Log words of hitherto's own, which are not to be taken for the user's."""
        self.log("user", text, origin="tool", searchable=False)

    def log_reply(self, response: Response, *, with_calls: bool, searchable: bool) -> list[Block]:
        """Log what can be sent back of a reply, before any of its calls runs."""
        self.shown = ""
        content: list[Block] = []
        for block in encodable(response.content):
            if block["type"] == "tool_use" and with_calls:
                content.append(self._with_unused_id(block, content))
            elif any(block.get(field, "").strip() for field in ("text", "thinking", "signature", "data")):
                content.append(block)
        visible = [block for block in content if block["type"] not in THINKING]
        if not visible:
            return []
        # Thinking that is sent back is billed as input, and only the reply's own count can see it.
        unseen = response.usage.output_tokens - measure_content(content).estimated * _SURELY_SEEN
        signed = any(block.get("signature") or block.get("data") for block in content)
        thinking = max(int(unseen), 0) if signed else 0
        self.log("assistant", content, searchable=searchable, thinking_tokens=thinking)
        return content

    def log_result(self, result: ToolResult, request_id: str | None) -> None:
        self.results.append(result)
        used = self.role.toolbox.offered.get(result.call.name)
        self.log(
            "user",
            [result_block(result.call.id, result.text, error=result.is_error)],
            preface=prompt.result_preface(self.now, repeated=times_seen(result, self.results) > 1),
            searchable=not result.is_error and not (used and used.echoes),
            outcome="denied" if result.denied else None,
        )
        name = used.name if used else "(unknown)"  # a name that the model made up could hold the user's text
        outcome = "denied" if result.denied else "failed" if result.is_error else "ok"
        self.ledger.record(kind="tool", name=name, outcome=outcome, seconds=result.seconds, request_id=request_id)

    def log_end(self, outcome: Outcome, reason: str | None = None) -> None:
        """Keep what was shown of a turn that did not end well, and say how it ended."""
        if self.answered:
            return
        with suppress(StoreError), self.memory.db.write():  # the store's own failure may be what ended it
            if self.shown.strip():
                self.log("assistant", encodable(self.shown), searchable=True)
            log.mark_end(self.memory.db, self.session, outcome, reason)

    def _with_unused_id(self, call: Block, siblings: list[Block]) -> Block:
        """Some servers number their calls from zero in every reply."""
        taken = log.tool_name(self.memory.db, self.session, call["id"]) is not None
        if taken or any(call["id"] == sibling.get("id") for sibling in siblings):
            return call | {"id": f"call_{secrets.token_hex(6)}"}
        return call
