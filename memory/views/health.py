"""Checks of a store and its indexes. Each says what it found and, for a fault, how to mend it."""

import sqlite3
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from hitherto.memory.erasure import scrub
from hitherto.memory.errors import EmbedderError, StoreError
from hitherto.memory.index import chroma_state, vectors
from hitherto.memory.index.semantic import Semantic
from hitherto.memory.storage import backups
from hitherto.memory.storage.backup_folder import BackupFolder, Manifest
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
    def __init__(
        self, db: Database, semantic: Semantic, search: Callable[[], object], folder: BackupFolder | None
    ) -> None:
        self._db, self._semantic, self._search, self._folder = db, semantic, search, folder

    def in_full(self) -> Iterator[Check]:
        """Run every check, reading the whole store. If the database is damaged, the indexes are skipped."""
        yield (file := database(self._db))
        if file.ok:
            yield (words := keywords(self._db))
            yield vector_index(self._db, self._semantic)
            yield erasure(self._db)
            yield from self._backups()
            if words.ok:
                yield embedder(self._semantic, self._search)

    def at_a_glance(self) -> list[Check]:
        """How far each index has got, read in a time that does not grow with the store."""
        db, behind = self._db, self._semantic.chroma.behind()
        chroma = Check(
            "vector index", "it is behind, and SQLite answers for the rest" if behind else "it has every vector"
        )
        return [_latest_keywords(db), _backlog(db, self._semantic), chroma, erasure(db), *self._backups()]

    def _backups(self) -> list[Check]:
        home = self._db.path.parent
        return [last_backup(home), *([copies_elsewhere(home, self._folder)] if self._folder else [])]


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
    if stale := Manifest.of(db.path.parent).stale:
        remedy = "Connect its disk. If that disk or its copies are gone for good, run `hitherto backup --give-up`."
        return Check("erasure", f"erased text is still in the encrypted backups in {', '.join(stale)}", remedy)
    if retired := db.get(chroma_state.RETIRED):
        urls = ", ".join(sorted({place[0] for place in retired.values()}))
        remedy = "Run `hitherto reindex` with HITHERTO_CHROMA_URL set to that server."
        return Check("erasure", f"old vectors are still on {urls}, in {', '.join(retired)}", remedy)
    return Check("erasure", "nothing is waiting to be scrubbed")


def last_backup(home: Path) -> Check:
    if not (made := backups.daily(home)):
        return Check(
            "backups", "there is none yet. A running chat or server makes one daily, and `hitherto backup` now"
        )
    return Check("backups", f"the last was made {_ago(made[0])}, and {made[0].parent} has {len(made)}")


def copies_elsewhere(home: Path, folder: BackupFolder) -> Check:
    name, made, copies = "backup folder", backups.daily(home), Manifest.of(home).copies(folder.path)
    if not folder.path.is_dir():
        return Check(name, f"{folder.path} cannot be reached", "Connect its disk, and run `hitherto backup`.")
    if not copies:
        return Check(name, f"{folder.path} has no copy yet", "Run `hitherto backup`.")
    key = "backup_key" if folder.given_key else folder.key_file
    is_behind = bool(made) and backups.age(copies[0]) > backups.age(made[0]) + backups.DAY
    finding = f"the last copy in {folder.path} was made {_ago(copies[0])}. Keep its key, {key}, somewhere else too"
    return Check(name, finding, "Run `hitherto backup`, which says what is in the way." if is_behind else None)


def _ago(file: Path) -> str:
    seconds = backups.age(file)
    unit, length = next(
        (u, n) for u, n in (("day", backups.DAY), ("hour", 3600), ("minute", 60)) if seconds >= n or n == 60
    )
    return f"{(count := int(seconds // length))} {unit}{'' if count == 1 else 's'} ago"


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
