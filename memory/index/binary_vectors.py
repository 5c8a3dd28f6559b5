"""The signs of every vector, held in memory as bits and compared with each query in full.

Chroma walks a graph, and where talk is repetitive it often never reaches the one statement that is unlike the rest.
A sketch is rough, but it overlooks nothing, so that statement stands out. Sketches also stand in for Chroma.
"""

import threading
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hitherto.memory.embedding.encoders import Vectors
from hitherto.memory.index import passages, snapshots, vectors
from hitherto.memory.index.catalog import Rows, Seqs, rows_of
from hitherto.memory.index.growing_array import Growing
from hitherto.memory.index.snapshots import Table
from hitherto.memory.storage.database import Database

Bits = NDArray[np.uint64]
_AT_ONCE = 32_768  # sketches, which fit the processor's cache
_SHORTLIST = 900  # more than are wanted
_BYTES = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1).astype(np.float32)


@dataclass(frozen=True)
class Distances:
    """In how many signs each passage differs from a query."""

    query: Vectors
    seqs: Seqs
    columns: list[Bits]
    differing: NDArray[np.uint16]

    def above(self, seq: int) -> "Distances":
        return self._only(slice(self.seqs.searchsorted(seq, "right"), None))

    def among(self, seqs: Seqs) -> "Distances":
        return self._only(rows_of(self.seqs, seqs))

    def nearest(self, count: int) -> list[int]:
        """The closest by their signs, with each sign of a shortlist then weighed by the query's value for it."""
        if len(self.seqs) <= count:
            return list(self.seqs.tolist())
        rows = self._fewest_differing(count + _SHORTLIST)
        signs = np.column_stack([column[rows] for column in self.columns]).view(np.uint8)
        values = np.pad(self.query, (0, -len(self.query) % 64)).reshape(-1, 8)
        worth = np.einsum("bd,vd->bv", values, _BYTES)  # of each value of each byte
        scores = worth.take(signs + 256 * np.arange(len(worth))).sum(axis=1)
        return list(self.seqs[rows[np.argsort(-scores)[:count]]].tolist())

    def _fewest_differing(self, count: int) -> Rows:
        if len(self.seqs) <= count:
            return np.arange(len(self.seqs))
        # The bar that an even sample sets is one that enough will clear, and it spares sorting them all.
        sample = self.differing[:: max(len(self.seqs) // (30 * count), 1)]
        rows = np.flatnonzero(self.differing <= np.searchsorted(np.bincount(sample).cumsum(), count))
        return rows[np.argsort(self.differing[rows], kind="stable")[:count]]

    def _only(self, rows: slice | Rows) -> "Distances":
        return Distances(self.query, self.seqs[rows], [column[rows] for column in self.columns], self.differing[rows])


class Sketches:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._lock = threading.Lock()
        self._held: _Held | None = None

    def compare(self, query: Vectors) -> Distances:
        [wanted] = _bits(query[None])
        seqs, columns = self._current(len(wanted))
        differing = np.zeros(len(seqs), np.uint16)
        for start in range(0, len(seqs), _AT_ONCE):
            part = slice(start, start + _AT_ONCE)
            for column, word in zip(columns, wanted, strict=True):
                differing[part] += np.bitwise_count(column[part] ^ word)
        return Distances(query, seqs, columns, differing)

    def _current(self, words: int) -> tuple[Seqs, list[Bits]]:
        db = self._db
        with self._lock:
            held, self._held = self._held, None  # put back only if all goes well
            with db.read():
                if held is None or (held.edition, len(held.columns)) != (passages.edition(db), words):
                    held = _Held(db, words)
                held.catch_up(db)
            held.save(db)
            self._held = held
            return held.seqs.values, [column.values for column in held.columns]


class _Held:
    def __init__(self, db: Database, words: int) -> None:
        self.edition = passages.edition(db)
        self.seqs, self.columns = Growing(np.int64), [Growing(np.uint64) for _ in range(words)]
        self._layout = np.dtype([("seq", "i8"), ("bits", "u8", (words,))])
        saved, _ = snapshots.read(db, self._layout)
        self._extend(saved["seq"], saved["bits"])

    def catch_up(self, db: Database) -> None:
        for seqs, matrix in vectors.pages(db, int(self.seqs.values[-1]) if len(self.seqs.values) else 0):
            self._extend(np.array(seqs, np.int64), _bits(matrix))

    def save(self, db: Database) -> None:
        if new := snapshots.unsaved(db, self._layout, self.seqs.values):
            rows: Table = np.empty(len(self.seqs.values[new]), self._layout)
            rows["seq"] = self.seqs.values[new]
            rows["bits"] = np.column_stack([column.values[new] for column in self.columns])
            snapshots.add(db, self.edition, rows)

    def _extend(self, seqs: Seqs, bits: Bits) -> None:
        self.seqs.extend(seqs)
        for column, words in zip(self.columns, bits.T, strict=True):
            column.extend(words)


def _bits(matrix: Vectors) -> Bits:
    """A row of 64-bit words for each vector."""
    signs = np.zeros((len(matrix), matrix.shape[1] + -matrix.shape[1] % 64), bool)
    signs[:, : matrix.shape[1]] = matrix > 0
    return np.packbits(signs, axis=1).view(np.uint64)
