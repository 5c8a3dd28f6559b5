"""What ranking knows about every passage without reading it, held in memory and extended as the store grows."""

import sqlite3
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hitherto.memory.index import snapshots
from hitherto.memory.index.growing_array import Growing
from hitherto.memory.storage.database import Database

Table = NDArray[np.void]
Rows = NDArray[np.integer[Any]]  # places in a table
Seqs = NDArray[np.int64]  # passage numbers
Mask = NDArray[np.bool_]
Scores = NDArray[np.floating[Any]]

NONE = -1
_COLUMNS = np.dtype(
    [
        ("seq", "i8"),
        ("at", "f8"),  # seconds since the epoch
        ("until", "f8"),  # when a fact was replaced
        ("item", "i4"),  # items and sittings go by the row of their first passage
        ("sitting", "i4"),
        ("before", "i4"),  # the neighbouring messages in the sitting
        ("after", "i4"),
        ("turn", "i4"),  # how many messages of the sitting came earlier
        ("session", "i4"),
        ("speaker", "i4"),
        ("terms", "f4"),
        ("personal", "f4"),
        ("asks", "?"),
        ("dated", "?"),
        ("chinese", "?"),
        ("question", "?"),
        ("call", "?"),
        ("fact", "?"),
        ("user", "?"),
    ],
    align=True,
)
_NEW = """
SELECT p.seq, p.item, coalesce(m.at, f.valid_from, d.at) AS time, coalesce(m.session, d.session), m.speaker, m.sitting,
       m.origin = 'tool' OR p.call,
       p.terms, p.personal, p.asks, p.dated, p.chinese, p.question, p.call, f.id IS NOT NULL,
       coalesce(m.role = 'user' AND m.origin != 'tool', 0)
FROM passages p
LEFT JOIN messages m ON m.id = p.item LEFT JOIN facts f ON f.id = p.item LEFT JOIN digests d ON d.id = p.item
WHERE p.seq > ? AND time IS NOT NULL ORDER BY p.seq
"""
_REPLACED = """SELECT p.seq, f.valid_to FROM facts f CROSS JOIN passages p ON p.item = f.id
WHERE f.valid_to IS NOT NULL AND +p.seq <= ?"""
_READ_IN_FULL = ("seq", "at", "session", "speaker", "terms")


class Catalog:
    """Per-passage data for ranking, in arrays that only grow. A reader's snapshot stays valid, except for `after`."""

    def __init__(self, db: Database) -> None:
        self._table, self._facts = Growing(_COLUMNS), Growing(np.intp)
        self._rows = Growing(np.int32)  # the row of each passage number from the first on, or NONE
        self._columns = {name: Growing(_COLUMNS[name]) for name in _READ_IN_FULL}
        saved, state = snapshots.read(db, _COLUMNS)
        sessions, speakers, latest = state or ([None], [None], {})
        self.sessions: dict[str | None, int] = _codes(sessions)
        self.speakers: dict[str | None, int] = _codes(speakers)
        # By session: its last item, its stored sitting, the row where that began, and how many turns it has had.
        self._latest: dict[str, tuple[int, int, int, int]] = latest
        self._append(db, saved)

    @property
    def table(self) -> Table:
        return self._table.values

    @property
    def seqs(self) -> Seqs:
        return self.column("seq")

    @property
    def facts(self) -> Rows:
        return self._facts.values

    @property
    def last(self) -> int:
        return int(self.seqs[-1]) if len(self.seqs) else 0

    def column(self, name: str) -> NDArray[Any]:
        """One column as a contiguous array, which is about ten times as fast to scan as the table."""
        return self._columns[name].values

    def rows(self, seqs: Seqs) -> Rows:
        """Like `rows_of`, and far quicker for the many passages that hold a common word."""
        places = seqs - (self.last + 1 - len(self._rows.values))
        found: Rows = self._rows.values[places[(places >= 0) & (seqs <= self.last)]]
        return np.compress(found != NONE, found)

    def extend(self, db: Database) -> None:
        """Take in the passages that were written since the last call."""
        self._append(db, np.fromiter(self._entries(db.each(_NEW, self.last)), _COLUMNS))

    def save(self, db: Database, edition: object) -> None:
        if new := snapshots.unsaved(db, _COLUMNS, self.seqs):
            snapshots.add(db, edition, self.table[new], [list(self.sessions), list(self.speakers), self._latest])

    def _append(self, db: Database, new: Table) -> None:
        if not len(new):
            return
        self._facts.extend(facts := len(self.table) + np.flatnonzero(new["fact"]))
        first = self.last + 1 if len(self.table) else new["seq"][0]
        rows = np.full(new["seq"][-1] + 1 - first, NONE, np.int32)
        rows[new["seq"] - first] = np.arange(len(new)) + len(self.table)
        self._rows.extend(rows)
        self._table.extend(new)
        for name, column in self._columns.items():
            column.extend(new[name])
        following = new["before"] != NONE
        self.table["after"][new["before"][following]] = new["item"][following]
        for seq, until in db.rows(_REPLACED, self.last) if len(facts) else ():
            self.table["until"][self.seqs.searchsorted(seq)] = _seconds(until)

    def _entries(self, rows: Iterable[sqlite3.Row]) -> Iterator[tuple[object, ...]]:
        current = None
        for row, (seq, item, time, session, speaker, sitting, aside, *traits) in enumerate(rows, len(self.table)):
            if item != current:
                current, at = item, _seconds(time)
                place = self._place(row, session, sitting, aside) if sitting else (row, NONE, NONE, 0)
                who = (_code(self.sessions, session), _code(self.speakers, speaker))
                shared = (at, np.inf, row, *place, *who)
            yield (seq, *shared, *traits)

    def _place(self, row: int, session: str, sitting: int, aside: bool) -> tuple[int, int, int, int]:
        """A message's sitting, its neighbours as far as they are known, and its turn. Tool traffic is no neighbour."""
        before, last, opening, turn = self._latest.get(session, (NONE, NONE, row, 0))
        if sitting != last:
            before, opening, turn = NONE, row, 0
        self._latest[session] = (before if aside else row, sitting, opening, turn + 1)
        return opening, before, NONE, turn


def rows_of(held: Rows, wanted: Rows | list[int]) -> Rows:
    """Where the wanted numbers are in a sorted array, leaving out those that it lacks."""
    numbers = np.asarray(wanted if len(held) else [], held.dtype)
    rows = np.minimum(held.searchsorted(numbers), len(held) - 1)
    found: Rows = rows[held[rows] == numbers]
    return found


def _codes(names: Iterable[str | None]) -> dict[str | None, int]:
    return {name: place or NONE for place, name in enumerate(names)}


def _code(codes: dict[str | None, int], name: str | None) -> int:
    return codes.setdefault(name, len(codes))


def _seconds(stored: str) -> float:
    return datetime.fromisoformat(stored).timestamp()
