"""What keeps a large store quick changes no result, and keeps nothing that was erased."""

import json
import logging
import random
import re
import threading
import time
from collections import defaultdict
from datetime import datetime, timedelta
from itertools import combinations

import numpy as np
import pytest

from hitherto import Agent, Memory, Notice
from hitherto.memory.erasure import bloom_filters, scrub, text_search
from hitherto.memory.erasure.quotes import Quotes, letters
from hitherto.memory.importers.storing.tally import Tally
from hitherto.memory.index import binary_vectors, chroma, keywords, semantic, snapshots, vectors
from hitherto.memory.messages import Copy
from hitherto.memory.records import log
from hitherto.memory.storage import database
from support import sample_store
from support.disk import on_disk
from support.fake_anthropic import text_in

LINES = [text for turn in sample_store.TURNS for text in (turn.said, turn.answer)]


def chatter(memory, count, session="chat"):
    with memory.db.write():
        for i in range(count):
            said = {"role": ("user", "assistant")[i % 2], "content": LINES[i % len(LINES)]}
            memory.session(session).append(said, at=datetime(2026, 1, 1) + timedelta(minutes=i * i))


def catalog_of(memory):
    with keywords.current(memory.db) as index:
        return index.catalog.table.tolist(), index.catalog.sessions, index.catalog.speakers


def ranked(memory):
    return [[(hit.id, round(hit.score, 3)) for hit in memory.recall(query)] for query in ("the cat", "搬家", "my city")]


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(snapshots, "LEAST", 8)
    monkeypatch.setattr(snapshots, "MOST", 16)


def test_a_store_reopened_from_its_snapshots_is_the_one_worked_out_anew(home, small_parts):
    for turn, city in enumerate(["Lisbon", "Berlin", "Porto"]):
        with Memory(home, one_shot=True) as memory:
            chatter(memory, 21 + turn)
            memory.session("guests").append({"role": "user", "content": "Nice cat"}, speaker=f"Guest {turn}")
            memory.save(f"I live in {city}", key="city")
            reopened = catalog_of(memory), ranked(memory)
    with Memory(home, one_shot=True) as memory:
        assert memory.db.value("SELECT count(DISTINCT kind) FROM snapshots") == 2
        memory.db.run("DELETE FROM snapshots")
        assert (catalog_of(memory), ranked(memory)) == reopened


def test_snapshots_keep_nothing_of_what_was_erased(home, small_parts):
    with Memory(home, one_shot=True) as memory, Memory(home, one_shot=True) as other:
        said = memory.session("Quillfeather").append({"role": "user", "content": "Nice cat"}, speaker="Ottoline")
        chatter(memory, 20)
        assert said in [hit.id for hit in other.recall("nice cat")]
        with keywords.current(other.db) as before:
            pass
        memory.forget("Quillfeather")
        before.catalog.save(other.db, before.edition)  # as a process would that read before the erasure
        assert said not in [hit.id for hit in other.recall("nice cat")] and ranked(other)[0]
        assert on_disk(home, "Ottoline") == on_disk(home, "Quillfeather") == []


def test_a_search_does_not_wait_for_a_large_index_to_open(home, monkeypatch):
    for module in (chroma, semantic):
        monkeypatch.setattr(module, "OPENED_AT_ONCE", 10)
    with Memory(home) as memory:
        chatter(memory, 30)
        memory.semantic.catch_up()
        memory.semantic.chroma.sync()
    with Memory(home) as memory:
        seqs, matrix = vectors.after(memory.db, 0, 1)
        assert memory.semantic.chroma.search(matrix[0], 5) == ({}, 0)
        assert seqs[0] in memory.semantic.search(matrix[0], 5)
        deadline = time.monotonic() + 60
        while not memory.semantic.chroma.search(matrix[0], 5)[1]:
            assert time.monotonic() < deadline, "the worker never opened it"
            time.sleep(0.02)


def test_sketches_alone_find_the_exact_nearest(home):
    with Memory(home, one_shot=True) as memory:
        chatter(memory, len(LINES))
        memory.semantic.catch_up()
        seqs, matrix = vectors.after(memory.db, 0, 1000)
        assert len(seqs) > 2 * semantic.DEPTH
        for query in map(memory.semantic.embedder.query, ("the cat", "搬家", "what did the movers quote?")):
            assert list(memory.semantic.search(query, 2)) == [seqs[row] for row in np.argsort(-matrix @ query)[:2]]


HIDDEN = {
    "4111 1111 1111 1111": {"content": "card: ４１１１-1111-1111-1111"},
    "Zoë Quillfeather": {"content": "I met zoe Quill**feather**."},
    "頭髮過敏": {"content": "她头发过敏"},
    "marmalade sandwich": {"content": '{"a": "x\\nmarmalade \\u0073andwich"}'},
    "periwinkle gazebo": {"content": [{"type": "text", "text": "the periwin"}, {"type": "text", "text": "kle gazebo"}]},
    "xylophone lessons": {"content": "Hello", "recalled": [Copy(None, "about xylophone lessons")]},
    "Ottoline": {"content": "Hello", "speaker": "Ottoline"},
    "Rio": {"content": "off to Rio"},
}


def test_sieves_pass_over_most_rows_and_hide_no_copy(memory, monkeypatch):
    planted, chance = {}, random.Random(0)
    for phrase, how in HIDDEN.items():
        chatter(memory, chance.randrange(40, 90))
        details = {name: value for name, value in how.items() if name != "content"}
        planted[phrase] = log.append(memory.db, "chat", {"role": "user", "content": how["content"]}, **details)
    chatter(memory, bloom_filters.RUN)
    bloom_filters.complete(memory.db)
    for phrase, item in planted.items():
        assert [message.id for message in text_search.messages(memory.db, Quotes([phrase]))] == [item]
    read = []
    assert not list(text_search.messages(memory.db, Quotes(["a phrase that nobody said"]), read.append))
    assert len(read) < bloom_filters.RUN

    first = memory.session("chat").messages()[0].id
    log.set_recalled(memory.db, first, [Copy(None, "a phrase that nobody said")])
    assert [message.id for message in text_search.messages(memory.db, Quotes(["a phrase that nobody said"]))] == [first]

    memory.db.run("UPDATE sieves SET bits = zeroblob(8)")
    monkeypatch.setattr(bloom_filters, "_folding", lambda: 0)  # as after an upgrade that folds letters otherwise
    assert memory.forget(about="Zoë Quillfeather").messages[0].id == planted["Zoë Quillfeather"]


MATCHED = {  # what is typed, and a message that has it
    "ISPARTA ILI": "ısparta ıli",
    "arpsichor": "a Harpsichord",
    "06 12 34 56 78": "call 06.12.34.56.78",
    "Cafe\u0301 Zürich": "at the CAFÉ\n ZÜRICH",
    "$$$": "it costs $$$",
    "鼹": "一只鼹鼠",
}


def test_matching_passes_over_most_rows_and_misses_none(memory, monkeypatch):
    planted = {}
    for typed, text in MATCHED.items():
        planted[typed] = log.append(memory.db, "chat", {"role": "user", "content": text})
        chatter(memory, bloom_filters.RUN)
    for typed, item in planted.items():
        assert [message.id for message in memory.forget(matching=typed, dry_run=True).messages] == [item]
    read, rows = set(), bloom_filters.Filtered._rows
    monkeypatch.setattr(bloom_filters.Filtered, "_rows", lambda self, db, run: read.add(run) or rows(self, db, run))
    memory.forget(matching="ISPARTA ILI", dry_run=True)
    assert read == {0, len(MATCHED)}  # the one that has it, and the last, which is not full


def test_letters_that_a_pattern_takes_for_the_same_pass_the_same_filters():
    cases = defaultdict(set)
    for letter in filter(str.isalpha, map(chr, range(0x1F000))):
        for form in {letter.lower()[0], letter.upper()[0].lower()[0]} if letter.lower() != letter.upper() else ():
            cases[form].add(letter)
    pairs = [pair for alike in cases.values() for pair in combinations(alike, 2) if re.match(*pair, re.IGNORECASE)]
    assert len(pairs) > 1000
    for pair in pairs:
        one, other = (bloom_filters._stretches(letters(letter * 4)).tolist() for letter in pair)
        assert one == other, pair


def test_an_import_leaves_no_filters_for_the_first_erasure_to_build(memory, tmp_path):
    rows = [{"role": "user", "content": f"Line {number}"} for number in range(3 * bloom_filters.RUN)]
    (file := tmp_path / "chat.json").write_text(json.dumps({"messages": rows}))
    list(memory.transfers.load(file, Tally()))
    assert memory.db.value("SELECT count(*) FROM sieves") == 3 and not bloom_filters.step(memory.db)


def test_keywords_find_their_rows_across_the_gaps_that_erasures_leave(memory):
    said = [log.append(memory.db, "chat", {"role": "user", "content": f"Marmot sighting {n}"}) for n in range(8)]
    for gone in (0, 3, 4):
        memory.forget(said[gone])
    said.append(log.append(memory.db, "chat", {"role": "user", "content": "One more marmot"}))
    with keywords.current(memory.db) as index:
        seqs = index.catalog.seqs
        assert index.holding(memory.db, "marmot").tolist() == list(range(6))
        assert seqs[index.catalog.rows(np.arange(seqs[-1] + 5))].tolist() == seqs.tolist()


def test_the_kept_vectors_of_facts_follow_new_facts_and_erasures(memory):
    def nearest():
        memory.semantic.catch_up()
        seqs = memory.db.column("SELECT seq FROM passages ORDER BY seq")
        [seq] = memory.semantic.compare_all(memory.semantic.query(["my pet"]), 1, seqs)
        return memory.db.value("SELECT item FROM passages WHERE seq = ?", seq)

    rent = memory.save("The rent is due in May")
    assert nearest() == rent.id
    cat = memory.save("I have a cat")
    assert nearest() == cat.id
    memory.forget(cat.id)
    assert nearest() == rent.id


def test_a_search_inside_a_transaction_sees_its_rows(memory):
    memory.save("The rent is due in May")
    assert memory.recall("rent")
    with memory.db.write():
        cat = memory.save("I have a cat")
        assert memory.recall("my pet")[0].id == cat.id


def test_a_turn_does_not_wait_for_its_own_vector(api, home):
    with Memory(home, one_shot=True) as memory:
        log.append(memory.db, "chat", {"role": "user", "content": "I have a cat called Miso"})
        memory.semantic.catch_up()
        *events, reply = Agent(memory).stream("What is my pet's name?")
        assert "Miso" in text_in(api.requests[-1]) and not any(isinstance(event, Notice) for event in events)
        assert memory.pending() == 2 and memory.pending(without=reply.turn) == 1
        assert reply.turn in [hit.id for hit in memory.recall("animal")] and not memory.pending()


def test_a_turn_outwaits_a_long_erasure_and_says_why(api, home, memory, monkeypatch, caplog):
    monkeypatch.setattr(database, "BUSY_SECONDS", 0.5)
    monkeypatch.setattr(database, "_QUIET_SECONDS", 0.02)
    agent, begun = Agent(memory), threading.Event()

    def slow(sql):
        if sql == "VACUUM":
            begun.set()
            deadline = time.monotonic() + 30
            while database.WAITING not in caplog.text and time.monotonic() < deadline:
                time.sleep(0.02)
            time.sleep(2 * database.BUSY_SECONDS)

    def erase():
        with Memory(home, one_shot=True) as other:
            gone = other.save("My locker code is 77412")
            other.db.connection.set_trace_callback(slow)
            other.forget(gone.id)

    (erasing := threading.Thread(target=erase)).start()
    assert begun.wait(60) and memory.delay() == database.WAITING
    with caplog.at_level(logging.WARNING):
        reply = agent.run("The plumber comes on Friday")
    erasing.join()
    assert database.WAITING in caplog.text and memory.delay() is None
    assert memory.get(reply.turn).text == "The plumber comes on Friday" and on_disk(home, "77412") == []


def test_sketches_find_what_chroma_misses(memory, monkeypatch):
    chatter(memory, len(LINES))
    memory.semantic.catch_up()
    monkeypatch.setattr(memory.semantic, "_search_chroma", lambda *_: ({}, 10**9))  # it claims all, and finds none
    seqs, matrix = vectors.after(memory.db, 0, 1000)
    for query in map(memory.semantic.embedder.query, ("the cat", "搬家", "what did the movers quote?")):
        assert next(iter(memory.semantic.search(query, 3))) == seqs[np.argmax(matrix @ query)]


@pytest.mark.parametrize("dimensions", [32, 100, 384])
def test_sketches_are_ranked_by_the_querys_values_for_their_signs(dimensions):
    query, *made = np.random.default_rng(0).normal(size=(3000, dimensions)).astype("f4")
    signs, seqs = np.array(made) > 0, np.arange(len(made)) + 7
    differing = (signs != (query > 0)).sum(axis=1).astype(np.uint16)
    distances = binary_vectors.Distances(query, seqs, list(binary_vectors._bits(np.array(made)).T), differing)
    best = seqs[np.argsort(-(signs @ query))].tolist()
    assert distances.nearest(5) == best[:5]
    assert distances.above(2000).nearest(5) == [seq for seq in best if seq > 2000][:5]
    assert distances.among(seqs[::2]).nearest(5) == [seq for seq in best if seq % 2][:5]


def test_nothing_is_preloaded_while_an_erasure_is_still_to_be_scrubbed(memory, monkeypatch):
    monkeypatch.setattr(keywords, "preload", lambda db: True)
    assert memory._preload_keywords()
    scrub.schedule(memory.db)
    assert not memory._preload_keywords()


def test_a_large_store_preloads_its_common_terms_and_ranks_as_before(home, monkeypatch):
    with Memory(home, one_shot=True) as memory:
        chatter(memory, 3 * len(LINES))
        memory.save("An ocelot, said once")
        before = ranked(memory)
        assert not keywords.preload(memory.db)
    monkeypatch.setattr(keywords, "LARGE", 10)
    monkeypatch.setattr(keywords, "COMMON", 3)
    with Memory(home, one_shot=True) as memory:
        while keywords.preload(memory.db):
            pass
        with keywords.current(memory.db) as index:
            assert {"cat", "搬家"} <= index._postings.keys() and index._postings.keys().isdisjoint({"the", "ocelot"})
        assert ranked(memory) == before
