"""What a reader makes of a file. Ids are derived from the source's own, so a second import finds the first one's."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hitherto.memory.errors import InputError
from hitherto.memory.ids import derived_id
from hitherto.memory.records.projects import Project

# Reasons for a skip that several readers share.
REASONING = "It is the model's reasoning."
TOOL = "It is a tool call or its result."
HIDDEN = "It is a hidden or system message."
FILE = "It is a picture or a file whose text the export does not hold."
BROKEN = "It is not a whole JSON object."


@dataclass(frozen=True)
class Conversation:
    id: str
    name: str  # a number is added if another session has it
    title: str | None
    source: str | None
    project: Project | None = None  # of a coding agent's

    @classmethod
    def of(
        cls, product: str, outside_id: object, title: object, source: str | None, *, project: Project | None = None
    ) -> "Conversation":
        made = derived_id("session", product, str(outside_id))
        title = title.strip() or None if isinstance(title, str) else None
        return cls(made, f"{product}-{made[2:8]}", title, source, project)


@dataclass(frozen=True)
class Sender:
    """Who wrote a message in a chat between people."""

    product: str
    names: tuple[str, ...]  # by any of which the user can say that it is them. The first is the one to offer
    is_user: bool | None  # None where the file does not tell
    account: str | None = None  # which tells apart two people of one name
    unless: str | None = None  # it is the user, unless this other speaker is: a friend may have made the export
    lasting: bool = True  # the name means the same person in the product's other files


@dataclass(frozen=True)
class Said:
    conversation: Conversation
    id: str
    role: str
    text: str
    at: datetime
    stem: str | None = None  # how its id starts under any heading, so that a new heading revives nothing
    speaker: str | None = None
    headings: str = ""  # that a paragraph stands under
    body: str = ""  # a paragraph's text without its first line, which has those and its note's title
    formerly: tuple[str, ...] = ()  # how other ids of these words start. If one was forgotten, this stays away too
    page: int | None = None  # of a PDF
    sender: Sender | None = None

    def __post_init__(self) -> None:
        _require_text(self.text)


@dataclass(frozen=True)
class Stated:
    """A fact."""

    text: str
    key: str | None
    since: datetime | None
    where: str
    source: Said | None = None  # the message that it was saved from
    standing: bool = False  # the file repeats it for as long as it holds, so a repeat is no new version
    known_as: str | None = None  # its id in the store that exported it

    def __post_init__(self) -> None:
        _require_text(self.text)


@dataclass(frozen=True)
class Exported:
    """A line of hitherto's own export."""

    fields: dict[str, Any]
    where: str


@dataclass(frozen=True)
class Skipped:
    reason: str
    where: str
    foreign: bool = False  # it was not understood, as opposed to left out on purpose


Record = Said | Stated | Exported | Skipped


def guarded(read: Callable[[], Iterable[Record]], where: str) -> Iterator[Record]:
    """The records of one part of a file, ending with a skip if that part is not shaped as its format says."""
    try:
        yield from read()
    except InputError as error:
        yield Skipped(str(error), where)
    except (AttributeError, LookupError, TypeError, ValueError, OverflowError):
        yield Skipped("It is not shaped as its format says.", where, foreign=True)


def project_at(folder: object) -> Project | None:
    """The project of the working folder that a transcript names."""
    return Project.of(folder) if isinstance(folder, str) and folder.isprintable() and folder else None


def texts_in(content: Any) -> list[str]:
    """The texts of a message's content, which is a string or a list of strings and blocks."""
    parts = content if isinstance(content, list) else [content]
    texts = (part.get("text") if isinstance(part, dict) and not part.get("thought") else part for part in parts)
    return [text for text in texts if isinstance(text, str) and text]


def _require_text(text: object) -> None:
    """Check that a record's text is a string, early enough for `guarded` to skip the record if it is not."""
    if not isinstance(text, str):
        raise TypeError(f"A record's text cannot be {type(text).__name__}.")
