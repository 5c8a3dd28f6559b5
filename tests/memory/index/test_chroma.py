"""The vector index, embedded and on a real server: whatever happens to it, results stay whole."""

import ctypes
import os
import platform
import shutil
import signal
import subprocess
import sys
import time
from functools import partial
from unittest.mock import Mock

import chromadb
import numpy as np
import pytest

from hitherto import Agent, HithertoError, Memory
from hitherto.memory.cache import read_cache
from hitherto.memory.index import chroma, chroma_server, chroma_state, empty_graph, vectors
from hitherto.memory.index.chroma import client_settings
from hitherto.memory.views import health
from support.chroma_server import Server
from support.disk import on_disk
from support.fake_anthropic import LoopbackServer

CAT = "My kitten is called Miso"


def settle(memory):
    memory.semantic.catch_up()
    deadline = time.monotonic() + 120
    while memory.semantic.chroma.behind():
        assert time.monotonic() < deadline, "the index never caught up"
        if not memory.semantic.chroma.sync():
            time.sleep(0.05)


def served_by_chroma(memory):
    """Whether Chroma itself holds every vector, and finds a sample of them. Its graph may lose the odd one out."""
    seqs, matrix = vectors.after(memory.db, 0, 10_000)
    answers = [memory.semantic.chroma.search(vector, 20) for vector in matrix[:: max(len(seqs) // 20, 1)]]
    if any(watermark != seqs[-1] for _, watermark in answers):
        return False
    return sum(max(found.values()) < 0.99 for found, _ in answers) <= len(answers) // 20


@pytest.fixture(scope="module")
def indexed(tmp_path_factory):
    """A store large enough for Chroma to have flushed its graph to files."""
    with Memory(tmp_path_factory.mktemp("indexed")) as memory:
        memory.save(CAT)
        with memory.db.write():
            for i in range(1100):
                memory.session().append({"role": "user", "content": f"{('Bus', 'Train', 'Ferry', 'Tram')[i % 4]} {i}"})
        settle(memory)
        return memory.path


def cut(path):
    os.truncate(path, path.stat().st_size // 2)


def scramble(path):
    path.write_bytes(np.random.default_rng(0).bytes(path.stat().st_size))


@pytest.mark.parametrize(
    ("pattern", "damage"),
    [
        ("chroma/*/header.bin", cut),
        ("chroma/*/data_level0.bin", scramble),
        ("chroma/*/data_level0.bin", cut),
        ("chroma/*-*", shutil.rmtree),
        ("chroma/chroma.sqlite3", scramble),
        ("chroma", shutil.rmtree),
    ],
)
def test_a_damaged_folder_is_reported_changes_no_result_and_is_rebuilt(indexed, home, pattern, damage):
    shutil.copytree(indexed, home)
    with Memory(home) as memory:
        assert memory.recall("pet cat")[0].text == CAT
        assert served_by_chroma(memory)
    [target] = home.glob(pattern)
    damage(target)
    with Memory(home) as memory:
        assert "reindex" in health.vector_index(memory.db, memory.semantic).remedy
        assert memory.recall("pet cat")[0].text == CAT
        assert len(memory.recall("public transport", limit=50)) == 50
        settle(memory)
        assert served_by_chroma(memory) and health.vector_index(memory.db, memory.semantic).ok


def test_a_write_that_was_killed_is_never_opened(indexed, home, warm):
    shutil.copytree(indexed, home)
    script = "import os, chromadb, hitherto\nwrite = chromadb.Collection.upsert\n"
    script += "chromadb.Collection.upsert = lambda *a, **k: write(*a, **k) or os.kill(os.getpid(), 9)\n"
    script += "m = hitherto.Memory(); m.save('A puppy'); m.recall('dog'); m.semantic.chroma.sync()"
    assert subprocess.run([warm / "python", "-c", script]).returncode == -signal.SIGKILL
    with Memory(home) as memory:
        epoch = memory.db.get(chroma_state.STATE)["epoch"]
        assert memory.recall("young dog")[0].text == "A puppy"
        settle(memory)
        assert served_by_chroma(memory) and memory.db.get(chroma_state.STATE)["epoch"] != epoch


def test_a_batch_that_runs_out_of_time_is_sealed_where_it_stopped(indexed, home, monkeypatch):
    shutil.copytree(indexed, home)
    monkeypatch.setattr(chroma, "_BATCH_SECONDS", 0)
    with Memory(home) as memory:
        memory.semantic.chroma.discard()
        memory.semantic.chroma.sync()
        first = memory.db.get(chroma_state.STATE)
        assert first["watermark"] == 100 and first["seal"]
    with Memory(home) as memory:
        settle(memory)
        assert served_by_chroma(memory) and memory.db.get(chroma_state.STATE)["epoch"] == first["epoch"]


def test_a_sound_index_is_not_rebuilt_by_restarts_or_other_writers(indexed, home, warm):
    shutil.copytree(indexed, home)
    script = (
        "import hitherto, os\nm = hitherto.Memory(); m.save(str(os.getpid())); m.recall('x'); m.semantic.chroma.sync()"
    )
    with Memory(home) as memory:
        epoch = memory.db.get(chroma_state.STATE)["epoch"]
        for i in range(2):
            memory.save(f"Barge {i}")
            settle(memory)
            subprocess.run([warm / "python", "-c", script], check=True)
            assert served_by_chroma(memory)
        assert memory.db.get(chroma_state.STATE)["epoch"] == epoch


def test_an_erased_vector_stays_gone_while_other_holders_have_the_index_open(indexed, home, cli):
    shutil.copytree(indexed, home)
    with Memory(home) as one, Memory(home) as other:
        assert served_by_chroma(one) and served_by_chroma(other)
        vector = one.db.value("SELECT vector FROM vectors ORDER BY passage")[:64]
        cli("forget", one.facts()[0].id, "--yes")
        settle(one)
        assert served_by_chroma(one) and served_by_chroma(other)
    assert on_disk(home, vector) == on_disk(home, "kitten") == []


def test_a_chat_feeds_chroma_unasked_and_gives_it_no_text(memory, home):
    Agent(memory).run(CAT)
    deadline = time.monotonic() + 120
    while vectors.pending(memory.db) or memory.semantic.chroma.behind():
        assert time.monotonic() < deadline
        time.sleep(0.05)
    assert served_by_chroma(memory)
    assert on_disk(home / "chroma", "kitten") == []


@pytest.fixture
def server(tmp_path, monkeypatch, home):
    started = Server(tmp_path / "server")
    monkeypatch.setenv("HITHERTO_CHROMA_URL", started.url)
    monkeypatch.setattr(chroma_server, "RETRY_SECONDS", 0.1)
    yield started
    started.kill()


def test_recall_carries_on_while_the_server_is_down_and_the_index_catches_up(server, home):
    with Memory(home) as memory:
        memory.save(CAT)
        settle(memory)
        assert served_by_chroma(memory) and not (home / "chroma").exists()
        server.kill()
        memory.save("The car is due for a service")
        assert [memory.recall(query)[0].text[:7] for query in ("pet cat", "vehicle")] == ["My kitt", "The car"]
        assert "does not answer" in health.vector_index(memory.db, memory.semantic).finding
        server.start()
        settle(memory)
        assert served_by_chroma(memory) and server.counts() == [2]


def test_a_server_that_hangs_or_comes_back_empty_changes_no_result(server, home, monkeypatch):
    with Memory(home) as memory:
        memory.save(CAT)
        settle(memory)
        server.process.send_signal(signal.SIGSTOP)
        assert memory.recall("pet cat")[0].text == CAT
        server.kill()
        shutil.rmtree(server.folder)
        server.start()
        assert memory.recall("pet cat")[0].text == CAT
        settle(memory)
        assert served_by_chroma(memory) and server.counts() == [1]


def test_stores_share_a_server_in_their_tenant_and_an_erasure_replaces_only_its_own(server, tmp_path, monkeypatch):
    settings = client_settings()
    settings.chroma_api_impl = "chromadb.api.fastapi.FastAPI"
    settings.chroma_server_host, settings.chroma_server_http_port = "127.0.0.1", server.port
    admin = chromadb.AdminClient(settings)
    admin.create_tenant("family")
    admin.create_database("memories", "family")
    monkeypatch.setenv("HITHERTO_CHROMA_TENANT", "family")
    monkeypatch.setenv("HITHERTO_CHROMA_DATABASE", "memories")
    place = {"tenant": "family", "database": "memories"}
    with Memory(tmp_path / "ana") as ana, Memory(tmp_path / "bo") as bo:
        cat, _ = ana.save(CAT), ana.save("I row on Sundays")
        for text in ("I keep bees", "I bake bread", "I ride a bike"):
            bo.save(text)
        settle(ana), settle(bo)
        assert (server.counts(**place), server.counts()) == ([2, 3], [])
        assert CAT not in [hit.text for hit in bo.recall("pet cat")]
        server.kill()
        ana.forget(cat.id)
        assert "old vectors are still on" in health.erasure(ana.db).finding
        server.start()
        settle(ana)
        assert server.counts(**place) == [1, 3] and health.erasure(ana.db).ok


def test_the_token_goes_to_the_server_and_into_no_file_or_message(home, monkeypatch):
    class Refusing(LoopbackServer):
        def get(self, handler):
            self.headers = handler.headers
            self.send(handler, 403, b'{"error": "Forbidden", "message": "ck-secret is not known"}')

    with Refusing() as refusing:
        refusing._server.RequestHandlerClass.do_GET = lambda handler: refusing.get(handler)
        monkeypatch.setenv("HITHERTO_CHROMA_URL", refusing.url)
        monkeypatch.setenv("HITHERTO_CHROMA_TOKEN", "ck-secret")
        with Memory(home) as memory:
            check = health.vector_index(memory.db, memory.semantic)
    assert (refusing.headers["X-Chroma-Token"], check.ok) == ("ck-secret", False)
    assert "ck-secret" not in check.finding and on_disk(home, "ck-secret") == []


def test_an_address_without_a_scheme_is_refused(home, monkeypatch):
    monkeypatch.setenv("HITHERTO_CHROMA_URL", "127.0.0.1:9")
    with pytest.raises(HithertoError, match="http://"):
        Memory(home)


def test_a_graph_that_loses_its_own_vectors_is_rebuilt_without_an_alarm(memory, monkeypatch):
    memory.save(CAT)
    settle(memory)
    epoch = memory.db.get(chroma_state.STATE)["epoch"]
    with monkeypatch.context() as patch:
        patch.setattr(chroma, "finds_its_own", lambda *_: False)
        assert memory.semantic.chroma.fault() is None
    settle(memory)
    assert memory.db.get(chroma_state.STATE)["epoch"] != epoch and served_by_chroma(memory)


def unused_bytes(home):
    """What a graph's file holds beyond its first vector, until more are saved."""
    [file] = home.glob("chroma/*/data_level0.bin")
    return file.read_bytes()[2000:]


@pytest.fixture
def dirty_ram():
    """Has the C library fill all that it hands out, as if with what was there before."""
    if platform.libc_ver()[0] != "glibc":
        pytest.skip("only glibc can")
    perturb = partial(ctypes.CDLL(None).mallopt, -6)
    perturb(0x55)
    yield
    perturb(0)


def test_chroma_never_writes_what_was_in_ram_even_for_a_moment(memory, home, dirty_ram, monkeypatch):
    seen, seal = [], chroma.EmbeddedChroma._seal
    monkeypatch.setattr(chroma.EmbeddedChroma, "_seal", lambda *given: (seen.append(unused_bytes(home)), seal(*given)))
    memory.save(CAT)
    for disturb in (memory.semantic.chroma.close, memory.semantic.chroma.discard, lambda: None):
        settle(memory)
        assert served_by_chroma(memory)
        disturb()
    assert len(seen) >= 3 and all(held and not any(held) for held in seen)


def test_a_graph_that_chroma_would_make_anew_at_each_opening_is_replaced(memory, home, dirty_ram, monkeypatch):
    def unsaved(folder, _):
        with chromadb.PersistentClient(folder, client_settings()) as client:
            client.create_collection(chroma.COLLECTION, configuration=chroma.INDEX, embedding_function=None)

    memory.save(CAT)
    with monkeypatch.context() as patch:
        patch.setattr(empty_graph, "copy_to", unsaved)
        settle(memory)
    assert any(unused_bytes(home))
    assert [hit.text for hit in memory.recall("pet")] == [CAT]
    settle(memory)
    assert served_by_chroma(memory) and not any(unused_bytes(home))


def test_stores_that_begin_from_the_same_graph_share_nothing(memory, tmp_path):
    with Memory(tmp_path / "other") as other:
        memory.save(CAT)
        other.save("The boiler was serviced in May")
        other.save("The lease ends in June")
        for each in (memory, other):
            settle(each)
        found = [each.semantic.chroma.search(each.semantic.query([CAT]), 10)[0] for each in (memory, other)]
    assert found[0].keys() == {1} and found[0][1] > 0.9
    assert found[1].keys() == {1, 2} and max(found[1].values()) < 0.5


@pytest.mark.parametrize("harm", [cut, lambda path: path.write_bytes(path.read_bytes().replace(b"pickle", b"pickly"))])
def test_a_damaged_copy_of_the_empty_graph_is_made_again(memory, tmp_path, monkeypatch, harm):
    empty_graph.copy_to(tmp_path / "first", 384)
    harm(copy := shutil.copy(empty_graph.cached_path(384), tmp_path / "copy"))
    monkeypatch.setattr(empty_graph, "cached_path", lambda _: copy)
    memory.save(CAT)
    settle(memory)
    assert served_by_chroma(memory) and read_cache(copy)


def test_an_index_that_cannot_be_built_is_reported_once_and_not_tried_without_end(memory, monkeypatch, caplog):
    memory.save(CAT)
    with monkeypatch.context() as patch:
        patch.setattr(empty_graph, "copy_to", failing := Mock(side_effect=OSError("no room")))
        for _ in range(4):
            assert [hit.text for hit in memory.recall("pet")] == [CAT]
        assert failing.call_count == 2 and caplog.text.count("no room") == 1
        assert "no room" in health.vector_index(memory.db, memory.semantic).finding
    list(memory.semantic.reindex())
    settle(memory)
    assert served_by_chroma(memory) and health.vector_index(memory.db, memory.semantic).ok


@pytest.mark.parametrize("url", ["", "http://127.0.0.1:9"])
def test_doctor_names_an_env_file_that_stops_chroma_from_loading(memory, home, tmp_path, monkeypatch, url):
    monkeypatch.setenv("HITHERTO_CHROMA_URL", url)
    memory.save(CAT)
    memory.semantic.catch_up()
    (tmp_path / ".env").write_text("# 设置\nA=1\n", "utf-16")
    doctor = [sys.executable, "-m", "hitherto", "--home", home, "doctor"]
    done = subprocess.run(doctor, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode and "the working folder's .env" in " ".join(done.stdout.split())
