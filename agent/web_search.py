"""Anthropic's own tools for the web, and how long their pages stay in the window."""

from typing import Any

from hitherto.agent.turn import Turn
from hitherto.memory.messages import uses_web

_TOKENS_FOR_A_USE = 10_000  # of the budget, which so bounds what one request can pull in
_MOST_USES = 5
_PAGE_SHARE = 0.15  # of the budget


def definitions(budget: int) -> list[dict[str, Any]]:
    uses = min(max(budget // _TOKENS_FOR_A_USE, 1), _MOST_USES)
    fetch = {"max_content_tokens": int(budget * _PAGE_SHARE), "citations": {"enabled": True}}
    return [
        {"type": "web_search_20250305", "name": "web_search", "max_uses": uses},
        {"type": "web_fetch_20250910", "name": "web_fetch", "max_uses": uses, **fetch},
    ]


def drop_pages(turn: Turn) -> None:
    """A page is sent only in the turn that read it. Later turns get its address, and can open it again."""
    read = [message.seq for message in turn.prompter.verbatim() if uses_web(message.content)]
    if read and read[-1] > turn.prompter.window().frame.settled:
        turn.prompter.settle()


def drop_paused(turn: Turn) -> None:
    """No message may follow a search that is still waiting for its result."""
    if turn.read_web and turn.prompter.window().messages[-1]["role"] == "assistant":
        turn.prompter.settle()
