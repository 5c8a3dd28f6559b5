"""Backing a store up to one file, and putting one back."""

import secrets
import shutil
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from hitherto.memory.erasure import scrub
from hitherto.memory.errors import InputError, StoreError
from hitherto.memory.index import chroma_state
from hitherto.memory.storage import backups, encryption
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.storage.home import (
    DATABASE,
    STAGING,
    automatic_backup,
    copy_database,
    lock,
    make_private,
    open_database,
)


@dataclass(frozen=True)
class Restored:
    previous: Path | None  # where the store that was replaced now is
    unforgotten: int  # things that had been forgotten, and are back


def backup(db: Database, target: Path) -> None:
    """Write a snapshot that is consistent, whoever is writing meanwhile."""
    if target.exists():
        raise InputError(f"{target} already exists, and was left as it is. Give a new name.")
    if not target.parent.is_dir():
        raise InputError(f"The folder {target.parent} does not exist.")
    scrub.finish(db)
    backups.write_checked(db, target, scrub.finish_in_copy)


def restore(home: Path, source: Path, key: str | None = None) -> Restored:
    """Replace the store with a backup, once that has passed its checks. The store that was there is kept.

    `key` opens a backup that is encrypted.
    """
    live = home / DATABASE
    if not source.is_file():
        raise InputError(f"There is no file {source}.")
    if live.exists() and source.samefile(live):
        raise InputError(f"{source} is the store itself, not a backup.")
    make_private(home)
    with _explained("Cannot restore, and nothing was replaced"), _staged(source, home, key) as staged:
        if live.exists() and not backups.fault_in(live):
            with closing(Database(live)) as db:
                scrub.finish(db, wait=2)  # what an erasure still owes is recorded in the store that is about to go
        with lock(home, "open"), lock(home, "chroma"):
            restored = _put_in_place(staged, live)
        with closing(open_database(home)) as db:
            chroma_state.discard(db)
    return restored


@contextmanager
def _staged(source: Path, home: Path, key: str | None) -> Iterator[Database]:
    """A private copy of a backup, migrated to today's format and marked as having no vector index."""
    folder, plain = home / STAGING, source
    with lock(home, STAGING), ExitStack() as stack:
        shutil.rmtree(folder, ignore_errors=True)
        make_private(folder)
        stack.callback(shutil.rmtree, folder)
        if encryption.is_encrypted(source):
            if not key:
                raise InputError(f"{source} is encrypted. Set HITHERTO_BACKUP_KEY to its key. Nothing was replaced.")
            encryption.decrypt(source, plain := folder / "decrypted.db", key)
        if fault := backups.fault_in(plain):
            raise InputError(f"{source} is not a sound hitherto backup ({fault}). Nothing was replaced.")
        with closing(backups.read_only(plain)) as original:
            copy_database(original, folder / DATABASE, scrub.finish_in_copy)
        try:
            staged = stack.enter_context(closing(open_database(folder)))
        except StoreError as error:
            raise InputError(str(error).replace(str(folder / DATABASE), str(source))) from error
        staged.put("generation", secrets.token_hex(8))
        staged.put(chroma_state.STATE, None)
        chroma_state.retire(staged)
        yield staged


def _put_in_place(staged: Database, live: Path) -> Restored:
    if live.exists() and not backups.fault_in(live):
        # Through SQLite, as one transaction, so that programs which have the store open carry on with the new one.
        with closing(Database(live)) as db:
            previous = automatic_backup(live.parent, "before-restore")
            copy_database(db.connection, previous, scrub.finish_in_copy)
            chroma_state.retire(db)
            staged.put(chroma_state.RETIRED, staged.get(chroma_state.RETIRED, {}) | db.get(chroma_state.RETIRED, {}))
            forgotten = listed(db.column("SELECT id FROM tombstones"))
            back = sum(
                staged.value(f"SELECT count(*) FROM {t} WHERE id IN {ANY}", forgotten) for t in ("facts", "messages")
            )
            with db.alone():
                staged.connection.backup(db.connection)
            db.empty_log(wait=2)  # the log may hold what a delayed scrub had yet to clear
        return Restored(previous, back)
    copy_database(staged.connection, incoming := automatic_backup(live.parent, "before-install"))
    damaged = automatic_backup(live.parent, "before-restore-damaged")
    for suffix in ("", "-wal", "-shm"):
        if (part := live.with_name(live.name + suffix)).exists():
            part.replace(damaged.with_name(damaged.name + suffix))
    incoming.replace(live)
    return Restored(damaged if damaged.exists() else None, 0)


@contextmanager
def _explained(what: str) -> Iterator[None]:
    try:
        yield
    except (sqlite3.DatabaseError, OSError) as error:
        raise StoreError(f"{what}: {error}.") from error
