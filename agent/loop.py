"""The loop: build the window, ask the model, log its reply, run the tools, log their results, repeat."""

import secrets
from collections.abc import Callable, Generator, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from typing import Any

from hitherto.agent import context, offline, prompt
from hitherto.agent.asking import Ledger, ask
from hitherto.agent.digest_writer import digest_writer
from hitherto.agent.events import Event, Notice, Reply, Text
from hitherto.agent.models.model import Model, Request, Response, StaleThinkingError, TooLongError
from hitherto.memory import log
from hitherto.memory.digest import Summarize
from hitherto.memory.frames import Prefix
from hitherto.memory.messages import THINKING, Block, Content, blocks_of, result_block, text_of
from hitherto.memory.prompter import Compaction, Prompter
from hitherto.memory.store import Memory
from hitherto.memory.text import checked, encodable
from hitherto.memory.tokens import measure_content
from hitherto.tools.memory_tools import Scope, memory_tools
from hitherto.tools.registry import ToolCall, ToolResult
from hitherto.tools.toolbox import Approve, Toolbox

CUT_SHORT = ("max_tokens", "model_context_window_exceeded")
_EXPLANATIONS = {
    "max_tokens": "The reply reached its length limit and was cut short.",
    "model_context_window_exceeded": "The reply filled the model's context and was cut short.",
    "refusal": "The model declined to answer.",
    "step_limit": "The turn reached its limit of steps.",
}


class Agent:
    def __init__(
        self,
        memory: Memory,
        *,
        model: Model | None,
        digest_model: Model | None = None,
        session: str = "main",
        budget: int = 32_000,
        tools: Iterable[Callable[..., object]] = (),
        instructions: str | None = None,
        approve: Approve | None = None,
        max_steps: int = 10,
    ) -> None:
        self.memory, self.session = memory, memory.session(session)
        self.model, self._digest_model, self._max_steps = model, digest_model, max_steps
        self._scope = Scope(session=self.session.name)
        self._toolbox = Toolbox([*memory_tools(memory, self._scope), *tools], approve)
        system = encodable(prompt.system_prompt(instructions))
        prefix = Prefix(model.name if model else "none", system, self._toolbox.definitions)
        self._prompter = Prompter(memory.db, self.session.name, budget, prefix)
        memory.semantic.start()

    def run(self, text: str, *, at: datetime | None = None) -> Reply:
        """Take one turn and return its reply."""
        *_, reply = self.stream(text, at=at)
        assert isinstance(reply, Reply)
        return reply

    def stream(self, text: str, *, at: datetime | None = None) -> Generator[Event, None, None]:
        """Take one turn, yielding what happens. `at` dates it, for a conversation that is replayed."""
        text = checked(text, "message")
        with self.session.turn():
            self._at = at
            turn = self._log("user", text, preface=prompt.turn_preface(self._now))
            ledger = Ledger(self.memory.db, self.session.name, turn)
            hits = yield from context.candidates(self.memory, text, turn, self._now)
            if self.model is None:
                answer = offline.answer(text, hits)
                self._log("assistant", answer, searchable=False)
                yield from (Text(answer), Reply(answer, "offline", turn))
                return
            self._scope.turn, self._scope.cost = turn, self._prompter.cost
            self._scope.room = min(self._prompter.room() // 4, 4000)
            self._prompter.refresh()
            yield from context.attach_memories(self.memory, self._prompter, hits, turn, self._now, self._writer(ledger))
            yield from self._steps(self.model, ledger)

    def compact(self) -> Compaction:
        """Fold the older turns now, without waiting for the budget to fill."""
        with self.session.turn():
            ledger = Ledger(self.memory.db, self.session.name, turn="")
            return self._prompter.compact(self._writer(ledger), depth=0.5)

    def _steps(self, model: Model, ledger: Ledger) -> Iterator[Event]:
        step, said = 0, ""
        while True:
            step += 1
            final = step >= self._max_steps
            if final and step > 1:
                self._log("user", prompt.FINISH, origin="tool", searchable=False)
            response = yield from self._ask(model, ledger, final=final)
            if response.stop == "schema_enforcement_failed":
                yield Notice("The model's reply was malformed and was discarded.", retracts=True)
                response = replace(response, content=[])
            content = self._log_reply(response, with_calls=not final and response.stop != "refusal")
            said += text_of(blocks_of(content, "text"))
            if calls := [ToolCall(b["id"], b["name"], b["input"]) for b in blocks_of(content, "tool_use")]:
                yield from self._use_tools(calls, ledger, cut_off=response.stop in CUT_SHORT)
                said = ""
            elif final or response.stop not in ("pause_turn", "schema_enforcement_failed"):
                break
            elif content:
                self._log("user", prompt.CONTINUE, origin="tool", searchable=False)
        stop = "step_limit" if final and step > 1 else response.stop
        if stop in _EXPLANATIONS or not said:
            yield Notice(_EXPLANATIONS.get(stop, "The model had nothing to add."))
        yield Reply(said, stop, ledger.turn, step, ledger.cost)

    def _ask(self, model: Model, ledger: Ledger, *, final: bool) -> Generator[Event, None, Response]:
        """Ask with a window that fits. Each of the two rejections that we can mend gets one more try."""
        mended: set[type] = set()
        while True:
            view = yield from context.fitting_window(self._prompter, self._writer(ledger))
            request = Request(system=view.system, tools=view.tools, messages=view.messages, final=final)
            through = view.verbatim[-1].seq if view.verbatim else 0
            about = {"kind": "model", "frame": view.frame.seq, "through": through, "budget": self._prompter.budget}
            try:
                response = yield from ask(model, request, ledger, **about)
            except (TooLongError, StaleThinkingError) as error:
                if type(error) in mended:
                    raise
                mended.add(type(error))
                if isinstance(error, TooLongError):
                    yield self._prompter.compact(self._writer(ledger), depth=0.5)
                else:
                    self._prompter.refresh(force=True)
            else:
                self._prompter.observe(view, response.usage.input_tokens)
                return response

    def _use_tools(self, calls: list[ToolCall], ledger: Ledger, *, cut_off: bool) -> Iterator[Event]:
        yield from calls
        results = [ToolResult(call, prompt.CUT_OFF, True) for call in calls] if cut_off else self._toolbox.run(calls)
        for result in results:
            block = result_block(result.call.id, result.text, error=result.is_error)
            self._log("user", [block], preface=prompt.result_preface(self._now), searchable=not result.is_error)
            outcome = "failed" if result.is_error else "ok"
            ledger.record(kind="tool", name=result.call.name, outcome=outcome, seconds=result.seconds)
            yield result

    def _log_reply(self, response: Response, *, with_calls: bool) -> list[Block]:
        """Log what can be sent back of a reply, before any of its calls runs."""
        content: list[Block] = []
        for block in encodable(response.content):
            if block["type"] == "tool_use" and with_calls:
                content.append(self._with_unused_id(block, content))
            elif block.get("text", "").strip() or block.get("signature") or block["type"] == "redacted_thinking":
                content.append(block)
        visible = [block for block in content if block["type"] not in THINKING]
        if not visible:
            return []
        # Thinking that is sent back is billed as input, and only the reply's own count can see it.
        unseen = response.usage.output_tokens - self._prompter.calibration.likely(measure_content(content)) * 4 // 5
        self._log("assistant", content, thinking_tokens=max(unseen, 0) if len(visible) < len(content) else 0)
        return content

    def _with_unused_id(self, call: Block, siblings: list[Block]) -> Block:
        """Some servers number their calls from zero in every reply."""
        taken = log.tool_name(self.memory.db, self.session.name, call["id"]) is not None
        if taken or any(call["id"] == sibling.get("id") for sibling in siblings):
            return call | {"id": f"call_{secrets.token_hex(6)}"}
        return call

    def _log(self, role: str, content: Content, **details: Any) -> str:
        return log.append(self.memory.db, self.session.name, {"role": role, "content": content}, at=self._at, **details)

    def _writer(self, ledger: Ledger) -> Summarize | None:
        return digest_writer(self._digest_model, ledger, self._prompter.budget) if self._digest_model else None

    @property
    def _now(self) -> datetime:
        return (self._at or datetime.now()).astimezone()
