"""Facts and their versions. One is replaced only by key or id, and the old value stays with the dates when it held."""

import sqlite3
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hitherto.memory.errors import InputError, NotFoundError
from hitherto.memory.ids import new_id
from hitherto.memory.index import passages
from hitherto.memory.messages import Origin, checked_origin
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.text import checked, encodable, gist
from hitherto.memory.times import local, stamp

HOLDS = "valid_from <= ?1 AND (valid_to IS NULL OR valid_to > ?1)"  # takes the moment as its first parameter


@dataclass(frozen=True)
class Fact:
    id: str
    text: str
    key: str | None
    valid_from: datetime
    valid_to: datetime | None
    pinned: bool
    origin: Origin
    source: str | None

    @classmethod
    def from_row(cls, row: sqlite3.Row) -> "Fact":
        since, until = local(row["valid_from"]), local(row["valid_to"]) if row["valid_to"] else None
        return cls(row["id"], row["text"], row["key"], since, until, bool(row["pinned"]), row["origin"], row["source"])


def save(
    db: Database,
    text: str,
    *,
    key: str | None = None,
    replaces: str | None = None,
    valid_from: datetime | None = None,
    pinned: bool | None = None,
    origin: Origin = "user",
    source: str | None = None,
    fact_id: str | None = None,
) -> Fact:
    """Add a fact or a new version of one. A repeat adds nothing, and returns the fact that was there."""
    text = checked(text, "fact").strip()
    key = checked(key, "key").strip() if key else None
    with db.write():
        since = stamp(valid_from)
        lineage, key = _lineage(db, key, replaces)
        repeat = _repeat(db, gist(text), since, lineage, key)
        if repeat:
            fact_id, lineage = repeat["id"], repeat["lineage"]
        else:
            fact_id = fact_id or new_id("fact")
            lineage = lineage or fact_id
            db.insert(
                "facts",
                id=fact_id,
                lineage=lineage,
                key=key,
                text=text,
                gist=gist(text),
                valid_from=since,
                pinned=bool(db.value("SELECT max(pinned) FROM facts WHERE lineage = ?", lineage)),
                origin=checked_origin(origin),
                source=source,
                saved_at=stamp(),
            )
            passages.add(db, fact_id, text)
            _chain(db, lineage)
        if key:
            db.run("UPDATE facts SET key = ? WHERE lineage = ?", key, lineage)
        return get(db, fact_id) if pinned is None else set_pinned(db, fact_id, pinned)


def adopt(db: Database, row: dict[str, Any]) -> None:
    """Add a version that another store made. If its key is in use here, the two histories become one."""
    lineage = db.value("SELECT lineage FROM facts WHERE key = ?", row["key"]) or row["lineage"]
    pinned = row["pinned"] or bool(db.value("SELECT max(pinned) FROM facts WHERE lineage = ?", lineage))
    db.insert("facts", **row | {"lineage": lineage, "gist": gist(row["text"])})
    db.run("UPDATE facts SET pinned = ? WHERE lineage = ?", pinned, lineage)
    passages.add(db, row["id"], row["text"])
    _chain(db, lineage)


def get(db: Database, fact_id: str) -> Fact:
    row = db.row("SELECT * FROM facts WHERE id = ?", fact_id)
    if row is None:
        raise NotFoundError(f"No fact has the id {fact_id!r}.")
    return Fact.from_row(row)


def by_ids(db: Database, ids: list[str]) -> list[Fact]:
    return [Fact.from_row(row) for row in db.rows(f"SELECT * FROM facts WHERE id IN {ANY} ORDER BY seq", listed(ids))]


def current(db: Database, *, pinned_only: bool = False) -> list[Fact]:
    sql = f"SELECT * FROM facts WHERE {HOLDS} {'AND pinned' if pinned_only else ''} ORDER BY seq"
    return [Fact.from_row(row) for row in db.rows(sql, stamp())]


def history(db: Database, key_or_id: str) -> list[Fact]:
    sql = "SELECT * FROM facts WHERE lineage = ? ORDER BY valid_from, seq"
    return [Fact.from_row(row) for row in db.rows(sql, _lineage_of(db, key_or_id))]


def set_pinned(db: Database, key_or_id: str, pinned: bool) -> Fact:
    """Pin or unpin a fact. The pin belongs to all its versions, so a correction stays in the profile."""
    with db.write():
        db.run("UPDATE facts SET pinned = ? WHERE lineage = ?", pinned, _lineage_of(db, key_or_id))
        versions = history(db, key_or_id)
    if not versions:
        raise NotFoundError(f"No fact has the id or key {key_or_id!r}.")
    return next((fact for fact in versions if fact.id == key_or_id), versions[-1])


def _lineage_of(db: Database, key_or_id: str) -> str | None:
    if not isinstance(key_or_id, str):
        raise InputError(f"A fact's id or key must be text, not {type(key_or_id).__name__}.")
    lineage: str | None = db.value("SELECT lineage FROM facts WHERE id = ?1 OR key = ?1", encodable(key_or_id.strip()))
    return lineage


def _lineage(db: Database, key: str | None, replaces: str | None) -> tuple[str | None, str | None]:
    """The lineage that a save continues, if any, and the key that it goes by."""
    keyed = db.row("SELECT lineage, key FROM facts WHERE key = ?", key)
    if not replaces:
        return (keyed["lineage"], keyed["key"]) if keyed else (None, key)
    lineage = _lineage_of(db, replaces)
    if lineage is None:
        raise NotFoundError(f"No fact has the id {replaces!r}, so nothing was replaced or saved.")
    if keyed and keyed["lineage"] != lineage:
        raise InputError(f"The key {key!r} belongs to another fact than {replaces}. Give one or the other.")
    return lineage, key or db.value("SELECT key FROM facts WHERE lineage = ?", lineage)


def _repeat(db: Database, text_gist: str, since: str, lineage: str | None, key: str | None) -> sqlite3.Row | None:
    """The fact that already says this. The same words under another key are another fact."""
    for row in db.rows(f"SELECT * FROM facts WHERE {HOLDS} AND gist = ?2", since, text_gist):
        if row["lineage"] == lineage or (lineage is None and not (key and row["key"])):
            return row
    return None


def _chain(db: Database, lineage: str | None) -> None:
    """End each version where the next begins, whatever order they were saved in."""
    sql = "SELECT id, lead(valid_from) OVER (ORDER BY valid_from, seq) FROM facts WHERE lineage = ?"
    for fact_id, until in db.rows(sql, lineage):
        db.run("UPDATE facts SET valid_to = ?1 WHERE id = ?2 AND valid_to IS NOT ?1", until, fact_id)
