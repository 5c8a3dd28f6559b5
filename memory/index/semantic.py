"""Search by meaning: embeds the backlog, feeds Chroma, and answers from Chroma and the sketches."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager
from typing import Protocol

import numpy as np

from hitherto.memory.embedding.embedder import DEFAULT, Vectors, embedder
from hitherto.memory.index import passages, vectors
from hitherto.memory.index.binary_vectors import Sketches
from hitherto.memory.index.catalog import Seqs
from hitherto.memory.index.chroma import OPENED_AT_ONCE, Index, above
from hitherto.memory.storage.database import Database
from hitherto.memory.worker import in_background

DEPTH = 10  # vectors that are read for each one wanted, where only sketches choose them


class Background(Protocol):
    """A worker that calls `step` repeatedly in the background."""

    @property
    def running(self) -> bool: ...
    def start(self) -> None: ...


class Semantic:
    def __init__(
        self, db: Database, *, model: str | None, chroma: Index, one_shot: bool, background: Background
    ) -> None:
        self._db = db
        self.embedder = embedder(model or DEFAULT)
        self.chroma = chroma
        self._sketches = Sketches(db)
        self._one_shot = one_shot  # opening Chroma takes longer than a search by sketches
        self._embedding = threading.Lock()
        self._background = background
        self._kept: tuple[object, list[int], Vectors] = None, [], np.empty(0, np.float32)

    def catch_up(self, wait: float | None = None, *, without: str | None = None) -> int:
        """Embed the backlog, for at most about `wait` seconds. Returns how many passages are left.

        The item `without` is not waited for, such as the message that is being answered.
        """
        deadline = None if wait is None else time.monotonic() + wait
        while vectors.pending(self._db, 1, without=without) and (deadline is None or time.monotonic() < deadline):
            self._embed_next()
        return vectors.pending(self._db, without=without)

    def reindex(self) -> Iterator[int]:
        """Rebuild the indexes, yielding how many passages are left to embed. Run again, it goes on where it stopped."""
        self.embedder.load()  # nothing is dropped for a model that will not load
        self.chroma.discard()
        if vectors.made_by_another(self._db, self.embedder):
            vectors.start_over(self._db, self.embedder)
            self.chroma.discard()  # another process may have refilled it with the old vectors
        passages.rebuild(self._db)
        left = vectors.pending(self._db)
        yield left
        while done := self._embed_next():
            yield (left := max(left - done, 0))
        while self.chroma.sync():
            yield 0

    def query(self, parts: Sequence[str]) -> Vectors:
        """One unit vector for the parts of a query, from the model that made the store's."""
        vectors.check_model(self._db, self.embedder)
        return self.embedder.query(*parts)

    @contextmanager
    def searching(self, parts: Sequence[str], limit: int) -> Iterator[Callable[[], tuple[Vectors, dict[int, float]]]]:
        """Embed a query and search for it while the caller does other work. Yields a function that gives both results.

        That is done in another thread, unless it may take long or a transaction's rows must be seen.
        """

        def work() -> tuple[Vectors, dict[int, float]]:
            return (vector := self.query(parts)), self.search(vector, limit)

        if not self.embedder.loaded or self._db.connection.writing.is_locked:
            yield work
            return
        future = in_background(work, "search")
        try:
            yield future.result
        finally:
            futures.wait([future])  # or the store could be closed under it

    def search(self, query: Vectors, limit: int) -> dict[int, float]:
        """The nearest passages with their cosines. Some may have been erased since Chroma took them."""
        found, watermark = ({}, 0) if self._one_shot else self._search_chroma(query, limit)
        distances = self._sketches.compare(query)
        likely = {*distances.above(watermark).nearest(DEPTH * limit), *(distances.nearest(limit) if watermark else ())}
        return found | _nearest(query, limit, *vectors.among(self._db, sorted(likely - found.keys())))

    def search_among(self, query: Vectors, limit: int, seqs: Seqs) -> dict[int, float]:
        """Like `search`, among the given passages only. It does not use Chroma, whose filters are slow."""
        likely = self._sketches.compare(query).among(seqs).nearest(DEPTH * limit)
        return _nearest(query, limit, *vectors.among(self._db, likely))

    def compare_all(self, query: Vectors, limit: int, seqs: list[int]) -> dict[int, float]:
        """The exact nearest of some passages that most searches ask about. Their vectors are kept for the next."""
        edition, (was, held, matrix) = passages.edition(self._db), self._kept
        if (was, held) != (edition, seqs):
            held, matrix = vectors.among(self._db, seqs)
            self._kept = edition, held, matrix
        return _nearest(query, limit, held, matrix)

    def step(self) -> bool:
        """Embed a little of the backlog, or else copy some vectors to Chroma. Returns whether there was any."""
        self.embedder.load()
        return bool(self._embed_next() or self.chroma.sync())

    def start(self) -> None:
        """Keep the vectors and Chroma up to date in the background."""
        if not self._one_shot:
            self._background.start()

    def _search_chroma(self, query: Vectors, limit: int) -> tuple[dict[int, float], int]:
        if above(self._db, OPENED_AT_ONCE):
            self.start()
        elif not self._background.running and self.chroma.behind():
            self.chroma.sync()
        found = self.chroma.search(query, limit)
        if not self._background.running and self.chroma.behind():
            self.start()  # a rebuild is too long to wait for
        return found

    def _embed_next(self) -> int:
        with self._embedding:
            return vectors.embed_next(self._db, self.embedder)


def _nearest(query: Vectors, limit: int, seqs: list[int], matrix: Vectors) -> dict[int, float]:
    """The nearest of these passages, nearest first, with their cosines."""
    scores = np.einsum("pd,d->p", matrix, query) if seqs else np.empty(0)  # a matrix product would wake BLAS's threads
    return {seqs[i]: float(scores[i]) for i in np.argsort(-scores)[:limit]}
