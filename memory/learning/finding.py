"""What a learner is, and what it reports."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import date, datetime

from hitherto.memory.messages import Message
from hitherto.memory.records.facts import Fact, Kind


@dataclass(frozen=True)
class Finding:
    """Something that the user's own messages tell. Code checks it before it becomes a fact."""

    text: str
    sources: Sequence[str]  # the ids of those messages
    _: KW_ONLY
    kind: Kind = "fact"
    key: str | None = None
    replaces: str | None = None  # the id of the known fact on the same matter
    about: Sequence[str] = ()
    aliases: Sequence[str] = ()  # other names for the first in `about`
    on: date | None = None  # when an event happens
    valid_to: date | datetime | None = None  # when a passing state ends. A date includes its whole day
    quote: str | None = None  # the words that it relies on, which one of the sources must have


Learner = Callable[[list[Message], list[Fact]], Iterable[Finding]]


@dataclass
class Learned:
    """What a run of learning did."""

    read: int = 0  # messages of the user's
    added: int = 0  # facts, versions and events
    repeated: int = 0  # findings that only added a source
    proposed: int = 0
    dropped: int = 0  # findings that failed a check, or that the user had rejected
