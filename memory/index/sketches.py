"""The signs of every vector, held in memory as bits and compared with each query in full.

Chroma walks a graph, and where talk is repetitive it often never reaches the one statement that is unlike the rest.
A sketch is rough, but it overlooks nothing, so that statement stands out.
"""

import threading

import numpy as np
from numpy.typing import NDArray

from hitherto.memory.embedding.encoders import Vectors
from hitherto.memory.index import passages, vectors
from hitherto.memory.storage.database import Database

Bits = NDArray[np.uint64]


class Sketches:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._lock = threading.Lock()
        self._held: tuple[object, NDArray[np.int64], Bits] | None = None  # the edition, passage numbers and their bits

    def nearest(self, query: Vectors, limit: int) -> list[int]:
        """The passages whose signs differ least from the query's."""
        wanted = _bits(query[None])
        seqs, bits = self._current(len(wanted))
        if len(seqs) <= limit:
            return list(seqs.tolist())
        differing = np.zeros(len(seqs), np.uint16)
        for words, word in zip(bits, wanted, strict=True):
            differing += np.bitwise_count(words ^ word)
        rows = np.flatnonzero(differing <= np.partition(differing, limit)[limit])
        return list(seqs[rows[np.argsort(differing[rows])[:limit]]].tolist())

    def _current(self, words: int) -> tuple[NDArray[np.int64], Bits]:
        db = self._db
        with self._lock, db.read():
            edition = (words, db.get("generation"), db.get(passages.EDITION), db.get(vectors.MODEL))
            seqs, bits = np.empty(0, np.int64), np.empty((words, 0), np.uint64)
            if self._held and self._held[0] == edition:
                _, seqs, bits = self._held
            new = [(each, _bits(matrix)) for each, matrix in vectors.pages(db, int(seqs[-1]) if len(seqs) else 0)]
            if new:
                seqs = np.concatenate([seqs, *(each for each, _ in new)])
                bits = np.hstack([bits, *(each for _, each in new)])
            self._held = (edition, seqs, bits)
            return seqs, bits


def _bits(matrix: Vectors) -> Bits:
    """A column of 64-bit words for each vector."""
    signs = np.zeros((len(matrix), matrix.shape[1] + -matrix.shape[1] % 64), bool)
    signs[:, : matrix.shape[1]] = matrix > 0
    return np.ascontiguousarray(np.packbits(signs, axis=1).view(np.uint64).T)
