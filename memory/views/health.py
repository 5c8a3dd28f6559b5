"""Checks of a store and its indexes. Each says what it found and, for a fault, how to mend it."""

import sqlite3
from dataclasses import dataclass

from hitherto.memory.erasure import scrub
from hitherto.memory.errors import EmbedderError, StoreError
from hitherto.memory.index import chroma_state, vectors
from hitherto.memory.storage.database import Database
from hitherto.memory.store import Memory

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
        WHERE searchable AND text != '') WHERE id NOT IN (SELECT item FROM passages)""",
    "passages have no keywords": "SELECT count(*) FROM passages WHERE seq NOT IN (SELECT rowid FROM keywords)",
    "entries have no source": "SELECT count(*) FROM keywords WHERE rowid NOT IN (SELECT seq FROM passages)",
}


@dataclass(frozen=True)
class Check:
    name: str
    finding: str
    remedy: str | None = None

    @property
    def ok(self) -> bool:
        return self.remedy is None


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


def vector_index(memory: Memory) -> Check:
    if fault := memory.semantic.chroma.fault():
        remedy = "Start it, or check HITHERTO_CHROMA_URL and its token." if "not answer" in fault else REINDEX
        return Check("vector index", fault, f"{remedy} Until then, recall scans SQLite.")
    made, waiting = memory.db.value("SELECT count(*) FROM vectors"), vectors.pending(memory.db)
    notes = [f"{made:,} vectors", *[f"{waiting:,} passages to embed at the next search"] * bool(waiting)]
    notes += ["Chroma catches up while a chat or server runs"] * memory.semantic.chroma.behind()
    return Check("vector index", "; ".join(notes))


def embedder(memory: Memory) -> Check:
    try:
        memory.recall("health", limit=1, wait=0)
        memory.semantic.embedder.query("health")
    except EmbedderError as error:
        return Check("embedding model", "it cannot be used", str(error))
    return Check("embedding model", f"{memory.semantic.embedder.name} loads")


def erasure(db: Database) -> Check:
    if scrub.pending(db):
        remedy = "Close other programs that have memory.db open, and leave as much free disk as it takes."
        return Check("erasure", "erased text is still on disk", remedy)
    if retired := db.get(chroma_state.RETIRED):
        urls = ", ".join(sorted({place[0] for place in retired.values()}))
        remedy = "Run `hitherto reindex` with HITHERTO_CHROMA_URL set to that server."
        return Check("erasure", f"old vectors are still on {urls}, in {', '.join(retired)}", remedy)
    return Check("erasure", "nothing is waiting to be scrubbed")


def _count(db: Database, faults: dict[str, str]) -> str:
    with db.read():
        return "; ".join(f"{found:,} {what}" for what, sql in faults.items() if (found := db.value(sql)))
