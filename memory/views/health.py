"""Checks of a store and its indexes. Each says what it found and, for a fault, how to mend it."""

import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from hitherto.memory.erasure import scrub
from hitherto.memory.errors import EmbedderError, StoreError
from hitherto.memory.index import chroma_state, vectors
from hitherto.memory.index.semantic import Semantic
from hitherto.memory.storage.database import Database

RESTORE = "Run `hitherto restore PATH` with a backup. The damaged file is kept."
REINDEX = "Run `hitherto reindex`."

_BROKEN_RULES = {
    "rows refer to rows that are missing": "SELECT count(*) FROM pragma_foreign_key_check",
    "tool calls have lost their message": """SELECT count(*) FROM calls WHERE message NOT IN (SELECT seq FROM messages)
        OR result NOT IN (SELECT seq FROM messages)""",
    "digests overlap": """SELECT count(*) FROM (SELECT first, lag(last) OVER (PARTITION BY session ORDER BY last)
        AS previous FROM digests) WHERE first <= previous""",
}
_INDEX_GAPS = {
    "facts or messages are not in it": """SELECT count(*) FROM (SELECT id FROM facts UNION ALL SELECT id FROM messages
        WHERE kind = 'said' AND text != '') WHERE id NOT IN (SELECT item FROM passages)""",
    "passages have no keywords": "SELECT count(*) FROM passages WHERE seq NOT IN (SELECT rowid FROM keywords)",
    "entries have no source": "SELECT count(*) FROM keywords WHERE rowid NOT IN (SELECT seq FROM passages)",
}
_LATEST_INDEXED = """SELECT NOT EXISTS (SELECT 1 FROM passages)
    OR EXISTS (SELECT 1 FROM keywords WHERE rowid = (SELECT max(seq) FROM passages))"""
_COUNTED = 1000


@dataclass(frozen=True)
class Check:
    name: str
    finding: str
    remedy: str | None = None

    @property
    def ok(self) -> bool:
        return self.remedy is None


class Health:
    def __init__(self, db: Database, semantic: Semantic, search: Callable[[], object]) -> None:
        self._db, self._semantic, self._search = db, semantic, search

    def in_full(self) -> Iterator[Check]:
        """It reads the whole store. The indexes of a damaged database are not looked at."""
        yield (file := database(self._db))
        if file.ok:
            yield (words := keywords(self._db))
            yield vector_index(self._db, self._semantic)
            yield erasure(self._db)
            if words.ok:
                yield embedder(self._semantic, self._search)

    def at_a_glance(self) -> list[Check]:
        """How far each index has got, read in a time that does not grow with the store."""
        db, behind = self._db, self._semantic.chroma.behind()
        chroma = Check(
            "vector index", "it is behind, and SQLite answers for the rest" if behind else "it has every vector"
        )
        return [_latest_keywords(db), _backlog(db, self._semantic), chroma, erasure(db)]


def database(db: Database) -> Check:
    try:
        verdict = db.value("PRAGMA integrity_check(1)")
        fault = _count(db, _BROKEN_RULES) if verdict == "ok" else " ".join(verdict.split())
    except StoreError as error:
        fault = str(error)
    finding = fault or f"{db.path} is sound"
    return Check("database", f"{finding} (SQLite {sqlite3.sqlite_version})", RESTORE if fault else None)


def keywords(db: Database) -> Check:
    try:
        db.run("INSERT INTO keywords (keywords) VALUES ('integrity-check')")
    except StoreError:
        return Check("keyword index", "it is damaged", REINDEX)
    if fault := _count(db, _INDEX_GAPS):
        return Check("keyword index", fault, REINDEX)
    return Check("keyword index", f"{db.value('SELECT count(*) FROM passages'):,} passages")


def vector_index(db: Database, semantic: Semantic) -> Check:
    if fault := semantic.chroma.fault():
        remedy = "Start it, or check HITHERTO_CHROMA_URL and its token." if "not answer" in fault else REINDEX
        return Check("vector index", fault, f"{remedy} Until then, recall uses SQLite.")
    notes = [f"{db.value('SELECT count(*) FROM vectors'):,} vectors"]
    if waiting := vectors.pending(db):
        notes.append(f"{waiting:,} passages to embed at the next search")
    if semantic.chroma.behind():
        notes.append("Chroma catches up while a chat or server runs")
    return Check("vector index", "; ".join(notes))


def embedder(semantic: Semantic, search: Callable[[], object]) -> Check:
    try:
        search()
        semantic.embedder.query("health")
    except EmbedderError as error:
        return Check("embedding model", "it cannot be used", str(error))
    return Check("embedding model", f"{semantic.embedder.name} loads")


def erasure(db: Database) -> Check:
    if scrub.pending(db):
        remedy = "Close other programs that have memory.db open, and leave as much free disk as it takes."
        return Check("erasure", "erased text is still on disk", remedy)
    if retired := db.get(chroma_state.RETIRED):
        urls = ", ".join(sorted({place[0] for place in retired.values()}))
        remedy = "Run `hitherto reindex` with HITHERTO_CHROMA_URL set to that server."
        return Check("erasure", f"old vectors are still on {urls}, in {', '.join(retired)}", remedy)
    return Check("erasure", "nothing is waiting to be scrubbed")


def _latest_keywords(db: Database) -> Check:
    if db.value(_LATEST_INDEXED):
        return Check("keyword index", "it has the latest text")
    return Check("keyword index", "the latest text is not in it", REINDEX)


def _backlog(db: Database, semantic: Semantic) -> Check:
    try:
        vectors.check_model(db, semantic.embedder)
    except EmbedderError as error:
        return Check("vectors", "they cannot be used", str(error))
    if not (waiting := vectors.pending(db, _COUNTED + 1)):
        return Check("vectors", "every passage has one")
    amount = f"over {_COUNTED:,}" if waiting > _COUNTED else waiting
    return Check("vectors", f"passages still to embed, and found by keyword only: {amount}")


def _count(db: Database, faults: dict[str, str]) -> str:
    with db.read():
        return "; ".join(f"{found:,} {what}" for what, sql in faults.items() if (found := db.value(sql)))
