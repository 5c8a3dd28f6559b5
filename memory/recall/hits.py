"""A hit, and how one is read from the store."""

from dataclasses import dataclass
from datetime import date, datetime
from functools import partial
from pathlib import PureWindowsPath
from typing import Literal

from hitherto.memory.messages import Message, Origin
from hitherto.memory.records import digests, facts, log
from hitherto.memory.records.digests import StoredDigest
from hitherto.memory.records.facts import Fact
from hitherto.memory.records.files import Files
from hitherto.memory.storage.database import Database

Stored = Fact | Message | StoredDigest
_SESSION = (
    "SELECT kind, title, source, file_name, EXISTS (SELECT 1 FROM files) AS any_files FROM sessions WHERE name = ?"
)


@dataclass(frozen=True)
class Hit:
    id: str
    kind: Literal["fact", "message", "digest"]
    text: str
    excerpt: str  # the part that matched
    at: datetime
    score: float
    session: str | None
    speaker: str | None
    outdated: bool  # all of the excerpt has been replaced
    reasons: tuple[str, ...]  # what each signal added to the score, most first
    origin: Origin
    key: str | None = None
    role: str | None = None  # of a message: user or assistant
    chance: float = 0  # that it matters to the query, from 0 to 1
    relevant: bool = True  # this and the next two only restate the chance
    weak: bool = False
    strength: float = 0
    closeness: float = 0  # to the query in meaning alone, from 0 to 1
    file: str | None = None  # the path of its note, or the name of its attached file
    place: str | None = None  # the same for a reader, with the page if it has one
    on: date | None = None  # the day of an event
    sensitive: bool = False
    idle: bool = False  # a tool call, or a question of the user's that only asks the same
    echo: bool = False  # the assistant repeating a memory
    repeats: str | None = None  # the id of a better hit that says nearly the same

    @property
    def day(self) -> date:
        """When an event happens, or when anything else was said."""
        return self.on or self.at.date()


def find(db: Database, item: str) -> Stored | None:
    return log.find(db, item) or digests.find(db, item) or next(iter(facts.by_ids(db, [item])), None)


def of(db: Database, stored: Stored, moment: datetime, excerpt: str) -> Hit:
    """A hit that is not scored yet."""
    hit = partial(
        Hit, id=stored.id, text=stored.text, excerpt=excerpt, score=0, reasons=(), speaker=None, outdated=False
    )
    if isinstance(stored, Message):
        said = partial(hit, kind="message", speaker=stored.speaker, role=stored.role, origin=stored.origin)
        file, place = whereabouts(db, stored)
        outdated = bool(stored.outdated_at and stored.outdated_at <= moment)
        return said(at=stored.at, session=stored.session, file=file, place=place, outdated=outdated)
    if isinstance(stored, StoredDigest):
        return hit(kind="digest", at=stored.at, session=stored.session, origin="assistant")
    replaced = stored.valid_to is not None and stored.valid_to <= moment
    fact = partial(hit, kind="fact", at=stored.valid_from, session=None, origin=stored.origin, key=stored.key)
    return fact(outdated=replaced, on=stored.on, sensitive=stored.sensitive and not stored.pinned)


def whereabouts(db: Database, message: Message) -> tuple[str | None, str | None]:
    """The file that a message came from or discusses, as a path or name, and as a label with the page."""
    row = db.row(_SESSION, message.session)
    if row and (file := row["title"] if row["kind"] == "file" else row["file_name"] and row["source"]):
        name = PureWindowsPath(file.rpartition(".zip!")[2]).name  # it takes either slash
        heading = message.text.partition("\n")[0]
        return file, heading if heading.startswith(f"{name}, ") else name
    attached = Files(db).of_turn(message) if row and row["any_files"] else []
    shown = [each.name for each in attached if each.is_picture]
    return (shown[0], f"about the picture {' and '.join(shown)}") if shown else (None, None)
