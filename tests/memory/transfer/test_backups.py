"""The daily backups, their encrypted copies, and what an erasure does to both."""

import json
import os
import shutil

import pytest

from hitherto import HithertoError, Memory
from hitherto.memory.errors import StoreError
from hitherto.memory.storage import backups, encryption
from hitherto.memory.transfer.backup import restore
from support.disk import on_disk
from support.serving import serving


@pytest.fixture
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.setenv("HITHERTO_BACKUP_FOLDER", str(tmp_path / "disk" / "copies"))
    (tmp_path / "disk").mkdir()
    return tmp_path / "disk" / "copies"


def make_older(files, days):
    for file in files:
        os.utime(file, (then := file.stat().st_mtime - days * backups.DAY, then))


def decrypted(folder, home):
    """The bytes of each copy in a folder."""
    for copy in sorted(folder.glob("*.age")):
        encryption.decrypt(copy, plain := home.parent / "plain", (home / "backup.key").read_text().strip())
        yield plain.read_bytes()


def test_a_chat_or_a_server_makes_a_backup_when_there_is_none_or_it_is_a_day_old(cli, home):
    cli("save", "My cat is called Miso")
    assert "none yet" in cli("doctor").stdout
    cli("chat")
    cli("chat")
    [first] = backups.daily(home)
    make_older([first], 2)
    assert "made 2 days ago" in cli("doctor").stdout
    with Memory(home) as memory, serving(memory):
        pass
    assert len(backups.daily(home)) == 2 and on_disk(home / "backups", "Miso")


def test_a_few_daily_and_weekly_ones_are_kept_within_the_size(memory, home, monkeypatch):
    (home / "backups").mkdir()
    (own := home / "backups" / "daily-mine.db").write_text("the user's")
    for days in range(45, 0, -1):
        make_older([memory.backups.make()], days)
    days = [round(backups.age(file) / backups.DAY) for file in backups.daily(home)]
    assert days[:3] == [1, 2, 3] and len(days) <= 7 and 21 <= days[-1] <= 30
    monkeypatch.setattr(backups, "MOST_BYTES", 1)
    newest = memory.backups.make()
    assert backups.daily(home) == [newest] and own.exists()


def test_a_copy_is_encrypted_and_restores_on_a_new_machine_with_its_key(elsewhere, cli, home, tmp_path):
    cli("save", "I flew a zeppelin")
    assert "Keep a copy of that key" in cli("backup").stderr
    [copy] = elsewhere.iterdir()
    assert on_disk(elsewhere, "zeppelin") == [] and (home / "backup.key").stat().st_mode & 0o077 == 0
    key = (home / "backup.key").read_text().strip()
    shutil.rmtree(home)
    assert "HITHERTO_BACKUP_KEY" in cli("restore", copy, code=1).stderr
    for wrong in (encryption.new_key(), "a passphrase"):
        with pytest.raises(HithertoError, match="the key is another"):
            restore(home, copy, wrong)
    (cut := tmp_path / "cut.age").write_bytes(copy.read_bytes()[:-100])
    with pytest.raises(HithertoError, match="damaged"):
        restore(home, cut, key)
    (home / "backup.key").write_text(key)
    cli("restore", copy)
    with Memory(home) as memory:
        memory.forget(matching="zeppelin")
    assert [b"zeppelin" in plain for plain in decrypted(elsewhere, home)] == [False]


def test_the_key_can_be_a_passphrase(elsewhere, home, tmp_path, monkeypatch):
    monkeypatch.setenv("HITHERTO_BACKUP_KEY", "red apple tree")
    with Memory(home) as memory:
        memory.save("I flew a zeppelin")
        memory.backups.make()
    restore(tmp_path / "new", next(elsewhere.iterdir()), "red apple tree")
    assert on_disk(tmp_path / "new", "zeppelin") and not (home / "backup.key").exists()


def test_an_erasure_replaces_this_stores_backups_and_no_others(elsewhere, home):
    with Memory(home) as memory, Memory(home, space="work") as work:
        for store in (memory, work):
            store.save("I flew a zeppelin")
            store.save("My cat is called Miso")
            store.backups.make()
        preview = memory.forget(matching="zeppelin", dry_run=True)
        assert preview.backups and preview.backup_folders == [str(elsewhere)]
        assert not memory.forget(matching="zeppelin").unreached
    [clean] = backups.daily(home)
    assert on_disk(clean.parent, "zeppelin") == [] and on_disk(clean.parent, "Miso")
    found = [(b"zeppelin" in plain, b"Miso" in plain) for plain in decrypted(elsewhere, home)]
    assert found == [(False, True), (True, True)]


def test_the_old_backups_stay_until_a_clean_one_is_made(memory, home, monkeypatch):
    memory.save("I flew a zeppelin")
    old = memory.backups.make()
    with monkeypatch.context() as patched:
        patched.setattr(backups, "fault_in", lambda path: "a bad sector")
        assert memory.forget(matching="zeppelin").pending
        with pytest.raises(StoreError, match="bad sector"):
            memory.backups.make()
    assert on_disk(home, "zeppelin") == [old.name] and backups.daily(home) == [old]
    Memory(home).close()
    assert on_disk(home, "zeppelin") == [] and len(backups.daily(home)) == 1


@pytest.mark.parametrize("leaves_a_mount_point", [False, True])
def test_a_folder_that_is_away_is_named_and_cleaned_when_it_returns(elsewhere, home, leaves_a_mount_point):
    with Memory(home) as memory:
        memory.save("I flew a zeppelin")
        memory.backups.make()
        away = elsewhere.rename(elsewhere.with_name("away"))
        if leaves_a_mount_point:
            elsewhere.mkdir()
        assert memory.forget(matching="zeppelin").unreached == [str(elsewhere)]
        assert elsewhere.exists() == leaves_a_mount_point
        assert any(str(elsewhere) in check.finding and not check.ok for check in memory.health.at_a_glance())
    shutil.rmtree(elsewhere, ignore_errors=True)
    away.rename(elsewhere)
    with Memory(home) as memory:
        assert all(check.ok for check in memory.health.at_a_glance())
    assert [b"zeppelin" in plain for plain in decrypted(elsewhere, home)] == [False]


def test_a_lost_disk_can_be_given_up(elsewhere, cli, monkeypatch):
    cli("save", "I flew a zeppelin")
    cli("backup")
    shutil.rmtree(elsewhere)
    assert "cannot be reached" in cli("backup", code=1).stderr
    monkeypatch.delenv("HITHERTO_BACKUP_FOLDER")
    assert str(elsewhere) in cli("forget", "--matching", "zeppelin", "--yes").stderr.rpartition("Erased")[2]
    assert str(elsewhere) in cli("backup", "--give-up").stderr
    assert all(check["ok"] for check in json.loads(cli("doctor", "--json").stdout))
