"""Findings that are no facts: what is only proposed, and what the user has rejected."""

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

State = Literal["proposed", "rejected", "accepted"]  # an accepted one is kept for as long as that can be undone


@dataclass(frozen=True)
class Undecided:
    id: str
    state: State
    text: str
    replaces: str | None  # the id of the fact that it would replace
    at: datetime
    sources: tuple[str, ...]
    kind: str = "fact"

    @classmethod
    def from_row(cls, row: sqlite3.Row) -> "Undecided":
        sources = tuple(json.loads(row["sources"]))
        return cls(row["id"], row["state"], row["text"], row["replaces"], local(row["at"]), sources, row["kind"])


def add(
    db: Database,
    state: State,
    text: str,
    day: str | None,
    sources: Iterable[str],
    replaces: str | None = None,
    kind: str = "fact",
) -> None:
    made = new_id("finding")
    db.insert(
        "findings", id=made, state=state, text=text, gist=gist(text), day=day, replaces=replaces, at=stamp(), kind=kind
    )
    provenance.add(db, made, sources)


def where(db: Database, condition: str, *parameters: object) -> list[Undecided]:
    sql = f"SELECT *, {provenance.sources_of('findings.id')} AS sources FROM findings WHERE {condition}"
    return [Undecided.from_row(row) for row in db.rows(sql, *parameters)]


def remove(db: Database, ids: Iterable[str]) -> None:
    provenance.remove(db, db.column(f"DELETE FROM findings WHERE id IN {ANY} RETURNING id", listed(ids)))
