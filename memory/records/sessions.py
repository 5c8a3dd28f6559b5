"""The row of each conversation."""

import sqlite3
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from hitherto.memory.ids import new_id
from hitherto.memory.records import provenance
from hitherto.memory.storage.database import Database
from hitherto.memory.text import encodable
from hitherto.memory.times import local, stamp

# "backstage" is a sub-agent's or a report's work for one message, and "file" is the text of a file that came with one.
Kind = Literal["chat", "import", "backstage", "file", "report"]
CONVERSATIONS = "kind NOT IN ('backstage', 'report')"  # the sessions that are listed as the user's


@dataclass(frozen=True)
class SessionSummary:
    name: str
    id: str
    title: str | None
    source: str | None  # the file that it was imported from
    created_at: datetime
    updated_at: datetime
    messages: int
    kind: Kind

    @classmethod
    def from_row(cls, row: sqlite3.Row) -> "SessionSummary":
        times = local(row["created_at"]), local(row["updated_at"])
        return cls(row["name"], row["id"], row["title"], row["source"], *times, row["messages"], row["kind"])


def ensure(
    db: Database, name: str, *, at: datetime | None = None, session_id: str | None = None, kind: Kind = "chat"
) -> None:
    sql = "INSERT INTO sessions (name, id, kind, created_at, updated_at) VALUES (?, ?, ?, ?4, ?4)"
    db.run(f"{sql} ON CONFLICT (name) DO NOTHING", name, session_id or new_id("session"), kind, stamp(at))


def find(db: Database, name_or_id: str) -> SessionSummary | None:
    row = db.row("SELECT * FROM sessions WHERE name = ?1 OR id = ?1", encodable(name_or_id))
    return SessionSummary.from_row(row) if row else None


def named(db: Database, name_or_id: str) -> str | None:
    return found.name if (found := find(db, name_or_id)) else None


def set_backstage(db: Database, name: str, message_id: str | None) -> None:
    """Mark a session as work done for one message, so that erasing the message takes the session too."""
    with db.write():
        ensure(db, name)
        made = db.value("UPDATE sessions SET kind = 'backstage' WHERE name = ? RETURNING id", name)
        provenance.add(db, made, [message_id])
