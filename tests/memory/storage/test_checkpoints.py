"""No write overlaps a checkpoint, since older versions of SQLite can lose commits when one does."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from hitherto.memory.errors import BusyError
from hitherto.memory.storage import database
from hitherto.memory.storage.home import lock, open_database
from hitherto.memory.views import health


@pytest.fixture
def db(home):
    with closing(open_database(home)) as opened:
        yield opened


def test_every_commit_and_checkpoint_holds_the_lock_and_lets_it_go(db, home):
    held = {}
    db.connection.set_trace_callback(lambda sql: held.setdefault(sql.split()[0], db.connection.writing.is_locked))
    db.get("a")
    db.put("a", 1)
    db.run("WITH old AS (SELECT 'a') DELETE FROM meta WHERE key IN old")
    with db.write():
        db.put("b", 1)
    db.run("VACUUM")
    assert [held[word] for word in ("SELECT", "INSERT", "WITH", "COMMIT", "VACUUM")] == [False, True, True, True, True]
    with pytest.raises(ZeroDivisionError), db.write():
        db.put("b", 1 / 0)
    with lock(home, "write").acquire(0):
        assert db.get("b") == 1


def test_while_another_holds_the_lock_only_reads_go_on(db, home, monkeypatch):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.05)
    db.put("a", 1)
    with lock(home, "write"), ThreadPoolExecutor(1) as pool:
        assert not pool.submit(db.empty_log, 0).result()
        with pytest.raises(BusyError):
            pool.submit(db.put, "a", 2).result()
        assert pool.submit(db.get, "a").result() == 1
    assert db.empty_log(0) and not (home / "memory.db-wal").stat().st_size


def test_doctor_gives_the_version(db):
    assert f"SQLite {sqlite3.sqlite_version}" in health.database(db).finding
