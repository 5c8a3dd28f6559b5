"""The vectors in SQLite, which are the truth that Chroma copies. They are made in the order of their passages."""

import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, partial

import numpy as np

from hitherto.memory.embedding.embedder import Embedder
from hitherto.memory.embedding.encoders import Vectors as Vectors
from hitherto.memory.errors import EmbedderError
from hitherto.memory.index import passages
from hitherto.memory.storage.database import ANY, Database, listed

MODEL = "embedder"  # the meta key that records which model made the vectors
_BACKLOG = "FROM passages WHERE seq > (SELECT coalesce(max(passage), 0) FROM vectors)"
_PAGE = 4096


def pending(db: Database, most: int = -1, *, without: str | None = None) -> int:
    """How many passages have no vector, counting no further than `most`. One item's can be left out."""
    return int(db.value(f"SELECT count(*) FROM (SELECT 1 {_BACKLOG} AND item IS NOT ? LIMIT ?)", without, most))


def made_by_another(db: Database, embedder: Embedder) -> str | None:
    """The name of the model that made the store's vectors, if it is not this one."""
    recorded = db.get(MODEL)
    return recorded["name"] if recorded and recorded["identity"] != embedder.identity else None


def check_model(db: Database, embedder: Embedder) -> None:
    if other := made_by_another(db, embedder):
        changed = "its files have changed since" if other == embedder.name else f"the model is now {embedder.name}"
        raise EmbedderError(
            f"This store's vectors were made by {other}, and {changed}. "
            "Run `hitherto reindex`, or set HITHERTO_EMBEDDER back."
        )


def start_over(db: Database, embedder: Embedder) -> None:
    """Drop every vector, so that all passages wait for this model."""
    with db.write():
        db.run("DELETE FROM vectors")
        passages.renew(db)
        _record(db, embedder)


def embed_next(db: Database, embedder: Embedder, batch: int = 64) -> int:
    """Embed the oldest passages that have no vector, outside any transaction. Returns how many there were."""
    text_of = cache(partial(passages.text_of, db))
    with db.read():
        check_model(db, embedder)
        state = (db.generation, db.value("SELECT max(passage) FROM vectors"))
        rows = db.rows(f"SELECT * {_BACKLOG} ORDER BY seq LIMIT ?", batch)
        texts = [text_of(row["item"])[row["start"] : row["stop"]] for row in rows]
    if not rows:
        return 0
    made = embedder.passages(texts)
    with db.write():
        check_model(db, embedder)
        # After a restore these numbers may be other passages', and after a reindex they would leave a gap.
        if db.generation == state[0] and (db.value("SELECT max(passage) FROM vectors") or 0) >= (state[1] or 0):
            _record(db, embedder)
            for row, vector in zip(rows, made, strict=True):
                sql = "INSERT OR IGNORE INTO vectors SELECT seq, ? FROM passages WHERE seq = ?"
                db.run(sql, vector.tobytes(), row["seq"])
    return len(rows)


def after(db: Database, passage: int, limit: int) -> tuple[list[int], Vectors]:
    """The next vectors above a passage number, as numbers and a matrix."""
    return _unpacked(db.rows("SELECT * FROM vectors WHERE passage > ? ORDER BY passage LIMIT ?", passage, limit))


def of(db: Database, seqs: Sequence[int], dimensions: int, known: Mapping[int, Vectors]) -> Vectors:
    """The vectors of passages, with zeros for those that have none yet. The `known` ones are not read again."""
    found = {**known, **dict(zip(*among(db, [seq for seq in seqs if seq not in known]), strict=True))}
    none = np.zeros(dimensions, np.float32)
    return np.array([found.get(seq, none) for seq in seqs])


def pages(db: Database, above: int) -> Iterator[tuple[list[int], Vectors]]:
    """The vectors above a passage number, a few thousand at a time."""
    while (page := after(db, above, _PAGE))[0]:
        yield page
        above = page[0][-1]


def among(db: Database, seqs: Sequence[int]) -> tuple[list[int], Vectors]:
    """Those of these passages that have a vector, in ascending order, and their vectors."""
    return _unpacked(db.rows(f"SELECT * FROM vectors WHERE passage IN {ANY}", listed(seqs)))


def _unpacked(rows: Sequence[sqlite3.Row]) -> tuple[list[int], Vectors]:
    numbers = np.frombuffer(b"".join([row[1] for row in rows]), dtype=np.float32)
    return [row[0] for row in rows], numbers.reshape(len(rows), -1 if rows else 0)


def _record(db: Database, embedder: Embedder) -> None:
    db.put(MODEL, {"name": embedder.name, "identity": embedder.identity})
