"""Forgetting takes exactly what was meant: no more, no less, and only what its preview listed."""

import json
import random
import sqlite3
from collections import Counter
from contextlib import closing
from datetime import datetime

import pytest

from benchmarks import erasures
from benchmarks.soak import chatter
from hitherto import Agent, Digest, HithertoError, Memory, Note, Notice
from hitherto.memory.transfer import backup
from support.disk import on_disk
from support.fake_anthropic import Say, text_in

FILLER = "The garden needs water, and the trains along the coast were late again this morning. " * 6


def say(memory, text, session="main", role="user"):
    return memory.session(session).append({"role": role, "content": text})


def texts(memory, session="main"):
    return [message.text for message in memory.session(session).messages()]


def ids(items):
    return {item.id for item in items}


def test_random_erasures_leave_no_byte_and_change_only_what_was_listed():
    chance, totals = random.Random(3), Counter()
    lines = chatter([], chance)
    talk = (f"On day {day}: " + " ".join(next(lines) for _ in range(4)) for day in range(1000))
    assert erasures.run(talk, chance, turns=40, messages=2, totals=totals) == []
    assert totals["listed"] > 3 * totals["erasures"]


def test_matching_a_name_cuts_nothing_that_lacks_it(memory):
    say(memory, "Caroline joined the pottery class last week")
    kept = [say(memory, "Have you joined the pottery class yet?", role="assistant"), say(memory, "Jo nas ty")]
    assert not memory.forget(matching="caroline").copies
    assert [message.id for message in memory.session().messages()] == kept


@pytest.mark.parametrize(
    ("fact", "key", "elsewhere"),
    [
        ("The user is moving to Porto", None, "Sure, go ahead"),
        ("Rio de Janeiro", "home_city", "The court fled to Rio de Janeiro in 1808."),
        ("Dentist appointment on 14.03.2027", None, "The lease ends on 14.03.2027."),
        ("Dentist appointment on 2027-03-14", None, "Backup 20270314, from 2027-03-14"),
        ("I love jazz", None, "It is the bar I love. Jazz starts at nine"),
        ("My PIN is 1987", None, "She was born in 1987."),
        ("My PIN is 1225", None, "The party is on 2026-12-25."),
        ("The wifi password is sunflower", None, "Buy sunflower seeds"),
        ("我喜欢猫", None, "我喜欢猫头鹰"),
        ("Balance is 100", None, "Balance is 100.50"),
    ],
)
def test_what_only_looks_alike_stays(memory, fact, key, elsewhere):
    gone = memory.save(fact, key=key, source=say(memory, "Sure, go ahead"))
    for role in ("user", "assistant"):
        say(memory, elsewhere, session="other", role=role)
    todo = memory.todos.add(elsewhere)
    memory.forget(gone.id)
    assert (texts(memory), texts(memory, "other"), memory.todos.unfinished()) == ([], [elsewhere] * 2, [todo])


@pytest.mark.parametrize("text", ["Rio de Janeiro", "The spare key is with Maria"])
def test_the_same_words_under_another_key_stay_with_their_source_and_are_offered(memory, text):
    memory.save(text, key="one")
    other = memory.save(text, key="other", source=say(memory, text))
    assert other.id in ids(memory.forget("one").related)
    assert (memory.facts(), texts(memory)) == ([other], [text])


@pytest.mark.parametrize(
    ("fact", "copy", "left"),
    [
        ("My card is 4111 1111 1111 1111", "Pay with 4111111111111111 please", "Pay with [erased] please"),
        ("My card is 4111111111111111", "Use 4111-1111-1111-1111.", "Use [erased]."),
        ("My salary is 52,500", "Is 52500 enough?", "Is [erased] enough?"),
        ("护照号是 E7654321", "就是Ｅ７６５４３２１吧", "就是[erased]吧"),
        ("I don't eat prawns", "Well, I don’t eat prawns", "Well, [erased]"),
        ("I work at Café Zoë", "Yes: I work at Cafe\u0301 Zoe\u0308!", "Yes: [erased]!"),
        ("My cat is called Miso", "So my cat is called **Mi**so", "So [erased]"),
        ("My cat is called Miso", json.dumps("A\nMy cat is\ncalled Miso"), '"A\\n[erased]"'),
        ("我对花生过敏", "對，我對花生過敏", "對，[erased]"),
        ("我对花生过敏", json.dumps("好，我对花生过敏"), '"\\u597d\\uff0c[erased]"'),
        ("The wifi password is sunFlower42!", "Try sunFlower42! on it", "Try [erased]! on it"),
    ],
)
def test_a_copy_in_another_form_goes(memory, fact, copy, left):
    say(memory, copy)
    memory.forget(memory.save(fact).id)
    assert texts(memory) == [left]


def test_a_copy_that_spans_two_blocks_goes(memory):
    blocks = [{"type": "text", "text": text} for text in ("Yes, my cat is", "called Miso. Bye")]
    say(memory, blocks, role="assistant")
    memory.forget(memory.save("My cat is called Miso").id)
    assert texts(memory) == ["Yes, [erased]\n[erased]. Bye"]


@pytest.mark.parametrize("pin", ["1987", "5000"])
def test_a_common_number_goes_from_the_reply_that_repeated_it(memory, pin):
    fact = memory.save(f"The user's PIN is {pin}", source=say(memory, f"Remember my PIN, {pin}"))
    say(memory, f"Got it: {pin}.", role="assistant")
    memory.forget(fact.id)
    assert texts(memory) == ["Got it: [erased]."]


def test_a_message_that_is_just_the_fact_goes_and_leaves_no_empty_hit(memory):
    say(memory, "Hates cilantro.")
    say(memory, "Hates cilantro", session="other", role="assistant")
    memory.forget(memory.save("hates cilantro").id)
    assert texts(memory) == [] and memory.recall("erased cilantro") == []


def test_every_source_of_a_fact_goes(memory):
    sources = tuple(say(memory, text) for text in ("We have a kitten now", "Did I mention the kitten?"))
    fact = [memory.save("The user has a cat", source=source) for source in sources][-1]
    assert fact.sources == sources and ids(memory.forget(fact.id).messages) == set(sources)


def test_a_session_whose_name_has_a_nul_is_erased(memory):
    say(memory, "zeppelin", session="a\0b")
    say(memory, "balloon", session="a")
    memory.forget("a\0b")
    assert (texts(memory, "a\0b"), texts(memory, "a")) == ([], ["balloon"])


def test_a_digest_keeps_every_note_that_the_erased_text_did_not_feed(api, memory, home):
    def note(subject, text, *sources):
        return {"subject": subject, "text": text, "closed": False, "sources": sources}

    notes = [note("ex", "They parted badly", 1), note("allergy", "Prawns", 3), note("mood", "Sad lately")]
    written = {"summary": "Life.", "entities": notes, "decisions": [], "tasks": [], "figures": []}
    api.digest = lambda body: Say(json.dumps(written))
    agent = Agent(memory)
    for text in ("Jonas had an affair", "I am allergic to prawns", FILLER, "Bye"):
        agent.run(text)
    agent.compact()
    erasure = memory.forget(about="Jonas")
    assert [each.text for each in erasure.notes] == ["ex: They parted badly"]
    assert "mood: Sad lately" in [item.text for item in erasure.related]
    agent.run("Hello")
    opening = api.requests[-1]["messages"][0]["content"]
    assert "allergy: Prawns" in opening and "Sad lately" in opening
    assert on_disk(home, "parted") == on_disk(home, "affair") == []


def test_a_decision_that_an_erased_note_had_replaced_does_not_return(memory):
    session = memory.session()
    for text in ("Postgres", "Zanzibase"):
        said = say(memory, f"We use {text}. {FILLER}")
        say(memory, "Next")
        session.compact(budget=2000, force=True, summarize=lambda _, text=text: Digest(decisions=[Note("db", text)]))
    memory.forget(matching="Zanzibase")
    say(memory, "And next")
    session.compact(budget=2000, force=True, summarize=lambda _: Digest(summary="More."))
    assert said and "db:" not in str(session.window(budget=2000))


def test_forgetting_a_person_takes_what_names_them_and_offers_the_rest(memory, home):
    memory.save("Jonas", key="partner", valid_from=datetime(2020, 1, 1))
    mia = memory.save("Mia", key="partner")
    named = say(memory, "jonas's flat was a mess")
    pronoun, unrelated = say(memory, "He never did the dishes"), say(memory, "I am allergic to prawns")
    other = say(memory, "Jonasson wrote that novel", session="books")
    preview = memory.forget(about="Jonas", dry_run=True)
    assert (
        ids(preview.messages) == {named} and pronoun in ids(preview.related) and unrelated not in ids(preview.related)
    )
    memory.forget(about="Jonas", expect=preview, also=[pronoun])
    assert memory.facts() == [mia] and texts(memory) == ["I am allergic to prawns"] and memory.get(other)
    assert on_disk(home, "dishes") == []


def test_the_preview_is_complete_and_nothing_else_is_erased(memory):
    memory.save("Project Kite began", key="stage", valid_from=datetime(2020, 1, 1))
    saved = [memory.save("Project Kite ships", key="stage"), *(memory.save(f"Kite item {i}") for i in range(40))]
    preview = memory.forget(matching="kite", dry_run=True)
    shown = preview.describe()
    assert all(fact.id in shown for fact in saved)
    assert ", current) stage: Project Kite ships" in shown and "(2020-01-01 to " in shown
    memory.save("Kite has a new item")
    for expect in (preview, preview.token):
        with pytest.raises(HithertoError, match="changed since the preview"):
            memory.forget(matching="kite", expect=expect)
    assert len(memory.facts()) == 42


def test_the_model_forgets_a_person_or_the_last_turn_with_one_approval(api, memory, home):
    previews = []
    agent = Agent(memory, approve=lambda call: previews.append(call.preview) or True)
    agent.run("I keep bees")
    api.script += [Say(calls=[("save_memory", {"value": "The user gambles on greyhounds"})]), Say("A risky hobby.")]
    agent.run("I lost a lot at the dogs")
    api.script += [Say(calls=[("forget_memory", {"last_turn": True})]), Say("Done.")]
    assert agent.run("Don't remember that").text == "Done."
    assert not any(on_disk(home, word) for word in ("greyhounds", "risky", "at the dogs"))
    agent.run("Jonas rang")
    api.script.append(Say(calls=[("forget_memory", {"about": "Jonas"})]))
    reply = agent.run("Forget Jonas")
    assert (reply.stop, reply.text[:6], len(previews)) == ("erased", "Erased", 2)
    assert on_disk(home, "Jonas") == [] and texts(memory)[0] == "I keep bees"
    assert agent.run("Hello").text == "OK."


def meanwhile(action, reply):
    """A reply that is ready only after something else has happened."""
    return lambda body: action() and reply


def test_a_turn_cannot_store_again_what_was_erased_while_the_model_wrote(api, memory, home):
    fact = memory.save("My locker code is zq7741xk", pinned=True)
    again = Say("It is zq7741xk.", calls=[("save_memory", {"value": "The locker code is zq7741xk"})])
    api.script += [meanwhile(lambda: memory.forget(fact.id), again), Say("I do not know.")]
    assert Agent(memory).run("Note down how my locker opens").text == "I do not know."
    assert on_disk(home, "zq7741xk") == []


def test_a_call_that_waits_for_approval_does_not_outlive_an_erasure(api, memory, home):
    api.script += [Say(calls=[("save_memory", {"value": "The code is zq7741xk", "pinned": True})]), Say("Not saved.")]
    Agent(memory, approve=lambda call: bool(memory.forget(matching="zq7741xk"))).run("Pin the code")
    assert memory.facts() == [] and on_disk(home, "zq7741xk") == []


@pytest.mark.parametrize("what", [{"target": "main"}, {"matching": "zeppelin"}])
def test_a_turn_whose_own_message_is_erased_ends_with_a_notice(api, memory, home, what):
    api.script.append(meanwhile(lambda: memory.forget(**what), Say("A zeppelin!")))
    *events, reply = Agent(memory).stream("I flew a zeppelin")
    assert reply.stop == "erased" and isinstance(events[-1], Notice)
    assert on_disk(home, "zeppelin") == [] and Agent(memory).run("Hello").text == "OK."


def test_a_first_digest_that_is_being_written_does_not_store_it_again(memory, home):
    for text in ("I flew a zeppelin", FILLER, "Bye"):
        say(memory, text)

    def summarize(messages):
        if "zeppelin" in str(messages):
            memory.forget(matching="zeppelin")
            return Digest(summary="A zeppelin.")
        return Digest(summary="Gardens.")

    memory.session().compact(budget=2000, force=True, summarize=summarize)
    assert on_disk(home, "zeppelin") == [] and "Gardens" in str(memory.session().window(budget=2000))


def test_a_backup_made_during_a_scrub_is_clean_and_deletes_nothing_when_restored(home, tmp_path, monkeypatch):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    with Memory(home) as memory:
        with monkeypatch.context() as patched:
            patched.setattr("hitherto.memory.erasure.scrub.finish", lambda *_, **__: False)
            memory.forget(memory.save("I flew a zeppelin").id)
            memory.transfers.backup(elsewhere / "copy.db")
        assert on_disk(home, "zeppelin") and on_disk(elsewhere, "zeppelin") == []
        memory.save("Saved after the backup")
    restored = backup.restore(home, elsewhere / "copy.db")
    Memory(home).close()
    with closing(sqlite3.connect(restored.previous)) as kept:
        assert kept.execute("SELECT text FROM facts").fetchall() == [("Saved after the backup",)]


def test_what_a_killed_restore_left_is_gone_at_the_next_start(home):
    (home / "restoring").mkdir(parents=True)
    (home / "restoring/memory.db").write_text("zeppelin")
    Memory(home).close()
    assert on_disk(home, "zeppelin") == []


def test_a_note_is_corrected_or_struck_out_and_its_messages_stay(api, memory, cli):
    agent = Agent(memory)
    for text in (FILLER, "Bye"):
        say(memory, text)
    notes = [Note("Mei", "her mother"), Note("Tom", "her dentist")]
    memory.session().compact(budget=2000, force=True, summarize=lambda _: Digest(entities=notes))
    [hit] = [hit for hit in memory.recall("Mei") if hit.kind == "digest"]
    mei, tom = json.loads(cli("show", hit.id, "--json").stdout)["notes"]
    cli("note", mei["id"], "her sister")
    assert memory.correct_note(mei["id"], "Mei: her sister").text == "Mei: her sister"  # retyped as it is listed
    cli("note", tom["id"], "--strike")
    agent.run("Hello")
    assert "Mei: her sister" in text_in(api.requests[-1]) and "dentist" not in text_in(api.requests[-1])
    assert memory.get(hit.id).text == "Mei: her sister" and texts(memory)[0] == FILLER


@pytest.mark.parametrize(
    ("name", "naming", "other"),
    [
        ("小明", "昨天，小明来了", "字很小，明天再看"),
        ("Anna Berg", "See anna-berg.pdf", "Thanks Anna, Berg is the next stop"),
    ],
)
def test_a_name_is_not_made_of_the_words_on_both_sides_of_a_comma(memory, name, naming, other):
    say(memory, naming)
    say(memory, other)
    memory.forget(about=name)
    assert texts(memory) == [other]


@pytest.mark.parametrize(("name", "short"), [("Anna Berg", "Anna said yes"), ("王小明", "小明答应了")])
def test_what_has_only_a_part_of_the_name_is_offered(memory, name, short):
    say(memory, name)
    say(memory, "我弹吉他")
    offered = say(memory, short, session="other")
    assert ids(memory.forget(about=name).related) == {offered} and texts(memory, "other") == [short]


def test_the_preview_shows_a_cut_that_is_deep_in_a_long_message(memory):
    say(memory, f"{FILLER}Quote E7654321 at the desk. {FILLER}Again: E7654321", role="assistant")
    shown = memory.forget(memory.save("My passport is E7654321").id, dry_run=True).describe()
    assert "Quote E7654321 at" in shown and "Quote [erased] at" in shown and "(and 1 more)" in shown
