"""The SQLite file: a connection for each thread, transactions that several processes can share, and clear errors.

SQLite up to 3.51.2 can lose commits when a checkpoint races a write (its "WAL-reset bug"). A checkpoint runs inside a
commit, after SQLite's own write lock is let go, or in `empty_log`. So both hold a lock of ours until they return.
"""

import json
import logging
import re
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from hitherto.memory.errors import BusyError, HithertoError, InputError, StoreError

BUSY_SECONDS = 60
WAITING = "Waiting for an erasure, which is writing the store anew. Nothing is lost, and this goes on when it is done."
_MOST_IDLE = 4  # connections
_STATEMENTS = 400  # that a connection keeps prepared. One turn uses more than the default 128
_QUIET_SECONDS = 1  # of waiting, before it is explained
_PRAGMAS: tuple[str, ...] = ("foreign_keys = ON", "secure_delete = ON", "synchronous = FULL", "temp_store = MEMORY")
_PRAGMAS += ("fullfsync = ON",)  # without it, a sync on macOS ends in the drive's own cache
_ONLY_READS = re.compile(
    r"\s*(SELECT|BEGIN$|COMMIT|PRAGMA (?!wal_checkpoint)|WITH\b(?!.*\b(INSERT|UPDATE|DELETE|REPLACE)\b))", re.DOTALL
)
logger = logging.getLogger(__name__)


class _Connection(sqlite3.Connection):
    """A connection with its own handle on the store's write lock."""

    writing: FileLock
    in_use: "threading.RLock"  # closing a connection while another thread runs a statement on it crashes the process

    def rows(self, sql: str, parameters: tuple[object, ...] = ()) -> list[sqlite3.Row]:
        with self.in_use:
            return self.execute(sql, parameters).fetchall()

    def rollback(self) -> None:
        with self.in_use:
            super().rollback()

    def close(self) -> None:
        with self.in_use:
            super().close()


@dataclass(eq=False)
class _Lease:
    """One thread's hold on a connection. It is freed when the thread ends, which returns the connection."""

    connection: _Connection


class Database:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._local = threading.local()
        self._connections: weakref.WeakSet[_Connection] = weakref.WeakSet()
        self._idle: list[_Connection] = []
        self._closed = False

    @property
    def connection(self) -> _Connection:
        return self._lease().connection

    def rows(self, sql: str, *parameters: object) -> list[sqlite3.Row]:
        try:
            if _ONLY_READS.match(sql):
                return self._lease().connection.rows(sql, parameters)
            with self.alone():
                return self.connection.rows(sql, parameters)
        except sqlite3.DatabaseError as error:
            raise explained(error, self.path) from error

    def each(self, sql: str, *parameters: object) -> Iterator[sqlite3.Row]:
        """Like `rows`, without holding them all."""
        try:
            lease = self._lease()  # held to the end, in case another thread reads on
            with (in_use := lease.connection.in_use):
                cursor = lease.connection.execute(sql, parameters)
            while True:
                with in_use:
                    row = cursor.fetchone()
                if row is None:
                    return
                yield row
        except sqlite3.DatabaseError as error:
            raise explained(error, self.path) from error

    def row(self, sql: str, *parameters: object) -> sqlite3.Row | None:
        return next(iter(self.rows(sql, *parameters)), None)

    def value(self, sql: str, *parameters: object) -> Any:
        row = self.row(sql, *parameters)
        return row[0] if row else None

    def column(self, sql: str, *parameters: object) -> list[Any]:
        return [row[0] for row in self.rows(sql, *parameters)]

    def run(self, sql: str, *parameters: object) -> None:
        self.rows(sql, *parameters)

    def insert(self, table: str, /, **columns: object) -> int:
        marks = ", ".join("?" * len(columns))
        sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({marks}) RETURNING rowid"
        return int(self.value(sql, *columns.values()))

    def get(self, key: str, default: Any = None) -> Any:
        """A JSON value from the `meta` table."""
        stored = self.value("SELECT value FROM meta WHERE key = ?", key)
        return default if stored is None else json.loads(stored)

    @property
    def generation(self) -> str | None:
        """It changes with every erasure and restore, after which whatever was read before may be gone."""
        token: str | None = self.get("generation")
        return token

    def put(self, key: str, value: object) -> None:
        self.run("INSERT OR REPLACE INTO meta VALUES (?, ?)", key, json.dumps(value))

    @contextmanager
    def alone(self, wait: float | None = None) -> Iterator[None]:
        """Keep every other write and checkpoint out, until the end of the transaction if one is open."""
        connection = self.connection
        try:
            if not connection.writing.is_locked:
                try:
                    self._acquire(connection.writing, wait)
                except Timeout:
                    raise _busy(self.path) from None
                except OSError as error:
                    raise StoreError(f"Cannot write to {self.path.parent}: {error.strerror}.") from error
            yield
        finally:
            if self._closed or not connection.in_transaction:
                connection.writing.release()

    @contextmanager
    def write(self, *, rehearse: bool = False) -> Iterator[None]:
        """A write transaction.

        It takes the lock at once, since a deferred one fails if another process writes first.
        """
        yield from self._transaction("BEGIN IMMEDIATE", "ROLLBACK" if rehearse else "COMMIT")

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """A savepoint: bad input rolls back this part, and the rest of the transaction goes on."""
        self.run("SAVEPOINT attempt")
        try:
            yield
        except InputError:
            self.run("ROLLBACK TO attempt")
            raise
        finally:
            if self.connection.in_transaction:
                self.run("RELEASE attempt")

    @contextmanager
    def read(self) -> Iterator[None]:
        """One snapshot for several queries."""
        yield from self._transaction("BEGIN", "COMMIT")

    def vacuum(self, first: str) -> None:
        """Run a statement, and write the whole file anew. Other writers wait for as long as that takes."""
        self.run("PRAGMA temp_store = FILE")  # a store may be larger than memory
        try:
            with self.alone(), self._vacuuming():
                self.connection.rows(first)
                self.connection.rows("VACUUM")
        except sqlite3.DatabaseError as error:
            raise explained(error, self.path) from error
        finally:
            self.run("PRAGMA temp_store = MEMORY")

    def is_vacuuming(self) -> bool:
        with suppress(Timeout), self._vacuuming().acquire(timeout=0):
            return False
        return True

    def empty_log(self, wait: float) -> bool:
        """Move the write-ahead log into the file and cut it to nothing. An open reader prevents that, silently."""
        self.run(f"PRAGMA busy_timeout = {int(wait * 1000)}")
        try:
            with self.alone(wait):
                return not self.value("PRAGMA wal_checkpoint(TRUNCATE)")
        except BusyError:
            return False
        finally:
            self.run(f"PRAGMA busy_timeout = {BUSY_SECONDS * 1000}")

    def close(self) -> None:
        self._closed = True
        for connection in list(self._connections):
            connection.close()
            connection.writing.release()

    def _lease(self) -> _Lease:
        if self._closed:
            raise StoreError("This Memory is closed. Open a new one.")
        if not hasattr(self._local, "lease"):
            try:
                connection = self._idle.pop()
            except IndexError:
                connection = self._connect()
            self._local.lease = _Lease(connection)
            self._return_with(self._local.lease)
        lease: _Lease = self._local.lease
        return lease

    def _return_with(self, lease: _Lease) -> None:
        weakref.finalize(lease, _take_back, lease.connection, self._idle).atexit = False

    def _acquire(self, writing: FileLock, wait: float | None) -> None:
        deadline, told = time.monotonic() + (BUSY_SECONDS if wait is None else wait), False
        while True:
            try:
                writing.acquire(min(max(deadline - time.monotonic(), 0), _QUIET_SECONDS), poll_interval=0.005)
                return
            except Timeout:
                if wait is None and self.is_vacuuming():
                    if not told:
                        logger.warning(WAITING)
                    deadline, told = time.monotonic() + BUSY_SECONDS, True
                elif time.monotonic() >= deadline:
                    raise

    def _vacuuming(self) -> FileLock:
        return FileLock(self.path.parent / "locks" / "vacuum.lock")

    def _connect(self) -> _Connection:
        made = sqlite3.connect(
            self.path,
            BUSY_SECONDS,
            isolation_level=None,
            check_same_thread=False,
            factory=_Connection,
            cached_statements=_STATEMENTS,
        )
        made.writing = FileLock(self.path.parent / "locks" / "write.lock", thread_local=False)
        made.in_use = threading.RLock()
        made.row_factory = sqlite3.Row
        for pragma in _PRAGMAS:
            made.execute(f"PRAGMA {pragma}")
        self._connections.add(made)
        return made

    def _transaction(self, begin: str, end: str) -> Iterator[None]:
        if self.connection.in_transaction:
            yield
            return
        try:
            self.run(begin)
            yield
            self.run(end)
        finally:
            if not self._closed:
                self.connection.rollback()
                self.connection.writing.release()


class InMemory(Database):
    """A database that touches no file. It has one connection, for one turn at a time."""

    def __init__(self) -> None:
        super().__init__(Path(":memory:"))
        self._only = super()._connect()

    @contextmanager
    def alone(self, wait: float | None = None) -> Iterator[None]:
        yield

    def _connect(self) -> _Connection:
        return self._only

    def _return_with(self, lease: _Lease) -> None:
        """Do nothing: an in-memory database must keep its one connection open."""


def _take_back(connection: _Connection, idle: list[_Connection]) -> None:
    """Keep the connection of a thread that has ended for the next one, or close it if enough are waiting."""
    with suppress(sqlite3.ProgrammingError):  # the store was closed first
        connection.rollback()
        connection.writing.release()
        if len(idle) < _MOST_IDLE:
            idle.append(connection)
        else:
            connection.close()


ANY = "(SELECT value FROM json_each(?))"  # for `x IN {ANY}`, with `listed(values)` as the parameter


def listed(values: Iterable[object]) -> str:
    return json.dumps(list(values))


def explained(error: sqlite3.DatabaseError, path: Path) -> HithertoError:
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_FULL | sqlite3.SQLITE_IOERR:
            return StoreError(
                f"Cannot write to {path}: the disk is full or failing ({error}). "
                "What was stored before is safe. Free some space and try again."
            )
        case sqlite3.SQLITE_CORRUPT | sqlite3.SQLITE_NOTADB:
            return damaged(path, str(error))
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED:
            return _busy(path)
    return StoreError(f"Cannot use {path}: {error}.")


def _busy(path: Path) -> BusyError:
    return BusyError(f"The store is busy: another program has held {path} for too long. Try again.")


def damaged(path: Path, cause: str) -> StoreError:
    return StoreError(f"{path} is damaged ({cause}) and was left as it is. Run `hitherto restore PATH` with a backup.")
