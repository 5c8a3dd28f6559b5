"""What `Agent.stream` yields. The last event of a turn is always a `Reply`."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from hitherto.memory import Compaction, Hit
from hitherto.tools.registry import ToolCall, ToolResult


@dataclass(frozen=True)
class Text:
    """The next piece of what the model is writing."""

    text: str


@dataclass(frozen=True)
class Recalled:
    """The memories that travel with this turn."""

    hits: Sequence[Hit]


@dataclass(frozen=True)
class Notice:
    """Something the user should know. With `retracts`, the text streamed since any other event is void."""

    message: str
    retracts: bool = False


@dataclass(frozen=True)
class Reply:
    text: str
    stop: str  # the provider's stop reason, the limit that was reached, "stopped", or "offline" with no model
    turn: str  # the id of the user's message
    steps: int = 0
    cost: float | None = 0  # dollars, or None when a price is unknown
    sources: dict[str, str] = field(default_factory=dict)  # the titles of the web pages that it used, by address


Event = Text | ToolCall | ToolResult | Recalled | Compaction | Notice | Reply
