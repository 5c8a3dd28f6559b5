"""Several processes and threads on one store, and their deaths."""

import random
import resource
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hitherto import Agent, BusyError, Memory
from hitherto.memory import in_background
from hitherto.memory.erasure import scrub
from hitherto.memory.views import health
from support.disk import on_disk
from support.fake_anthropic import Say, text_in
from support.writer import faults_after, kill_writers

PRELUDE = """
import os, signal, sys
from hitherto import Agent, HithertoError, Memory
def die(*args, **kwargs): os.kill(os.getpid(), signal.SIGKILL)
"""


def start(script, python=sys.executable, **options):
    return subprocess.Popen([python, "-c", PRELUDE + script], stdout=subprocess.PIPE, text=True, **options)


@pytest.fixture
def dies(warm):
    def run(script):
        with start(script, warm / "python") as process:
            assert process.wait() == -signal.SIGKILL

    return run


def test_processes_that_open_a_new_store_together_all_write(home, warm):
    script = (
        "m = Memory()\nfor i in range(10): m.save(f'{os.getpid()} {i}'); m.save(f'{os.getpid()}-{i}', key='shared')"
    )
    processes = [start(script, warm / "python") for _ in range(6)]
    assert [process.communicate() and process.returncode for process in processes] == [0] * 6
    with Memory(home) as memory:
        assert (len(memory.facts()), len(memory.history("shared"))) == (61, 60)


def test_threads_share_one_memory_and_each_finds_its_own_write(memory):
    def save_and_find(i):
        fact = memory.save(f"Locker LK{i:02} holds the oars")
        return memory.recall(f"LK{i:02}")[0].id == fact.id

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(save_and_find, range(40)))


def test_a_long_lived_process_finds_by_meaning_what_another_has_just_saved(memory, cli):
    memory.save("The car is due for a service")
    memory.recall("vehicle")
    saved = cli("save", "My kitten is called Miso").stdout.strip()
    assert memory.recall("pet cat")[0].id == saved


def test_a_second_turn_on_a_session_is_busy_until_its_holder_dies(memory):
    with start(
        "with Memory().session('main').turn(): print(flush=True); sys.stdin.read()", stdin=subprocess.PIPE
    ) as holder:
        holder.stdout.readline()
        with pytest.raises(BusyError, match="busy"):
            Agent(memory).run("Hello")
        assert Agent(memory, session="other").run("Hello").text
        holder.kill()
    assert Agent(memory).run("Hello").text


def test_killed_writers_lose_nothing_that_they_acknowledged(home):
    acknowledged = kill_writers(home, 10, random.Random(4))
    assert {verdict for verdict, _ in acknowledged} == {"kept", "erased"}
    assert faults_after(home, acknowledged) == []


def test_a_call_whose_process_died_is_closed_as_unknown_and_not_run_again(api, memory, dies):
    ran = []

    def pay() -> str:
        """Pay the bill."""
        return str(ran.append(1))

    api.script.append(Say(calls=[("pay", {})]))
    dies('def pay() -> str:\n    "Pay the bill."\n    die()\nAgent(Memory(), tools=[pay]).run("thanks")')
    assert Agent(memory, tools=[pay]).run("hi").text == "OK."
    assert "Outcome unknown" in text_in(api.requests[-1])
    assert ran == []


def test_a_compaction_that_was_killed_leaves_no_half(memory, dies):
    session = memory.session()
    for i in range(30):
        session.append({"role": "user", "content": f"We decided to order crate {i} of lemons from the market. " * 4})
    dies("from hitherto.memory.records import frames\nframes.add = die\nMemory().session().compact(budget=500)")
    assert memory.db.value("SELECT count(*) FROM digests") == 0
    assert session.compact(budget=500).folded


@pytest.mark.parametrize(
    ("moment", "erased"),
    [
        ("scrub.schedule", False),
        ("scrub.chroma_state.discard", True),
        ("Database.vacuum", True),
        ("Database.empty_log", True),
    ],
)
def test_an_erasure_that_was_killed_is_undone_or_finished_by_the_next_start(home, moment, erased, dies):
    dies(
        "from hitherto.memory.erasure import scrub\nfrom hitherto.memory.storage.database import Database\n"
        f"m = Memory(); fact = m.save('My locker code is zq7741xk'); {moment} = die; m.forget(fact.id)"
    )
    with Memory(home) as memory:
        assert (memory.facts() == [], on_disk(home, "zq7741xk") == []) == (erased, erased)
        assert not scrub.pending(memory.db)


def test_a_first_start_that_was_killed_in_mid_migration_is_made_again(home, dies):
    dies(
        "import sqlite_utils\nrun = sqlite_utils.Database.execute\n"
        "sqlite_utils.Database.execute = lambda db, sql, *a: die() if 'TABLE facts' in sql else run(db, sql, *a)\n"
        "Memory()"
    )
    with Memory(home) as memory:
        assert memory.save("It works").text == "It works"


def test_a_full_disk_gives_a_clear_error_and_a_sound_store(home):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (2_000_000, 2_000_000))

    script = "m = Memory()\ntry:\n    for i in range(999): print(m.save(f'{i} ' + 'word ' * 1900).id)\n"
    with start(script + "except HithertoError as error: print(error)", preexec_fn=small_disk) as process:
        *saved, error = process.stdout.read().splitlines()
    assert "the disk is full" in error
    with Memory(home) as memory:
        assert [fact.id for fact in memory.facts()] == saved != []
        assert health.database(memory.db).ok and health.keywords(memory.db).ok


def test_closing_waits_for_a_statement_that_another_thread_is_running(memory):
    reading, closed = threading.Event(), threading.Event()

    def slowly(cursor, row):
        reading.set()
        return closed.wait(0.2)

    def read():
        memory.db.connection.row_factory = slowly
        return memory.db.rows("SELECT 1 UNION SELECT 2")

    closed_meanwhile = in_background(read, "reader")
    assert reading.wait(10)
    memory.db.close()
    closed.set()
    assert closed_meanwhile.result(10) == [False, False]
