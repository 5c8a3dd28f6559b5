"""What a reader makes of a file. Ids are derived from the source's own, so a second import finds the first one's."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hitherto.memory.errors import InputError
from hitherto.memory.ids import derived_id


@dataclass(frozen=True)
class Conversation:
    id: str
    name: str  # a number is added if another session has it
    title: str | None
    source: str | None

    @classmethod
    def of(cls, product: str, outside_id: object, title: object, source: str) -> "Conversation":
        made = derived_id("session", product, str(outside_id))
        return cls(made, f"{product}-{made[2:8]}", title.strip() or None if isinstance(title, str) else None, source)


@dataclass(frozen=True)
class Said:
    conversation: Conversation
    id: str
    role: str
    text: str
    at: datetime
    stem: str | None = None  # how its id starts under any heading, so that a new heading revives nothing


@dataclass(frozen=True)
class Stated:
    """A fact."""

    text: str
    key: str | None
    since: datetime | None
    where: str


@dataclass(frozen=True)
class Exported:
    """A line of hitherto's own export."""

    fields: dict[str, Any]
    where: str


@dataclass(frozen=True)
class Skipped:
    reason: str
    where: str


Record = Said | Stated | Exported | Skipped


def guarded(read: Callable[[], Iterable[Record]], where: str) -> Iterator[Record]:
    """The records of one part of a file, ending with a skip if that part is not shaped as its format says."""
    try:
        yield from read()
    except InputError as error:
        yield Skipped(str(error), where)
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError):
        yield Skipped("It is not shaped as its format says.", where)
