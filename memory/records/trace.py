"""The record of each step of a turn: what ran, how long it took and what it cost. It holds none of the user's text."""

import sqlite3
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from hitherto.memory.records import sessions
from hitherto.memory.storage.database import Database
from hitherto.memory.times import local, stamp


@dataclass(frozen=True, kw_only=True)
class Step:
    session: str
    turn: str
    kind: str  # model, tool, digest or critic
    name: str
    outcome: str
    seconds: float
    at: datetime = field(default_factory=lambda: datetime.now().astimezone())
    request_id: str | None = None
    input_tokens: int = 0  # the whole prompt, cached or not
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = 0
    frame: int | None = None
    through: int | None = None
    budget: int | None = None
    checksum: int | None = None  # of the request, which shows whether it can still be rebuilt as it was

    @classmethod
    def from_row(cls, row: sqlite3.Row) -> "Step":
        fields: dict[str, Any] = {**dict(row), "at": local(row["at"])}
        del fields["seq"]
        return cls(**fields)


def record(db: Database, step: Step) -> None:
    with db.write():
        if sessions.find(db, step.session):  # it may have been forgotten during the step
            db.insert("steps", **vars(step) | {"at": stamp(step.at)})
