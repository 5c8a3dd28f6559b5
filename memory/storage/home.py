"""Opening a home folder: it is made private, checked, backed up and migrated, by one process at a time."""

import shutil
import sqlite3
import zlib
from collections.abc import Callable
from contextlib import closing, suppress
from datetime import datetime
from pathlib import Path

from filelock import FileLock, Timeout

import hitherto.migrations as migrations
from hitherto.memory.errors import StoreError
from hitherto.memory.storage.database import BUSY_SECONDS, Database, InMemory, damaged, explained

DATABASE = "memory.db"
BACKUPS = "backups"
STAGING = "restoring"  # holds the copy of a backup while that is checked and migrated
STAMP = "????????-??????-??????"  # the time in a backup's name, for glob
_MADE = "locks/made"


def open_database(home: Path) -> Database:
    path = home / DATABASE
    try:
        make_private(home)
        clear_staging(home)
        with lock(home, "open"):
            # SQLite would take an emptied file for a new database, and build over it.
            if path.exists() and not path.stat().st_size and (home / _MADE).exists():
                raise damaged(path, "it is empty")
            with closing(connect(path)) as connection:
                _migrate(connection, path)
    except sqlite3.DatabaseError as error:
        raise explained(error, path) from error
    except OSError as error:
        raise StoreError(f"Cannot open the store in {home}: {error.strerror}.") from error
    return Database(path)


def open_in_memory() -> Database:
    db = InMemory()
    _apply(db.connection)
    return db


def clear_staging(home: Path) -> None:
    """Delete what a restore left when it was killed."""
    if (home / STAGING).exists():
        with suppress(Timeout), lock(home, STAGING).acquire(timeout=0):
            shutil.rmtree(home / STAGING, ignore_errors=True)


def make_private(home: Path) -> None:
    home.mkdir(parents=True, exist_ok=True)
    if home.stat().st_mode & 0o077:
        home.chmod(0o700)


def lock(home: Path, name: str) -> FileLock:
    """A lock between processes and threads, which the system frees when its holder dies."""
    return FileLock(home / "locks" / f"{name}.lock", thread_local=False)


def connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, BUSY_SECONDS)


def tables_in(connection: sqlite3.Connection) -> set[str]:
    return {name for (name,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'")}


def copy_database(source: sqlite3.Connection, target: Path, finish: Callable[[Path], None] | None = None) -> None:
    """Write one consistent snapshot as a single private file, which appears whole or not at all."""
    partial = target.with_name(f"{target.name}.partial")
    try:
        partial.unlink(missing_ok=True)
        partial.touch(0o600)
        with closing(connect(partial)) as copy:
            source.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
        if finish:
            finish(partial)
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def automatic_backup(home: Path, occasion: str) -> Path:
    (home / BACKUPS).mkdir(exist_ok=True)
    return home / BACKUPS / f"{occasion}-{datetime.now():%Y%m%d-%H%M%S-%f}.db"


def automatic_backups(home: Path) -> list[Path]:
    """The copies that hitherto made by itself. Any other file in their folder is the user's."""
    return sorted(file for name in ("before-*", "daily") for file in (home / BACKUPS).glob(f"{name}-{STAMP}.db*"))


def _migrate(connection: sqlite3.Connection, path: Path) -> None:
    """Refuse a database that is another program's or a newer release's, and bring any other up to date."""
    tables, sql = tables_in(connection), f"SELECT name FROM {migrations.TABLE} WHERE migration_set = 'hitherto'"
    applied = {name for (name,) in connection.execute(sql)} if migrations.TABLE in tables else set()
    if applied - set(migrations.NAMES):
        raise StoreError(f"{path} was written by a newer release of hitherto and was left as it is. Upgrade hitherto.")
    if not applied and tables - {migrations.TABLE}:
        raise damaged(path, "its tables are not hitherto's")
    connection.execute("PRAGMA journal_mode = WAL")
    if applied != set(migrations.NAMES):
        if applied:
            copy_database(connection, automatic_backup(path.parent, "before-migration"))
        path.chmod(0o600)
        _apply(connection)
        (path.parent / _MADE).touch()


def _apply(connection: sqlite3.Connection) -> None:
    import sqlite_utils

    migrations.steps().apply(sqlite_utils.Database(connection, execute_plugins=False))


def checksum(path: Path) -> int:
    value = 1
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            value = zlib.crc32(chunk, value)
    return value
