"""Cleaning the files after an erasure. Each step is recorded as owed, so a crash or an open reader only delays it."""

import logging
import secrets
import sqlite3
from contextlib import closing, suppress
from pathlib import Path

from filelock import Timeout

from hitherto.memory.errors import HithertoError
from hitherto.memory.index import chroma_state, passages
from hitherto.memory.storage import backup_folder, backups
from hitherto.memory.storage.database import Database
from hitherto.memory.storage.home import automatic_backups, clear_staging, lock

_STEPS = _REWRITE, _BACKUPS, _TRUNCATE = "scrub:rewrite", "scrub:backups", "scrub:truncate"
_MERGE = "INSERT INTO keywords (keywords) VALUES ('optimize')"  # until then, deleted terms stay in the index
logger = logging.getLogger(__name__)


def schedule(db: Database) -> None:
    """Record that the files must be cleaned. Call it inside the transaction that deletes the rows."""
    token = secrets.token_hex(8)
    for key in ("generation", *_STEPS):
        db.put(key, token)
    passages.renew(db)


def pending(db: Database) -> bool:
    return any(db.get(step) for step in (_BACKUPS, _TRUNCATE))


def finish(db: Database, *, wait: float = 0) -> bool:
    """Run the pending clean-up, waiting up to `wait` seconds for other processes. Returns whether it finished."""
    try:
        attempt(db, wait=wait)
    except (HithertoError, OSError) as error:
        logger.warning("Erased text may still be on disk, and will be scrubbed later. %s", error)
    return not pending(db)


def attempt(db: Database, *, wait: float = 0) -> None:
    """Like `finish`, but a failure is raised."""
    if pending(db):
        with suppress(Timeout), lock(db.path.parent, "scrub").acquire(timeout=wait * 30):  # or another is at it
            _rewrite(db)
            try:
                _replace_backups(db, wait)
            finally:
                _truncate(db, wait)


def finish_in_copy(path: Path) -> None:
    """Clean a backup that was taken in mid-scrub, and clear its pending steps so that restoring it deletes nothing."""
    with closing(sqlite3.connect(path, isolation_level=None)) as copy:
        owed = copy.execute("DELETE FROM meta WHERE key IN (?, ?, ?) RETURNING key", _STEPS).fetchall()
        if (_REWRITE,) in owed:
            copy.execute(_MERGE)
            copy.execute("VACUUM")


def _rewrite(db: Database) -> None:
    if token := db.get(_REWRITE):
        db.run("INSERT OR IGNORE INTO meta VALUES (?, json_quote(?))", _BACKUPS, token)  # earlier releases lack it
        clear_staging(db.path.parent)
        chroma_state.discard(db)
        db.vacuum(first=_MERGE)  # secure_delete misses the stale copies that a row leaves when its page is split
        _settle(db, _REWRITE, token)


def _replace_backups(db: Database, wait: float) -> None:
    """Make a clean backup, check it, and only then delete the old ones. Their copies elsewhere are marked stale."""
    home = db.path.parent
    with db.read():
        token = None if db.get(_REWRITE) else db.get(_BACKUPS)
    if token:
        with backups.lock(home).acquire(timeout=wait * 30):
            old = automatic_backups(home)
            if old or backup_folder.Manifest.of(home).folders:
                backups.make(db, finish_in_copy)
            backup_folder.begin_era(home)
            for backup in old:
                backup.unlink(missing_ok=True)
            _settle(db, _BACKUPS, token)


def _truncate(db: Database, wait: float) -> None:
    with db.read():
        token = None if db.get(_REWRITE) else db.get(_TRUNCATE)
    if token and db.empty_log(wait):
        _settle(db, _TRUNCATE, token)


def _settle(db: Database, key: str, token: str) -> None:
    """Mark a step as done, unless a newer erasure needs it again."""
    db.run("DELETE FROM meta WHERE key = ? AND value = json_quote(?)", key, token)
