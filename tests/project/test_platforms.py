"""What differs on other systems and networks: old dates, syncing, names in other scripts, and a hub that hangs."""

import threading
from datetime import UTC, datetime

import pytest

from hitherto import InputError
from hitherto.memory import times, tokens
from hitherto.memory.errors import EmbedderError
from hitherto.memory.network import hub, vocabulary
from hitherto.memory.storage import spaces
from hitherto.settings import load
from support.fake_anthropic import LoopbackServer


class OnWindows(datetime):
    def astimezone(self, tz=None):
        if self.year < 1970 and not (tz and self.tzinfo):
            raise OSError(22, "Invalid argument")
        return super().astimezone(tz)


def test_a_date_before_1970_has_a_zone_on_windows_too():
    assert times.in_local_zone(OnWindows(1965, 3, 1)).replace(tzinfo=None) == datetime(1965, 3, 1)
    assert times.in_local_zone(OnWindows(1965, 3, 1, tzinfo=UTC)) == datetime(1965, 3, 1, tzinfo=UTC)
    assert times.stamp(OnWindows(1965, 3, 15)).startswith("1965-03-1")


def test_a_sync_reaches_the_disk_on_macos(memory):
    assert memory.db.value("PRAGMA fullfsync") == 1


def test_a_space_can_be_named_in_any_script():
    names = ["हिंदी", "ที่ทำงาน", "வேலை", "خانه\u200cام", "工作"]
    assert all(map(spaces.checked_name, names)) and spaces.checked_name("हिंदी") == "हिंदी"
    for name in ("a/b", "..", "\u0301", "a b"):
        with pytest.raises(InputError):
            spaces.checked_name(name)


def test_a_hub_that_hangs_is_waited_for_only_once(monkeypatch, tmp_path):
    waits, join = [], threading.Thread.join
    monkeypatch.setattr(hub, "hang_mark", lambda: tmp_path / "mark")
    monkeypatch.setattr(hub, "is_cached", lambda *_: False)
    monkeypatch.setattr(vocabulary, "copy_path", lambda: tmp_path / "no copy")
    monkeypatch.setattr(vocabulary, "_fetch", lambda fetched: None)
    monkeypatch.setattr(threading.Thread, "join", lambda self, timeout: (waits.append(timeout), join(self)))
    assert [tokens._counter.__wrapped__() for _ in range(2)] == [tokens._guess] * 2
    assert waits == [vocabulary.DOWNLOAD_SECONDS, 0]


def test_the_vocabulary_is_copied_once_and_again_if_the_copy_is_damaged(monkeypatch, tmp_path):
    monkeypatch.setattr(vocabulary, "copy_path", lambda: tmp_path / "tokens.txt")
    fetched, whole = vocabulary.ranks(), (tmp_path / "tokens.txt").read_bytes()
    assert fetched[b" the"] == 262
    for damaged in (whole[:1000], b"\xff" + whole, whole[:-2], b"22" + whole[2:]):
        (tmp_path / "tokens.txt").write_bytes(damaged)
        assert vocabulary.ranks() == fetched and (tmp_path / "tokens.txt").read_bytes() == whole
    monkeypatch.setattr(vocabulary, "_fetch", lambda fetched: None)
    assert vocabulary.ranks() == fetched


def test_a_mirror_in_the_env_file_is_used_for_all_of_a_download(home, monkeypatch):
    from huggingface_hub import constants

    asked = []
    monkeypatch.setenv("HF_ENDPOINT", "")
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_XET", False)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    with LoopbackServer() as mirror:
        mirror._server.RequestHandlerClass.do_HEAD = lambda self: (asked.append(self.path), mirror.send(self, 404, b""))
        home.mkdir()
        (home / ".env").write_text(f"HF_ENDPOINT={mirror.url}\n")
        load()
        with pytest.raises(EmbedderError):
            hub.model_folder("some/model")
    assert asked[0].startswith("/some/model/") and constants.HF_HUB_DISABLE_XET
