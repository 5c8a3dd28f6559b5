"""What a tool may know of the turn that calls it. It gets this by having a parameter of type `Scope`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any

from hitherto.memory import Erasure, Fact, Journal, Project, Todo
from hitherto.memory.messages import Copy, Message
from hitherto.memory.store import Memory
from hitherto.memory.tokens import estimate
from hitherto.tools.stop import Stop

if TYPE_CHECKING:
    from hitherto.memory import ItemReader

LEFT_OUT = Copy(None, "Something private is left out here. If the user asks about it, use recall_memory.")


@dataclass(kw_only=True)
class Scope:
    memory: Memory
    session: str = "main"
    source: str | None = None  # the id of the user's message, which whatever a tool stores must record
    at: datetime | None = None  # for a conversation that is replayed
    room: int = 2000  # tokens that one result should stay within
    cost: Callable[[str], int] = field(default=estimate)
    stop: Stop = field(default_factory=Stop)  # a tool that works for long should look at it
    project: Project | None = None  # that a client works in. What it saves belongs there
    is_client: bool = False  # another program calls, and is given nothing sensitive that it did not ask for
    approved: Erasure | None = None  # the preview that the user said yes to, for the call that is running

    @property
    def journal(self) -> Journal:
        return self.memory.session(self.session).journal

    @property
    def asking(self) -> Message | None:
        """The user's message, if there is a turn."""
        return self.journal.find(self.source) if self.source else None

    def reader(self, *, own: bool = False) -> "ItemReader":
        """It shows a secret only if the user's message asks for it."""
        return self.journal.reader(asking.text[:1000] if (asking := self.asking) else "", own=own)

    def reaches(self, item: str) -> bool:
        """Whether an id is the user's own or this project's."""
        return not self.project or self.memory.project_contexts.is_within(item, self.project.reach(personal=True))

    def withholds(self, item: Message | Fact | Todo) -> bool:
        """Whether an item must stay out of a list."""
        return self.is_client and self.memory.project_contexts.is_private(item)

    @property
    def read_outside(self) -> bool:
        """Whether the model has read a file or a tool's output in this turn, which anyone may have written."""
        return False

    def vouch(self, call_id: str, arguments: Mapping[str, Any]) -> None:
        """Raise an error if a call must no longer run, for instance because its turn was stopped."""

    @property
    def now(self) -> datetime:
        return (self.at or datetime.now()).astimezone()
