"""The automatic backups in the home folder: making a checked one, and choosing which to keep."""

import secrets
import sqlite3
import time
from collections.abc import Callable, Iterable
from contextlib import closing
from datetime import date
from pathlib import Path

from filelock import FileLock

import hitherto.migrations as migrations
from hitherto.memory.errors import StoreError
from hitherto.memory.storage import home as folder
from hitherto.memory.storage.database import Database

DAY = 24 * 3600
DAILY, WEEKLY = 3, 4  # how many of each are kept
MOST_BYTES = 2_000_000_000  # of them all together. The newest is kept whatever its size
_ID = "backup_id"


def lock(home: Path) -> FileLock:
    """Held while backups are made or removed, so that none with erased text can appear after its erasure."""
    return folder.lock(home, "backup")


def store_id(db: Database) -> str:
    """This store's id. It is in every backup, so a store restored on a new machine recognises its encrypted copies."""
    if not db.get(_ID):
        db.put(_ID, secrets.token_hex(4))
    return str(db.get(_ID))


def daily(home: Path) -> list[Path]:
    """The finished daily backups, newest first."""
    return newest_first((home / folder.BACKUPS).glob(f"daily-{folder.STAMP}.db"))


def newest_first(files: Iterable[Path]) -> list[Path]:
    now = time.time()
    return sorted(sorted(files, reverse=True), key=lambda file: abs(now - file.stat().st_mtime))


def age(file: Path) -> float:
    """A backup's age in seconds. A time in the future counts as old, in case the clock was set back."""
    return abs(time.time() - file.stat().st_mtime)


def make(db: Database, finish: Callable[[Path], None]) -> Path:
    """Add a daily backup. It gets its name only once it has passed its check. Hold the `lock`."""
    home = db.path.parent
    store_id(db)
    for unfinished in (home / folder.BACKUPS).glob(f"daily-{folder.STAMP}.db.partial*"):
        unfinished.unlink()
    write_checked(db, made := folder.automatic_backup(home, "daily"), finish)
    return made


def write_checked(db: Database, target: Path, finish: Callable[[Path], None]) -> None:
    def check(copy: Path) -> None:
        finish(copy)
        if fault := fault_in(copy):
            raise StoreError(f"No backup was made, because the store is damaged ({fault}). Run `hitherto doctor`.")

    try:
        folder.copy_database(db.connection, target, check)
    except (sqlite3.DatabaseError, OSError) as error:
        raise StoreError(f"Cannot write the backup {target}: {error}.") from error


def prune(files: list[Path]) -> None:
    """Of backups given newest first, keep the last few and the first of each of the last few weeks."""
    first_of_week = {date.fromtimestamp(file.stat().st_mtime).isocalendar()[:2]: file for file in files}
    wanted, room = {*files[:DAILY], *list(first_of_week.values())[:WEEKLY]}, MOST_BYTES
    for file in files:
        room -= file.stat().st_size if file in wanted else 0
        if file != files[0] and (file not in wanted or room < 0):
            file.unlink()


def fault_in(path: Path) -> str | None:
    """Why a file is no sound store, if it is not."""
    try:
        with closing(read_only(path)) as connection:
            if (verdict := connection.execute("PRAGMA integrity_check(1)").fetchone()[0]) != "ok":
                return " ".join(verdict.split())
            tables = folder.tables_in(connection)
    except sqlite3.DatabaseError as error:
        return str(error)
    return None if {migrations.TABLE, "facts", "messages"} <= tables else "it has no store in it"


def read_only(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)
