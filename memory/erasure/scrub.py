"""Cleaning the files after an erasure. Each step is recorded as owed, so a crash or an open reader only delays it."""

import logging
import secrets
import sqlite3
from contextlib import closing
from pathlib import Path

from filelock import Timeout

from hitherto.memory.errors import HithertoError
from hitherto.memory.index import chroma_state, passages
from hitherto.memory.storage.database import Database
from hitherto.memory.storage.home import automatic_backups, clear_staging, lock

_REWRITE, _TRUNCATE = "scrub:rewrite", "scrub:truncate"
_MERGE = "INSERT INTO keywords (keywords) VALUES ('optimize')"  # until then, deleted terms stay in the index
logger = logging.getLogger(__name__)


def schedule(db: Database) -> None:
    """Call inside the transaction that deletes the rows."""
    token = secrets.token_hex(8)
    for key in ("generation", _REWRITE, _TRUNCATE):
        db.put(key, token)
    passages.renew(db)


def pending(db: Database) -> bool:
    return db.get(_TRUNCATE) is not None


def finish(db: Database, *, wait: float = 0) -> bool:
    """Do what is owed, waiting for others for about `wait` seconds. Returns whether the files are clean."""
    if pending(db):
        try:
            with lock(db.path.parent, "scrub").acquire(timeout=wait * 30):
                _rewrite(db)
                _truncate(db, wait)
        except Timeout:
            logger.debug("Another process is scrubbing.")
        except (HithertoError, OSError) as error:
            logger.warning("Erased text may still be on disk, and will be scrubbed later. %s", error)
    return not pending(db)


def finish_in_copy(path: Path) -> None:
    """A snapshot that was taken during a scrub has the erased bytes. Restored, it must not delete any backup."""
    with closing(sqlite3.connect(path, isolation_level=None)) as copy:
        if copy.execute("DELETE FROM meta WHERE key IN (?, ?)", (_REWRITE, _TRUNCATE)).rowcount:
            copy.execute(_MERGE)
            copy.execute("VACUUM")


def _rewrite(db: Database) -> None:
    if token := db.get(_REWRITE):
        for backup in automatic_backups(db.path.parent):
            backup.unlink()
        clear_staging(db.path.parent)
        chroma_state.discard(db)
        db.vacuum(first=_MERGE)  # secure_delete misses the stale copies that a row leaves when its page is split
        _settle(db, _REWRITE, token)


def _truncate(db: Database, wait: float) -> None:
    with db.read():
        token = None if db.get(_REWRITE) else db.get(_TRUNCATE)
    if token and db.empty_log(wait):
        _settle(db, _TRUNCATE, token)


def _settle(db: Database, key: str, token: str) -> None:
    """Clear a step, unless a newer erasure has made it owed again."""
    db.run("DELETE FROM meta WHERE key = ? AND value = json_quote(?)", key, token)
