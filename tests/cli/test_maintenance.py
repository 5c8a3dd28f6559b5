"""Backup, restore, doctor, and stores of other releases."""

import json
import sqlite3
import threading
from contextlib import closing

import pytest
from sqlite_utils import Migrations

import hitherto.migrations as migrations
from hitherto import HithertoError, Memory
from hitherto.memory.storage import home as home_folder
from hitherto.memory.transfer.backup import backup, restore


def current(memory):
    return [fact.text for fact in memory.facts()]


def run_sql(path, sql):
    with closing(sqlite3.connect(path, isolation_level=None)) as connection:
        return connection.execute(sql).fetchall()


def spoil(path):
    with path.open("r+b") as file:
        file.seek(8192)
        file.write(b"\xff" * 40_000)


def findings(cli, code):
    return {check["name"]: check for check in json.loads(cli("doctor", "--json", code=code).stdout)}


@pytest.fixture
def saved(home, tmp_path):
    with Memory(home) as memory:
        memory.save("My kitten is called Miso")
        backup(memory.db, tmp_path / "saved.db")
    return tmp_path / "saved.db"


def test_a_backup_is_consistent_while_another_thread_writes(memory, tmp_path):
    stop = threading.Event()

    def write_pairs():
        while not stop.is_set():
            with memory.db.write():
                for role in ("user", "assistant"):
                    memory.session().append({"role": role, "content": "word " * 500})

    writer = threading.Thread(target=write_pairs)
    writer.start()
    try:
        for i in range(5):
            backup(memory.db, tmp_path / f"{i}.db")
    finally:
        stop.set()
        writer.join()
    counts = [run_sql(tmp_path / f"{i}.db", "SELECT count(*) FROM messages")[0][0] for i in range(5)]
    assert all(count % 2 == 0 for count in counts) and counts[0] < counts[-1]


def test_a_backup_overwrites_nothing(memory, saved):
    with pytest.raises(HithertoError, match="already exists"):
        backup(memory.db, saved)


def test_a_restore_reaches_open_stores_and_keeps_the_one_that_was_there(saved, memory, home, cli):
    memory.forget(memory.facts()[0].id)
    memory.save("The car is due for a service")
    assert memory.recall("vehicle")
    assert "1 facts or messages that you had forgotten" in cli("restore", saved).stderr
    assert current(memory) == ["My kitten is called Miso"]
    assert [hit.text for hit in memory.recall("pet cat")] == ["My kitten is called Miso"]
    [previous] = home_folder.automatic_backups(home)
    restore(home, previous)
    assert current(memory) == ["The car is due for a service"]


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (spoil, "not a sound"),
        (lambda path: path.write_bytes(path.read_bytes()[:50_000]), "not a sound"),
        (lambda path: path.write_text("Dear diary, " * 100), "not a database"),
        (lambda path: path.write_bytes(b""), "no store in it"),
        (lambda path: path.unlink(), "no file"),
        (lambda path: run_sql(path, "UPDATE _sqlite_migrations SET name = '9' || name"), "newer release"),
    ],
)
def test_a_bad_backup_replaces_nothing(saved, memory, home, damage, cause):
    memory.save("I row on Sundays")
    damage(saved)
    with pytest.raises(HithertoError, match=cause):
        restore(home, saved)
    assert len(current(memory)) == 2


@pytest.mark.parametrize(
    "damage", [spoil, lambda path: path.write_bytes(b"x" * 9000), lambda path: path.write_bytes(b"")]
)
def test_a_damaged_database_is_never_overwritten_and_can_be_restored(saved, home, cli, damage):
    damage(home / "memory.db")
    damaged = (home / "memory.db").read_bytes()
    assert "hitherto restore" in cli("save", "Something new", code=1).stderr
    assert "hitherto restore" in findings(cli, 1)["database"]["remedy"]
    assert (home / "memory.db").read_bytes() == damaged
    cli("restore", saved)
    assert "Miso" in cli("list").stdout
    assert damaged in [path.read_bytes() for path in home_folder.automatic_backups(home)]


def test_a_store_from_a_newer_release_is_refused_untouched(saved, home):
    run_sql(home / "memory.db", "UPDATE _sqlite_migrations SET name = '9' || name")
    before = (home / "memory.db").read_bytes()
    with pytest.raises(HithertoError, match="newer release"):
        Memory(home)
    assert (home / "memory.db").read_bytes() == before


def test_a_store_is_backed_up_before_a_migration(saved, home, monkeypatch):
    later = Migrations("hitherto")
    later._migrations = list(migrations.steps()._migrations)
    later(name="999_drop_facts")(lambda db: db.execute("DELETE FROM facts"))
    monkeypatch.setattr(migrations, "steps", lambda: later)
    monkeypatch.setattr(migrations, "NAMES", [step.name for step in later._migrations])
    with Memory(home) as memory:
        assert current(memory) == []
    [before] = home_folder.automatic_backups(home)
    assert run_sql(before, "SELECT text FROM facts") == [("My kitten is called Miso",)]


def test_the_home_folder_and_backups_are_private(home, tmp_path):
    home.mkdir(mode=0o755)
    with Memory(home) as memory:
        backup(memory.db, tmp_path / "copy.db")
    assert [path.stat().st_mode & 0o077 for path in (home, home / "memory.db", tmp_path / "copy.db")] == [0, 0, 0]


def test_doctor_finds_a_broken_keyword_index_and_its_remedy_works(saved, home, cli):
    assert all(check["ok"] for check in findings(cli, 0).values())
    run_sql(home / "memory.db", "DELETE FROM passages")
    assert "hitherto reindex" in findings(cli, 1)["keyword index"]["remedy"]
    cli("reindex")
    findings(cli, 0)


@pytest.mark.parametrize(
    ("variable", "value", "check"),
    [("HITHERTO_BUDGET", "lots", "settings"), ("HITHERTO_EMBEDDER", "/no/such/model", "embedding model")],
)
def test_doctor_names_a_bad_setting_or_a_missing_model(cli, monkeypatch, variable, value, check):
    monkeypatch.setenv(variable, value)
    assert "HITHERTO_" in findings(cli, 1)[check]["remedy"]
