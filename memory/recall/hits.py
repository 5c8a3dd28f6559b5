"""A hit, and how one is read from the store."""

from dataclasses import dataclass, replace
from datetime import date, datetime
from functools import partial
from typing import Literal

from hitherto.memory.messages import Message, Origin
from hitherto.memory.records import digests, facts, log
from hitherto.memory.records.digests import StoredDigest
from hitherto.memory.records.facts import HOLDS, Fact
from hitherto.memory.storage.database import Database
from hitherto.memory.text import gist
from hitherto.memory.times import stamp

_STATEMENT = 500  # characters. A longer message is not the bare statement of one fact
_FROM_IT = "SELECT item FROM provenance WHERE source = ?2"
_SUCCESSORS = f"""
{HOLDS} AND id NOT IN ({_FROM_IT}) AND lineage IN (
    SELECT lineage FROM facts WHERE id IN ({_FROM_IT}) OR gist = ?3
) AND EXISTS (
    SELECT 1 FROM facts AS old WHERE old.lineage = facts.lineage AND (old.id IN ({_FROM_IT}) OR old.gist = ?3)
    AND old.valid_to <= ?1 AND old.gist != facts.gist
)"""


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
    outdated: bool
    reasons: tuple[str, ...]  # what each signal added to the score, most first
    origin: Origin
    key: str | None = None
    role: str | None = None  # of a message: user or assistant
    relevant: bool = True  # whether it has enough in common with the query to be offered unasked
    closeness: float = 0  # to the query in meaning alone, from 0 to 1
    file: str | None = None  # the path of its note, or the name of its attached file
    place: str | None = None  # the same for a reader, with the page if it has one
    on: date | None = None  # the day of an event
    strength: float = 0  # its closeness, its share of the query's words and its time together, whatever the others have
    weak: bool = False  # too little in common with the query to be taken for an answer
    during: bool = False  # said in a period that the query names, or about a day in it
    question: bool = False  # it only asks
    idle: bool = False  # a tool call, or a question of the user's that only asks the same
    echo: bool = False  # the assistant repeating a memory
    repeats: str | None = None  # the id of a better hit that says nearly the same

    @property
    def day(self) -> date:
        """When an event happens, or when anything else was said."""
        return self.on or self.at.date()


def lowered(hit: Hit, reason: str, loss: float) -> Hit:
    return replace(hit, score=hit.score - loss, reasons=(*hit.reasons, f"{reason} {-loss:+.2f}"))


def load(db: Database, passage: int, moment: datetime) -> Hit | None:
    """The hit for a passage, not yet scored, or None if it was erased meanwhile."""
    row = db.row("SELECT item, start, stop FROM passages WHERE seq = ?", passage)
    if row is None:
        return None
    stored = log.find(db, row["item"]) or digests.find(db, row["item"]) or facts.get(db, row["item"])
    return of(stored, moment, stored.text[row["start"] : row["stop"]].strip())


def of(stored: Fact | Message | StoredDigest, moment: datetime, excerpt: str) -> Hit:
    hit = partial(
        Hit, id=stored.id, text=stored.text, excerpt=excerpt, score=0, reasons=(), speaker=None, outdated=False
    )
    if isinstance(stored, Message):
        said = partial(hit, speaker=stored.speaker, role=stored.role, origin=stored.origin)
        return said(kind="message", at=stored.at, session=stored.session)
    if isinstance(stored, StoredDigest):
        return hit(kind="digest", at=stored.at, session=stored.session, origin="assistant")
    replaced = stored.valid_to is not None and stored.valid_to <= moment
    fact = partial(hit, kind="fact", at=stored.valid_from, session=None, origin=stored.origin, key=stored.key)
    return fact(outdated=replaced, on=stored.on)


def successors(db: Database, message_id: str, text: str, moment: datetime) -> list[Fact]:
    """The facts that have replaced one which came from this message, or which said just what it says."""
    words = gist(text) if len(text) <= _STATEMENT else None
    return list(facts.where(db, _SUCCESSORS, stamp(moment), message_id, words))
