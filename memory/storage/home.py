"""Opening a home folder: it is made private, checked, backed up and migrated, by one process at a time."""

import sqlite3
from contextlib import closing
from datetime import datetime
from pathlib import Path

import sqlite_utils
from filelock import FileLock

from hitherto.memory.errors import StoreError
from hitherto.memory.storage.database import BUSY_SECONDS, Database, damaged, explained
from hitherto.migrations import migrations

DATABASE = "memory.db"
BACKUPS = "backups"
_MADE = "locks/made"


def open_database(home: Path) -> Database:
    path = home / DATABASE
    try:
        make_private(home)
        with lock(home, "open"):
            # SQLite would take an emptied file for a new database, and build over it.
            if path.exists() and not path.stat().st_size and (home / _MADE).exists():
                raise damaged(path, "it is empty")
            with closing(connect(path)) as connection:
                _migrate(sqlite_utils.Database(connection, execute_plugins=False), path)
    except sqlite3.DatabaseError as error:
        raise explained(error, path) from error
    except OSError as error:
        raise StoreError(f"Cannot open the store in {home}: {error.strerror}.") from error
    return Database(path)


def make_private(home: Path) -> None:
    home.mkdir(parents=True, exist_ok=True)
    if home.stat().st_mode & 0o077:
        home.chmod(0o700)


def lock(home: Path, name: str) -> FileLock:
    """A lock between processes and threads, which the system frees when its holder dies."""
    return FileLock(home / "locks" / f"{name}.lock", thread_local=False)


def connect(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(path, BUSY_SECONDS)


def check_format(db: sqlite_utils.Database, path: Path) -> None:
    """Refuse a database that is another program's, or a newer release's."""
    applied = {step.name for step in migrations.applied(db)}
    known = {step.name for step in migrations.pending(sqlite_utils.Database(memory=True, execute_plugins=False))}
    if applied - known:
        raise StoreError(f"{path} was written by a newer release of hitherto and was left as it is. Upgrade hitherto.")
    if not applied and set(db.table_names()) - {migrations.migrations_table}:
        raise damaged(path, "its tables are not hitherto's")


def copy_database(source: sqlite3.Connection, target: Path) -> None:
    """Write one consistent snapshot as a single private file, which appears whole or not at all."""
    partial = target.with_name(f"{target.name}.partial")
    try:
        partial.unlink(missing_ok=True)
        partial.touch(0o600)
        with closing(connect(partial)) as copy:
            source.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)


def automatic_backup(home: Path, reason: str) -> Path:
    (home / BACKUPS).mkdir(exist_ok=True)
    return home / BACKUPS / f"before-{reason}-{datetime.now():%Y%m%d-%H%M%S-%f}.db"


def automatic_backups(home: Path) -> list[Path]:
    """The copies that hitherto made by itself. Any other file in their folder is the user's."""
    return sorted((home / BACKUPS).glob("before-*-????????-??????-??????.db*"))


def _migrate(db: sqlite_utils.Database, path: Path) -> None:
    check_format(db, path)
    db.enable_wal()
    if migrations.pending(db):
        if migrations.applied(db):
            copy_database(db.conn, automatic_backup(path.parent, "migration"))
        path.chmod(0o600)
        migrations.apply(db)
        (path.parent / _MADE).touch()
