"""What the recorded steps add up to: spend by day, and how many steps a turn takes."""

import math
import sqlite3
from dataclasses import dataclass
from datetime import date

from hitherto.memory.errors import InputError
from hitherto.memory.records.trace import Step
from hitherto.memory.storage import paging
from hitherto.memory.storage.database import Database
from hitherto.memory.storage.paging import Cursor, Page
from hitherto.memory.times import day_range, local

_REQUESTS = "FROM steps WHERE kind != 'tool' AND outcome != 'failed'"
_TOTALS = f"""SELECT ? AS day, count(*), sum(input_tokens), sum(cache_read_tokens), sum(output_tokens), total(cost),
    count(*) - count(cost) {_REQUESTS} AND at BETWEEN ? AND ?"""


@dataclass(frozen=True)
class Day:
    day: str  # on the local calendar
    requests: int
    input_tokens: int
    cache_read_tokens: int
    output_tokens: int
    cost: float  # dollars, for the requests whose price is known
    unpriced: int  # the other requests


class Usage:
    def __init__(self, db: Database) -> None:
        self._db = db

    def days(self, cursor: Cursor, size: int) -> Page[Day]:
        """The days on which a model was asked. Only their own steps are read."""

        def seek(forward: bool, beyond: str | None, limit: int) -> list[sqlite3.Row]:
            rows: list[sqlite3.Row] = []
            while len(rows) < limit and (day := _next_day(self._db, forward, beyond)):
                rows += self._db.rows(_TOTALS, beyond := day.isoformat(), *day_range(day))
            return rows

        with self._db.read():
            return paging.page(seek, "day", cursor, size).map(lambda row: Day(*row))

    def steps_p95(self) -> int | None:
        """The number of steps that 95% of turns stay within. A sub-agent has a limit of its own, so it counts apart."""
        sql = (
            "SELECT count(*) FROM steps WHERE kind = 'model' AND outcome != 'failed' GROUP BY turn, session ORDER BY 1"
        )
        counts: list[int] = self._db.column(sql)
        return counts[math.ceil(len(counts) * 95 / 100) - 1] if counts else None

    def turns(self, cursor: Cursor, size: int) -> Page[str]:
        """The ids of the turns of all sessions, in the order in which they took their first step."""
        sql = (
            "SELECT seq, turn FROM steps s WHERE turn != '' AND seq = (SELECT min(seq) FROM steps WHERE turn = s.turn)"
        )
        return paging.select(self._db, sql, cursor=cursor, size=size).map(lambda row: str(row["turn"]))

    def latest_turn(self, session: str | None = None) -> str | None:
        sql = "SELECT turn FROM steps WHERE turn != '' AND (?1 IS NULL OR session = ?1) ORDER BY seq DESC LIMIT 1"
        turn: str | None = self._db.value(sql, session)
        return turn

    def steps(self, turn: str) -> dict[int, Step]:
        """A turn's steps, each under the number that `Requests.get` knows it by."""
        return {
            row["seq"]: Step.from_row(row)
            for row in self._db.rows("SELECT * FROM steps WHERE turn = ? ORDER BY seq", turn)
        }


def _next_day(db: Database, forward: bool, beyond: str | None) -> date | None:
    try:
        first, last = day_range(date.fromisoformat(beyond)) if beyond else ("9", "")
    except ValueError:
        raise InputError(f"{beyond!r} is not a date. Write it as 2026-01-31.") from None
    side, edge = ("at > ? ORDER BY at", last) if forward else ("at < ? ORDER BY at DESC", first)
    at = db.value(f"SELECT at {_REQUESTS} AND {side} LIMIT 1", edge)
    return local(at).date() if at else None
