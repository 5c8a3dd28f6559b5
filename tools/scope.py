"""What a tool may know of the turn that calls it. It gets this by having a parameter of type `Scope`."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from hitherto.memory.store import Memory
from hitherto.memory.tokens import estimate
from hitherto.tools.stop import Stop


@dataclass(kw_only=True)
class Scope:
    memory: Memory
    session: str = "main"
    source: str | None = None  # the id of the user's message, which whatever a tool stores must record
    at: datetime | None = None  # for a conversation that is replayed
    room: int = 2000  # tokens that one result should stay within
    cost: Callable[[str], int] = field(default=estimate)
    stop: Stop = field(default_factory=Stop)  # a tool that works for long should look at it

    @property
    def now(self) -> datetime:
        return (self.at or datetime.now()).astimezone()
