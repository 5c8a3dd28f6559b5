"""Cleaning the files after an erasure. Each step is recorded as owed, so a crash or an open reader only delays it."""

import logging
import secrets

from filelock import Timeout

from hitherto.memory.errors import HithertoError
from hitherto.memory.index import chroma_state
from hitherto.memory.storage.database import Database
from hitherto.memory.storage.home import automatic_backups, lock

_REWRITE, _TRUNCATE = "scrub:rewrite", "scrub:truncate"
logger = logging.getLogger(__name__)


def schedule(db: Database) -> None:
    """Call inside the transaction that deletes the rows."""
    token = secrets.token_hex(8)
    for key in ("generation", _REWRITE, _TRUNCATE):
        db.put(key, token)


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


def _rewrite(db: Database) -> None:
    if token := db.get(_REWRITE):
        for backup in automatic_backups(db.path.parent):
            backup.unlink()
        chroma_state.discard(db)
        db.run("INSERT INTO keywords (keywords) VALUES ('optimize')")  # until then, deleted terms stay in the index
        db.vacuum()  # secure_delete misses the stale copies that a row leaves when its page is split
        _settle(db, _REWRITE, token)


def _truncate(db: Database, wait: float) -> None:
    with db.read():
        token = None if db.get(_REWRITE) else db.get(_TRUNCATE)
    if token and db.empty_log(wait):
        _settle(db, _TRUNCATE, token)


def _settle(db: Database, key: str, token: str) -> None:
    """Clear a step, unless a newer erasure has made it owed again."""
    db.run("DELETE FROM meta WHERE key = ? AND value = json_quote(?)", key, token)
