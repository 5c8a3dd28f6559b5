"""The notes of all digests, looked up by what they are about."""

import sqlite3
from dataclasses import dataclass
from datetime import datetime

from hitherto.memory.language.spelling import plain
from hitherto.memory.storage import paging
from hitherto.memory.storage.database import Database
from hitherto.memory.storage.paging import Page, Place
from hitherto.memory.times import local

# A note without a subject goes by its text. This must stay the expression of the index notes_by_name.
_NAME = "(CASE WHEN subject = '' OR substr(subject, 1, 1) = '#' THEN text ELSE subject END) COLLATE NOCASE"
_NOTES = f"SELECT *, {_NAME} AS name FROM notes"
_LAST_LETTER = "\U0010ffff"


@dataclass(frozen=True)
class Mention:
    seq: int
    id: str
    kind: str
    name: str
    text: str  # empty when the name is all that it says
    closed: bool
    standing: bool
    digest: str
    session: str
    at: datetime


def page(db: Database, kind: str, place: Place, size: int, *, containing: str = "") -> Page[Mention]:
    """The latest mention of each name, in alphabetical order."""
    wanted = plain(containing)

    def seek(forward: bool, beyond: str | None, limit: int) -> list[sqlite3.Row]:
        # One step in the index for each name. GROUP BY would read every mention of it.
        rows: list[sqlite3.Row] = []
        while len(rows) < limit and (name := _next_name(db, kind, wanted, forward, beyond)):
            rows += db.rows(f"{_NOTES} WHERE kind = ? AND name = ? ORDER BY seq DESC LIMIT 1", kind, name)
            beyond = name
        return rows

    with db.read():
        return paging.page(seek, "name", place, size, from_start=True).map(_mention)


def mentions(db: Database, seq: int, place: Place, size: int) -> Page[Mention]:
    """All that the digests say under the name of one note."""
    note = db.row(f"{_NOTES} WHERE seq = ?", seq)
    if note is None:
        return Page([])
    sql = f"{_NOTES} WHERE kind = ? AND name = ?"
    return paging.select(db, sql, note["kind"], note["name"], place=place, size=size).map(_mention)


def of_digest(db: Database, digest_id: str) -> list[Mention]:
    rows = db.rows(f"{_NOTES} WHERE digest = ? ORDER BY seq", digest_id)
    return [_mention(row) for row in rows if row["name"]]  # one without a name only closes another


def _next_name(db: Database, kind: str, wanted: str, forward: bool, beyond: str | None) -> str | None:
    low, high = (beyond or "", _LAST_LETTER) if forward else ("", beyond or _LAST_LETTER)
    sql = f"SELECT DISTINCT {_NAME} AS name FROM notes WHERE kind = ? AND name > ? AND name < ? ORDER BY name"
    sql += f" {'ASC' if forward else 'DESC'} LIMIT {-1 if wanted else 1}"
    return next((name for (name,) in db.each(sql, kind, low, high) if wanted in plain(name)), None)


def _mention(row: sqlite3.Row) -> Mention:
    text = "" if row["text"] == row["name"] else row["text"]
    state = (bool(row["closed"]), bool(row["standing"]))
    return Mention(
        row["seq"], row["id"], row["kind"], row["name"], text, *state, row["digest"], row["session"], local(row["at"])
    )
