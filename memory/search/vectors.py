"""The vectors in SQLite, which are the truth that Chroma copies. They are made in the order of their passages."""

from collections.abc import Sequence

import numpy as np

from hitherto.memory.database import ANY, Database, listed
from hitherto.memory.search import passages
from hitherto.memory.search.embedder import Embedder, Vectors

_BACKLOG = "FROM passages WHERE seq > (SELECT coalesce(max(passage), 0) FROM vectors)"


def pending(db: Database) -> int:
    return int(db.value(f"SELECT count(*) {_BACKLOG}"))


def embed_next(db: Database, embedder: Embedder, batch: int = 64) -> int:
    """Embed the oldest passages that have no vector, outside any transaction. Returns how many there were."""
    with db.read():
        rows = db.rows(f"SELECT * {_BACKLOG} ORDER BY seq LIMIT ?", batch)
        texts = [passages.text_of(db, row["item"])[row["start"] : row["stop"]] for row in rows]
    if rows:
        made = embedder.passages(texts)
        with db.write():
            for row, vector in zip(rows, made, strict=True):
                sql = "INSERT OR IGNORE INTO vectors SELECT seq, ? FROM passages WHERE seq = ?"
                db.run(sql, vector.tobytes(), row["seq"])
    return len(rows)


def after(db: Database, passage: int, limit: int) -> tuple[list[int], Vectors]:
    """The next vectors above a passage number, as numbers and a matrix."""
    rows = db.rows("SELECT * FROM vectors WHERE passage > ? ORDER BY passage LIMIT ?", passage, limit)
    return [row[0] for row in rows], _matrix([row[1] for row in rows])


def similarities(db: Database, query: Vectors, seqs: Sequence[int]) -> dict[int, float]:
    rows = db.rows(f"SELECT * FROM vectors WHERE passage IN {ANY}", listed(seqs))
    scores = (_matrix([row[1] for row in rows]) @ query).tolist() if rows else []
    return {row[0]: score for row, score in zip(rows, scores, strict=True)}


def scan(db: Database, query: Vectors, limit: int, above: int = 0) -> dict[int, float]:
    """The exact nearest passages above a number, with their cosines."""
    best: dict[int, float] = {}
    while True:
        seqs, matrix = after(db, above, 4096)
        if not seqs:
            return dict(sorted(best.items(), key=lambda pair: -pair[1])[:limit])
        scores = matrix @ query
        best |= {seqs[i]: float(scores[i]) for i in np.argsort(-scores)[:limit]}
        above = seqs[-1]


def _matrix(blobs: Sequence[bytes]) -> Vectors:
    return np.frombuffer(b"".join(blobs), dtype=np.float32).reshape(len(blobs), -1 if blobs else 0)
