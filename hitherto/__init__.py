"""hitherto: a personal assistant that can run for years inside a token budget, and remembers."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hitherto.agent.events import Notice, Recalled, Reply, Text
    from hitherto.assistant import Agent
    from hitherto.library import Memory
    from hitherto.memory.erasure.erase import Erasure
    from hitherto.memory.errors import BudgetError, BusyError, HithertoError, InputError, NotFoundError
    from hitherto.memory.recall.search import Hit
    from hitherto.memory.records.facts import Fact
    from hitherto.memory.records.notes import Digest, Note
    from hitherto.memory.window.prompter import Compaction
    from hitherto.memory.window.session import Session
    from hitherto.tools.registry import ToolCall, ToolResult, tool

__all__ = [
    "Agent",
    "BudgetError",
    "BusyError",
    "Compaction",
    "Digest",
    "Erasure",
    "Fact",
    "Hit",
    "HithertoError",
    "InputError",
    "Memory",
    "NotFoundError",
    "Note",
    "Notice",
    "Recalled",
    "Reply",
    "Session",
    "Text",
    "ToolCall",
    "ToolResult",
    "tool",
]

# Searched in this order, lightest first, so that `--help` and `save` do not pay for the agent.
_MODULES = (
    "memory.errors",
    "memory.records.notes",
    "memory.records.facts",
    "memory.window.prompter",
    "memory.window.session",
    "memory.erasure.erase",
    "library",
    "memory.recall.search",
    "tools.registry",
    "agent.events",
    "assistant",
)


def __getattr__(name: str) -> Any:
    if name in __all__:
        modules = (import_module(f"hitherto.{module}") for module in _MODULES)
        return next(vars(module)[name] for module in modules if name in vars(module))
    raise AttributeError(f"module 'hitherto' has no attribute {name!r}")
