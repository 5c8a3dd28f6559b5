"""What a learner is, and what it reports."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import date, datetime
from typing import Literal

from hitherto.memory.errors import HithertoError
from hitherto.memory.messages import Message
from hitherto.memory.records.facts import Fact, Kind, Precision

Trouble = Literal["declined", "cut", "unreadable"]
TROUBLES: dict[Trouble, str] = {
    "declined": "the model declined it",
    "cut": "the request or the reply was cut short",
    "unreadable": "the reply could not be understood",
}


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
    precision: Precision = "day"  # "month" or "year" if `on` is only the first day of one
    valid_to: date | datetime | None = None  # when a passing state ends. A date includes its whole day
    quote: str | None = None  # the words that it relies on, which one of the sources must have
    sensitive: bool = False


Learner = Callable[[list[Message], list[Fact]], Iterable[Finding]]


class UnreadError(HithertoError):
    """A learner could not read these messages, though it may manage fewer or others."""

    def __init__(self, trouble: Trouble, detail: str = "") -> None:
        super().__init__(f"Learning stopped, since {TROUBLES[trouble]} for one sitting after another. {detail}".strip())
        self.trouble = trouble


@dataclass
class Learned:
    """What a run of learning did."""

    read: int = 0  # messages of the user's
    added: int = 0  # facts, versions and events
    repeated: int = 0  # findings that only added a source or a mark
    proposed: int = 0
    dropped: int = 0  # findings that failed a check, or that the user had rejected
    set_aside: int = 0  # messages that could not be read, and stay unread
