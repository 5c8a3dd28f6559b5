"""Forgetting: what goes, what stays, and what is left on disk."""

import json
import random
import sqlite3
from contextlib import closing

import pytest

from hitherto import Agent, Digest, HithertoError, Memory, Note
from hitherto.memory.erasure import scrub
from hitherto.memory.erasure.quotes import Quotes
from hitherto.memory.storage.home import automatic_backup, copy_database
from support.disk import on_disk
from support.fake_anthropic import Say, check_messages, text_in

CODE = "zq7741xk"
FILLER = "The garden needs water, and the trains along the coast were late again this morning. " * 6


def say(memory, text, session="main", role="user"):
    return memory.session(session).append({"role": role, "content": text})


def texts(memory, session="main"):
    return [message.text for message in memory.session(session).messages()]


@pytest.fixture
def spread(api, memory):
    """A secret that has been said, saved, pinned, recalled, repeated and digested, in three sessions."""
    api.digest = lambda body: Say(  # the code is masked from the digest model now, but an earlier one could read it
        json.dumps(
            {"summary": f"Locker: {CODE}" if "locker code" in text_in(body) else "Gardens"}
            | {"entities": [], "decisions": [], "tasks": [], "figures": []}
        )
    )
    main = Agent(memory, budget=4000, approve=lambda call: True)
    saves = [
        ("save_memory", {"value": f"The user's locker code is {CODE}", "key": "locker", "pinned": True}),
        ("save_memory", {"value": "The user has a dog called Rex"}),
    ]
    api.script += [Say(calls=saves), Say(f"Noted: your locker code is **{CODE}**. Say hello to Rex.")]
    main.run(f"My locker code is {CODE}, and my dog is called Rex")
    for i in range(10):
        main.run(f"{FILLER} ({i})")
    main.compact()
    api.script += [Say(calls=[("recall_memory", {"query": "locker"})]), Say(f"The user's locker code is {CODE}.")]
    Agent(memory, session="other").run("What opens my locker?")
    Agent(memory, session="bystander").run("Tell me about owls")
    assert memory.db.value("SELECT count(*) FROM digests WHERE instr(text, ?)", CODE)
    copy_database(memory.db.connection, automatic_backup(memory.path, "before-migration"))
    memory.recall("locker")
    while memory.semantic.chroma.behind():
        memory.semantic.chroma.sync()
    return memory.history("locker")[0]


def test_a_forgotten_fact_is_in_no_file_no_search_and_no_later_request(api, memory, home, spread):
    sql = "SELECT vector FROM vectors JOIN passages ON seq = passage WHERE item = ?"
    vector = memory.db.value(sql, spread.id)[:64]
    assert on_disk(home, CODE)
    assert on_disk(home, vector)
    erasure = memory.forget(spread.id)
    assert not erasure.pending
    assert on_disk(home, CODE) == on_disk(home, vector) == []
    assert not any(CODE in hit.text for hit in memory.recall("locker code", limit=100))
    for session in ("main", "other", "bystander"):
        assert Agent(memory, session=session, budget=4000).run("What opens my locker?").text == "OK."
        assert CODE not in text_in(api.requests[-1])
    assert [fact.text for fact in memory.facts()] == ["The user has a dog called Rex"]
    assert any(text.endswith("Say hello to Rex.") for text in texts(memory))


def test_the_preview_changes_nothing_and_shows_what_else_goes_and_stays(memory, spread):
    before = list(memory.db.connection.iterdump())
    preview = memory.forget("locker", dry_run=True)
    assert list(memory.db.connection.iterdump()) == before
    assert [message.id for message in preview.messages] == [spread.source]
    assert "my dog is called Rex" in preview.describe()
    assert [fact.text for fact in preview.kept] == ["The user has a dog called Rex"]
    assert {message.session for message in preview.copies} >= {"main", "other"}
    assert preview.recalls and "Recalled copies" in preview.describe()
    assert preview.digests and len(preview.backups) == 1


def test_the_model_can_forget_in_the_middle_of_a_turn_that_also_recalls(api, memory, home, spread):
    calls = [("recall_memory", {"query": "locker"}), ("forget_memory", {"id": spread.id})]
    api.script += [Say(calls=calls), Say("Gone.")]
    reply = Agent(memory, session="other", approve=lambda call: True).run("Forget my locker code")
    assert reply.text == "Gone."
    assert CODE not in text_in(api.requests[-1])
    assert on_disk(home, CODE) == []


def test_all_versions_go_and_leave_tombstones_without_text(memory, home):
    versions = [memory.save(f"I live in {city}", key="home_city") for city in ("Ljubljana", "Wollongong")]
    memory.forget(versions[0].id)
    assert memory.history("home_city") == []
    assert set(memory.db.column("SELECT id FROM tombstones")) == {fact.id for fact in versions}
    assert on_disk(home, "Ljubljana") == on_disk(home, "Wollongong") == []


def test_a_chinese_fact_and_its_copies_go(memory, home):
    fact = memory.save("我对花生过敏", source=say(memory, "提醒一下：我对花生过敏。"))
    say(memory, "好的，记住了，你对花生过敏。明天见。", role="assistant")
    memory.forget(fact.id)
    assert texts(memory) == ["好的，记住了，你[erased]。明天见。"]
    assert on_disk(home, "花生") == []


def test_a_short_fact_is_not_cut_out_of_unrelated_conversations(memory):
    fact = memory.save("Berlin", key="home_city", source=say(memory, "I moved to Berlin"))
    say(memory, "Berlin it is.", role="assistant")
    say(memory, "When did the Berlin wall fall?", session="history")
    memory.forget(fact.id)
    assert texts(memory) == ["[erased] it is."]
    assert texts(memory, "history") == ["When did the Berlin wall fall?"]


def test_a_fact_that_differs_only_in_its_id_stays(memory):
    gone, kept = memory.save("Invoice INV-12 is paid"), memory.save("Invoice INV-120 is paid")
    memory.forget(gone.id)
    assert memory.facts() == [kept]


@pytest.mark.parametrize(
    ("gone", "kept"),
    [
        ("我喜欢猫", "我喜欢猫头鹰，因为它们很安静"),
        ("I know C", "I know C++"),
        ("San Francisco", "My sister works at a San Francisco hospital"),
        ("Balance is 100", "Balance is -100.50"),
        ("Order 918273 is late", "Order 918273 is a lamp"),
    ],
)
def test_a_fact_that_says_more_stays(memory, gone, kept):
    fact, other = memory.save(gone), memory.save(kept)
    memory.forget(fact.id)
    assert memory.facts() == [other]


def test_a_repeat_in_another_history_goes_alone_and_a_near_one_is_named(memory):
    memory.save("I live in Lisbon.", key="home")
    current, near = memory.save("I live in Berlin", key="home"), memory.save("I live in Lisbon's shadow")
    assert memory.forget(memory.save("I live in Lisbon").id).kept == [near]
    assert memory.history("home") == [current]


@pytest.mark.parametrize("pinned", [False, True])
def test_a_reply_that_repeated_it_from_the_window_or_the_profile_is_cut(api, memory, home, pinned):
    agent = Agent(memory, approve=lambda call: True)
    source = None if pinned else agent.run("I am allergic to penicillin, by the way").turn
    fact = memory.save("I am allergic to penicillin", source=source, pinned=pinned)
    api.script += [Say("Welcome."), Say("Remember that you are allergic to penicillin. Get well!")]
    agent.run("thanks")
    agent.run("thanks")
    memory.forget(fact.id)
    assert texts(memory)[-1] == "Remember that you are [erased]. Get well!"
    assert on_disk(home, "penicillin") == []


def test_a_phrase_said_long_after_it_left_the_window_stays(memory):
    message = say(memory, "Please water the tomato plants on the balcony")
    for i in range(12):
        say(memory, f"The trains along the coast were late again this morning, and the buses were too ({i}). " * 9)
    memory.session().compact(budget=1000, summarize=lambda messages: Digest(summary="Trains."))
    memory.db.run("UPDATE frames SET layout = json_set(layout, '$.notes', json('[]'))")  # as when newer notes win
    say(memory, later := "Most growers water the tomato at dawn.", role="assistant")
    memory.forget(message)
    assert texts(memory)[-1] == later


def test_a_facts_code_goes_wherever_it_stands(memory, home):
    say(memory, "我的护照号是E7654321")
    say(memory, "E7654321", session="other", role="assistant")
    memory.forget(memory.save("护照号：E7654321", source=say(memory, "请记住它")).id)
    assert on_disk(home, "7654321") == []


def test_spaces_around_a_name_make_no_other_session(memory):
    say(memory, "Hello", session=" main ")
    assert texts(memory) == ["Hello"]


def test_a_forgotten_message_leaves_the_facts_saved_from_it(memory):
    message = say(memory, "I had an argument with Dana, and I have taken up the cello")
    memory.save("The user plays the cello", source=message)
    memory.forget(message)
    assert [(fact.text, fact.source) for fact in memory.facts()] == [("The user plays the cello", None)]
    with pytest.raises(HithertoError, match="Nothing is stored"):
        memory.get(message)


@pytest.mark.parametrize("which", [1, 2])
def test_forgetting_half_of_a_tool_pair_leaves_a_valid_window(memory, home, which):
    session = memory.session()
    call = {"type": "tool_use", "id": "a", "name": "look", "input": {"for": "callword"}}
    result = {"type": "tool_result", "tool_use_id": "a", "content": "resultword"}
    turns = [("user", "Look it up"), ("assistant", [call]), ("user", [result]), ("assistant", "Done")]
    ids = [session.append({"role": role, "content": content}) for role, content in turns]
    memory.forget(ids[which])
    check_messages(session.window(budget=2000))
    assert on_disk(home, ("", "callword", "resultword")[which]) == []


def test_a_forgotten_session_takes_its_recalled_copies_and_no_more(api, memory, home):
    say(memory, f"The safe opens with {CODE}", session="private")
    for session in ("private", "twin"):
        say(memory, "Shall we go for a walk by the river tomorrow?", session=session)
    api.script.append(Say(f"The safe opens with {CODE}."))
    Agent(memory).run("How does the safe open?")
    assert memory.forget("private").sessions == ["private"]
    assert on_disk(home, CODE) == []
    assert texts(memory, "twin") == ["Shall we go for a walk by the river tomorrow?"]
    assert Agent(memory, session="private").run("Hello again").text == "OK."


def test_matching_reaches_every_place_that_holds_text(memory, home):
    session = memory.session()
    source = session.append({"role": "user", "content": "Plan my day"}, speaker=CODE)
    call = {"type": "tool_use", "id": "a", "name": "look", "input": {"nested": [{"code": f"x{CODE.upper()}"}]}}
    session.append({"role": "assistant", "content": [{"type": "thinking", "thinking": CODE, "signature": "s"}, call]})
    session.append({"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": f"a {CODE}"}]})
    for i in range(12):
        say(memory, f"{FILLER} ({i})")
    session.compact(budget=1000, summarize=lambda messages: Digest(entities=[Note("locker", CODE)]))
    memory.save("A fact under a telling key", key=CODE)
    memory.db.insert("todos", id="t_aaaaaaaaaa", text=f"Change {CODE}", created_at="2026-01-01T00:00:00Z")
    memory.db.insert("plans", session="main", text=f"1. Try {CODE}", source=source, at="2026-01-01T00:00:00Z")
    memory.db.run("UPDATE sessions SET title = ?", f"About {CODE}")
    memory.forget(matching=CODE)
    assert on_disk(home, CODE) == []
    assert len(texts(memory)) == 15
    check_messages(session.window(budget=1000))


def test_a_digest_is_written_again_from_what_is_left(memory):
    say(memory, "We decided to use Postgres for the shop.")
    secret = say(memory, "We decided to hide the spare key under the heron.")
    for i in range(12):
        say(memory, f"{FILLER} ({i})")
    memory.session().compact(budget=1000)
    assert "heron" in str(memory.session().window(budget=1000))
    memory.forget(secret)
    window = str(memory.session().window(budget=1000))
    assert "Postgres" in window and "heron" not in window


def test_no_stale_copy_survives_in_a_page_that_was_split(memory, home):
    chance = random.Random(1)
    with memory.db.write():
        for i in range(3000):
            word = f"{CODE}{i}" if i % 4 == 0 else f"plain{i}"
            memory.save(f"{chance.random()} {word} {'x' * chance.randrange(200)}")
    memory.forget(matching=CODE)
    assert on_disk(home, CODE) == []


def test_an_open_reader_delays_the_scrub_until_the_next_start(home):
    with Memory(home) as memory, closing(sqlite3.connect(home / "memory.db")) as reader:
        fact = memory.save(f"My locker code is {CODE}")
        reader.execute("BEGIN").execute("SELECT * FROM facts").fetchall()
        assert memory.forget(fact.id).pending
        assert memory.facts() == [] and on_disk(home, CODE)
        reader.rollback()
        with Memory(home) as later:
            assert not scrub.pending(later.db)
            assert on_disk(home, CODE) == []


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"target": "f_missing"}, "No fact, message or session"),
        ({"matching": "absent"}, "Nothing in the store contains"),
        ({"matching": " "}, "empty"),
        ({}, "either"),
        ({"target": "work"}, "both a fact's key and a session's name"),
    ],
)
def test_an_unclear_target_erases_nothing(memory, arguments, cause):
    memory.save("I work at Acme", key="work")
    say(memory, "Hello", session="work")
    with pytest.raises(HithertoError, match=cause):
        memory.forget(**arguments)
    assert (len(memory.facts()), texts(memory, "work")) == (1, ["Hello"])


def test_the_command_previews_and_erases_only_on_a_yes(cli, home):
    fact = cli("save", f"My locker code is {CODE}").stdout.strip()
    assert CODE in cli("forget", fact, stdin="n\n", code=1).stderr
    assert CODE in cli("list").stdout
    assert "paraphrases" in cli("forget", fact, stdin="y\n").stderr
    assert on_disk(home, CODE) == []


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("So MY  cat is\ncalled *Miso*!", "So [erased]*!"),
        ("my cat is called Misoko", "my cat is called Misoko"),
        ("my cat is called miso, my cat is called Miso", "[erased], [erased]"),
    ],
)
def test_a_quote_is_the_same_words_in_any_dress(text, left):
    assert Quotes(["My cat is called Miso."]).redact(text) == left
