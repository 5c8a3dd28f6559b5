"""Findings that are no facts: a change to a pinned fact, which is only proposed, or what the user rejected."""

import json
import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from hitherto.memory.ids import new_id
from hitherto.memory.records import provenance
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.text import gist
from hitherto.memory.times import local, stamp

State = Literal["proposed", "rejected"]


@dataclass(frozen=True)
class HeldBack:
    id: str
    state: State
    text: str
    replaces: str | None  # the id of the pinned fact
    at: datetime
    sources: tuple[str, ...]

    @classmethod
    def from_row(cls, row: sqlite3.Row) -> "HeldBack":
        sources = tuple(json.loads(row["sources"]))
        return cls(row["id"], row["state"], row["text"], row["replaces"], local(row["at"]), sources)


def add(
    db: Database, state: State, text: str, day: str | None, sources: Iterable[str], replaces: str | None = None
) -> None:
    made = new_id("finding")
    db.insert("findings", id=made, state=state, text=text, gist=gist(text), day=day, replaces=replaces, at=stamp())
    provenance.add(db, made, sources)


def saying(db: Database, text: str, day: str | None) -> HeldBack | None:
    return next(iter(where(db, "gist = ? AND day IS ?", gist(text), day)), None)


def where(db: Database, condition: str, *parameters: object) -> list[HeldBack]:
    sql = f"SELECT *, {provenance.sources_of('findings.id')} AS sources FROM findings WHERE {condition}"
    return [HeldBack.from_row(row) for row in db.rows(sql, *parameters)]


def remove(db: Database, ids: Iterable[str]) -> None:
    provenance.remove(db, db.column(f"DELETE FROM findings WHERE id IN {ANY} RETURNING id", listed(ids)))
