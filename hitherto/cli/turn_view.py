"""A turn as the terminal shows it: streamed Markdown, a line for each tool call, and requests for approval."""

import json
import sys
from collections.abc import Collection, Generator
from contextlib import closing
from functools import cache
from typing import TYPE_CHECKING

from rich.live import Live
from rich.spinner import Spinner

from hitherto.agent.events import Event, Notice, Recalled, Reply, Text
from hitherto.agent.offline import HOW_TO_CONNECT
from hitherto.cli.terminal import Warnings, confirm, err, inert, on_screen, out, warn
from hitherto.library.agent import Agent, full_assistant
from hitherto.library.memory import Memory
from hitherto.memory import Compaction, Session
from hitherto.memory.text import clip, one_line
from hitherto.tools.registry import ToolCall, ToolResult

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from rich.markdown import Markdown

OFF_THE_RECORD = "Off the record: this conversation can read the memory, and nothing from it is stored."
_WAITING = Spinner("dots", style="dim")
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}


class TurnView:
    def __init__(self, *, streaming: bool) -> None:
        self._streaming = streaming
        self._live: Live | None = None
        self._text = ""

    def show(self, events: Generator[Event, None, None]) -> Reply:
        held = Warnings.held = []
        told: set[str] = set()
        try:
            with closing(events):
                self._draw()
                for event in events:
                    if isinstance(event, Reply):
                        reply = event
                    else:
                        told |= {event.message} if isinstance(event, Notice) else set()
                        self._handle(event)
                        self._draw()
        finally:
            Warnings.held = None
            self.settle()
            for message in held:
                if message not in told:  # the turn ended before it could tell
                    warn(message)
        for address, title in reply.sources.items():
            err.print(inert(f"Source: {clip(one_line(title), 80)} {address}"), style="dim", soft_wrap=True)
        return reply

    def approve(self, call: ToolCall) -> bool:
        self.settle()
        for line in inert(call.preview).split("\n"):
            err.print(line, style=_DIFF_STYLES.get(line[:1]), soft_wrap=True)
        return confirm(f"Allow {call.name}?")

    def settle(self) -> None:
        """Print the text so far for good, and leave the cursor free."""
        if self._live:
            self._live.stop()
        if self._text and self._streaming:
            out.print(self._markdown())
        self._live, self._text = None, ""

    def _handle(self, event: Event) -> None:
        match event:
            case Text(text):
                self._text += text
            case ToolResult(call=ToolCall(name="update_plan", arguments={"plan": plan}), is_error=False):
                self.settle()
                show_plan(plan)
            case ToolCall(name="update_plan"):
                self._aside("→ update_plan")
            case ToolCall(name=name, arguments=arguments):
                self._aside(f"→ {name} {json.dumps(arguments, ensure_ascii=False)}")
            case ToolResult(denied=True, call=call):
                self._aside(f"✗ {call.name}: denied")
            case ToolResult(is_error=True, call=call, text=text):
                self._aside(f"✗ {call.name}: {text}")
            case Recalled(hits):
                self._aside(f"· recalled {len(hits)} {'memory' if len(hits) == 1 else 'memories'}")
            case Compaction(folded=folded, before=before, after=after):
                self._aside(f"· folded {folded} messages: {before:,} → {after:,} tokens")
            case Notice(message, retracts):
                self._text = "" if retracts else self._text
                self.settle()
                warn(message)

    def _aside(self, line: str) -> None:
        self.settle()
        err.print(inert(clip(one_line(line), 160)), style="dim")

    def _draw(self) -> None:
        if self._streaming and on_screen(out) and self._live is None:
            self._live = Live(
                console=out, transient=True, get_renderable=lambda: self._markdown() if self._text else _WAITING
            )
            self._live.start()

    def _markdown(self) -> "Markdown":
        from rich.markdown import Markdown

        shown = Markdown("", hyperlinks=False)
        shown.parsed = _parser().parse(inert(self._text))  # rich's own parser drops whatever looks like HTML
        return shown


@cache
def _parser() -> "MarkdownIt":
    from hitherto.web.markdown_parser import parser

    return parser()


def show_plan(plan: str) -> None:
    if plan.strip():
        err.print(inert(f"Plan:\n{plan.strip()}"), style="cyan")


def agent_for(
    memory: Memory,
    session: Session,
    view: TurnView,
    *,
    only: Collection[str] | None = None,
    model: str | None = None,
    learn: bool = False,
) -> Agent:
    """The assistant for a terminal. It can ask for approval only when someone is there to answer."""
    approve = view.approve if sys.stdin.isatty() else None
    agent = full_assistant(memory, session=session, approve=approve, only=only, model=model, learn=learn)
    if agent.model is None:
        warn(HOW_TO_CONNECT)
    return agent
