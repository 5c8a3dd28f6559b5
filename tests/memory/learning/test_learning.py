"""Learning from what is said: the checks on a finding, versions, subjects, and the user's say."""

import json
import threading
import time
from datetime import date, datetime, timedelta
from functools import partial

import pytest

from hitherto import Agent, Finding, HithertoError, Memory
from hitherto.library.model_learning import ModelLearning
from hitherto.memory.learning.batches import next_batch
from support.disk import on_disk
from support.fake_anthropic import Fail, Say, count, text_in
from support.serving import client_of, serving
from tests.exports import moved, pdf_of

EARLIER = datetime.now() - timedelta(hours=3)


def say(memory, text, at=None, role="user", session="main", **more):
    return memory.session(session).append({"role": role, "content": text}, at=at, **more)


def teach(memory, said, text, at=None, **fields):
    """Say something, and have it learned as `text`. Returns the message's id."""
    source = say(memory, said, at)
    memory.learn(lambda messages, known: [Finding(text, [source], **fields)])
    return source


def read(memory):
    """The texts that a learner is given now."""
    seen = []
    memory.learn(lambda messages, known: seen.extend(message.text for message in messages) or [], imports=True)
    return seen


def held(memory):
    return [fact.text for fact in memory.facts()]


def finds(quote, text, line=1, **fields):
    return Say(json.dumps({"findings": [{"quote": quote, "text": text, "sources": [line], **fields}]}))


def test_each_message_is_read_once_with_its_replies_and_without_its_secrets(memory):
    seen = []
    say(memory, "The wifi password is sunFlower42")
    say(memory, "Noted.", role="assistant")
    memory.save("The door code is 90417")
    memory.save("I keep bees")
    for _ in range(2):
        memory.learn(lambda messages, known: seen.append([each.text for each in (*messages, *known)]) or [])
    assert seen == [["The wifi password is [secret]", "Noted.", "I keep bees"]]


def test_only_the_users_own_words_tell_anything(memory):
    own, reply = say(memory, "I keep bees"), say(memory, "You must be allergic to them", role="assistant")
    friend = say(memory, "I am allergic to nuts", speaker="Mei")
    found = [
        Finding("The user keeps bees", [own, reply]),
        Finding("The user is allergic to bees", [reply]),
        Finding("The user is allergic to nuts", [friend]),
        Finding("The user is rich", []),
        Finding("The user keeps wasps", [own], quote="I keep wasps"),
        Finding("The user's password is hunter2", [own]),
        Finding(" ", [own]),
        Finding("The user hums", [own], kind="rumour"),
    ]
    learned = memory.learn(lambda *_: found)
    assert (learned.added, learned.dropped) == (1, 7)
    assert [(fact.text, fact.origin, fact.sources) for fact in memory.facts()] == [
        ("The user keeps bees", "learned", (own,))
    ]


def test_a_repeat_adds_a_source_and_the_fact_goes_with_its_last(memory, home):
    first, second = (teach(memory, said, "The user is an apiarist") for said in ("I keep bees", "My hives thrive"))
    assert [fact.sources for fact in memory.facts()] == [(first, second)]
    memory.forget(first)
    assert held(memory) == ["The user is an apiarist"]
    assert memory.forget(second).facts and on_disk(home, "apiarist") == []


def test_a_change_replaces_a_saved_fact_and_old_history_does_not(memory):
    saved = memory.save("I work at Acme", key="employer", valid_from=datetime(2024, 1, 1))
    source = teach(memory, "I joined Birch", "Works at Birch", replaces=saved.id)
    teach(memory, "I joined Zinc", "Works at Zinc", at=datetime(2019, 1, 1), key="employer")
    assert [fact.text for fact in memory.history("employer")] == ["Works at Zinc", "I work at Acme", "Works at Birch"]
    assert held(memory) == ["Works at Birch"]
    memory.forget(source)
    assert held(memory) == ["I work at Acme"]


def test_a_rejected_fact_is_undone_and_not_learned_again(api, memory):
    saved = memory.save("I live in Leeds", valid_from=datetime(2024, 1, 1))
    source = teach(memory, "Oslo is home this week", "Lives in Oslo", replaces=saved.id, kind="core")
    agent = Agent(memory, session="other")
    agent.run("Morning")
    memory.reject(memory.facts()[0].id)
    teach(memory, "Still in Oslo", "lives in Oslo.")
    agent.run("Thanks")
    assert memory.facts() == [saved] and memory.get(source)
    assert ["Lives in Oslo" in text_in(request) for request in api.requests] == [True, False]
    with pytest.raises(HithertoError, match="saved, not learned"):
        memory.reject(saved.id)


def test_a_corrected_fact_is_the_users_own_and_the_old_one_is_not_learned_again(memory):
    source = teach(memory, "Mei rang", "Mei is the user's mother", kind="core", about=["Mei"])
    memory.save("Mei is my sister", replaces=memory.facts()[0].id)
    teach(memory, "Mei rang again", "Mei is the user's mother")
    memory.forget(source)
    assert [(fact.text, fact.kind, fact.about) for fact in memory.facts()] == [("Mei is my sister", "core", ("Mei",))]


def test_a_change_to_a_pinned_fact_is_only_proposed(memory):
    pinned = memory.save("I am vegan", pinned=True, valid_from=datetime(2024, 1, 1))
    teach(memory, "I eat fish now", "The user eats fish", replaces=pinned.id)
    [proposal] = memory.learning.proposals()
    assert memory.facts() == [pinned]
    assert memory.learning.accept(proposal.id).pinned and held(memory) == ["The user eats fish"]


def test_a_passing_state_expires(memory):
    teach(memory, "I have a cold", "Has a cold", at=datetime(2025, 1, 1), valid_to=date(2025, 1, 8), kind="core")
    assert memory.facts() == memory.profile() == []
    assert memory.recall("cold", as_of=datetime(2025, 1, 5))[0].text == "Has a cold"


def test_a_subject_has_its_facts_and_every_event_under_each_alias(memory, cli):
    teach(memory, "My sister Mei", "Mei is the user's sister", kind="core", about=["Mei"], aliases=["妹妹"])
    for day, name in ((9, "妹妹"), (2, "mei"), (2, "Mei")):
        teach(memory, "We swam", "Swam with her", kind="event", on=date(2026, 3, day), about=[name, "swimming"])
    for name in ("Mei", "妹妹", "我妹妹", "my sister"):
        subject = memory.about(name)
        assert (subject.name, len(subject.facts), [event.on.day for event in subject.events]) == ("Mei", 1, [2, 9])
    assert held(memory) == ["Mei is the user's sister"]
    listed = memory.browse(about="妹妹")
    assert [item.text for item in listed.items] == ["Swam with her", "Swam with her", *held(memory), "My sister Mei"]
    assert "2026-03-09" in cli("about", "妹妹").stdout and "swimming (2)" in cli("about").stdout


def test_forgetting_a_subject_takes_what_was_learned_about_it_and_offers_the_rest(memory, home):
    teach(memory, "Jonas is my ex", "An ex-partner", about=["Jonas"], aliases=["the drummer"])
    by_pronoun = teach(memory, "The flat was sold", "Sold a shared flat", about=["Jonas"], at=datetime(2025, 1, 1))
    by_alias = say(memory, "The drummer rang", session="other")
    teach(memory, "I keep bees", "Keeps bees", about=["bees"])
    erasure = memory.forget(about="Jonas")
    assert {by_pronoun, by_alias} <= {item.id for item in erasure.related}
    assert held(memory) == ["Keeps bees"] and on_disk(home, "jonas") == []


def test_a_learner_that_raises_loses_nothing(memory):
    source = say(memory, "I keep bees")

    def failing(messages, known):
        yield Finding("Keeps bees", [source])
        raise OSError

    with pytest.raises(OSError):
        memory.learn(failing)
    assert memory.facts() == [] and memory.learn(lambda *_: []).read == 1


def test_what_is_erased_while_it_is_read_is_not_learned(memory, home):
    gone, _ = say(memory, "I fly a zeppelin"), say(memory, "I keep bees")

    def learner(messages, known):
        if messages[0].id == gone:
            memory.forget(gone)
        return [Finding(f"Said: {message.text}", [messages[-1].id]) for message in messages]

    memory.learn(learner)
    assert held(memory) == ["Said: I keep bees"] and on_disk(home, "zeppelin") == []


def test_two_readers_of_one_store_read_nothing_twice(memory, home):
    said, read = [say(memory, f"Message {i} " * 300, session=f"s{i}") for i in range(30)], []

    def learn():
        with Memory(home) as own:
            own.learn(lambda messages, known: read.extend(m.id for m in messages) or time.sleep(0.02) or [])

    readers = [threading.Thread(target=learn) for _ in range(2)]
    for step in ("start", "join"):
        for reader in readers:
            getattr(reader, step)()
    assert sorted(read) == sorted(said)


def test_learning_travels_through_an_export(memory, cli, tmp_path):
    teach(memory, "My sister Mei", "Mei is the user's sister", kind="core", about=["Mei"], aliases=["妹妹"])
    teach(memory, "I have a cold", "Has a cold")
    memory.reject(memory.facts()[-1].id)
    say(memory, "Unread")
    cli("export", tmp_path / "all.jsonl")
    cli("--space", "copy", "import", tmp_path / "all.jsonl", "--no-embed")
    with Memory(space="copy") as copy:
        assert copy.about("妹妹") == memory.about("妹妹") and not copy.learning.waiting()
        assert copy.learn(lambda messages, _: [Finding("Has a cold", [messages[0].id])]).dropped == 1


def test_passing_over_an_open_sitting_is_work_in_proportion_to_its_length(memory):
    say(memory, "I keep bees.", datetime.now().astimezone() - timedelta(hours=2))
    connection, work = memory.db.connection, []
    for more in (30, 270):
        for number in range(more):
            say(memory, f"Remark {number}")
        steps = []
        connection.set_progress_handler(partial(steps.append, 1), 1)
        batch = next_batch(memory.db, ["new"], 2000, finished_only=True, before=1000)
        connection.set_progress_handler(None, 1)
        assert [message.text for message in batch.messages] == ["I keep bees."]
        work.append(len(steps))
    assert work[0] < work[1] <= 11 * work[0]


def test_the_model_reads_finished_sittings_together_and_only_once(api, memory):
    say(memory, "Prawns put me in hospital", at=EARLIER)
    say(memory, "我住在苏州", at=EARLIER + timedelta(minutes=5), session="other")
    say(memory, "This sitting is still open")
    api.learn = lambda body: finds("prawns put me", "The user is allergic to prawns", kind="core")
    learning = ModelLearning(memory, memory.settings)
    assert [learning.step(), learning.step()] == [True, False]
    [request] = api.learning_requests
    assert (
        "苏州" in text_in(request)
        and f"{EARLIER:%Y-%m-%d}" in text_in(request)
        and "still open" not in text_in(request)
    )
    assert request["model"].startswith("claude-haiku") and memory.db.value(
        "SELECT cost FROM usage WHERE kind = 'learn'"
    )
    Agent(memory, session="new").run("A pad thai recipe, please")
    assert "allergic to prawns" in api.requests[-1]["system"]


@pytest.mark.parametrize(("learn", "setting", "expected"), [(True, "true", 1), (False, "true", 0), (True, "false", 0)])
def test_an_agent_learns_in_the_background_only_if_asked_and_allowed(api, monkeypatch, learn, setting, expected):
    monkeypatch.setenv("HITHERTO_LEARN", setting)
    api.learn = lambda body: Say("", stall="before")
    with Memory() as memory:
        say(memory, "I keep bees", at=EARLIER)
        agent = Agent(memory, learn=learn)
        assert ("Learning" in memory.worker._jobs) == bool(expected)
        assert not expected or api.stalled.wait(60)
        assert agent.run("Hello").text == "OK."
    assert len(api.learning_requests) == expected


def test_the_daily_cap_and_a_failing_model_leave_messages_unread(api, memory):
    say(memory, "I keep bees", at=EARLIER)
    api.learn = lambda body: Fail(401)
    with pytest.raises(HithertoError):
        ModelLearning(memory, memory.settings).step()
    api.learn = lambda body: finds("I keep bees", "Keeps bees")
    capped = ModelLearning(memory, memory.settings.model_copy(update={"learn_daily_cost": 1e-9}))
    assert capped.step() and held(memory) == ["Keeps bees"]
    say(memory, "And hens", at=EARLIER, session="other")
    assert not capped.step() and memory.learning.waiting()


def test_a_message_that_the_model_declines_does_not_block_the_rest(api, memory):
    for text in ("Something vile", "I keep bees"):
        say(memory, text, session=text)
    api.learn = lambda body: Say(stop="refusal") if "vile" in text_in(body) else finds("I keep bees", "Keeps bees")
    assert memory.learn().set_aside == 1 and held(memory) == ["Keeps bees"]


def test_no_request_of_learning_is_over_the_budget(api, monkeypatch):
    monkeypatch.setenv("HITHERTO_BUDGET", "4000")
    with Memory() as memory:
        for i in range(60):
            memory.save(f"Fact number {i} is about the garden and its {i * 7919} seedlings")
            say(memory, f"第{i}天，我们去了菜市场，花了{i * 37}块。" * (i % 9 * 30 + 1))
        assert memory.learn().read == 60
    assert max(map(count, api.learning_requests)) <= 4000


def test_history_and_imports_are_sent_only_by_the_command_after_a_yes(api, cli, memory, tmp_path):
    (tmp_path / "2020-01-01.md").write_text("I keep bees")
    cli("import", tmp_path / "2020-01-01.md", "--no-embed")
    api.learn = lambda body: finds("I keep bees", "Keeps bees")
    assert not ModelLearning(memory, memory.settings).step() and memory.learn().read == 0
    assert "about $0.01" in cli("learn", stdin="n\n", code=1).stderr and api.learning_requests == []
    assert "1 learned" in cli("learn", stdin="y\n").stdout and "Nothing is unread" in cli("learn").stdout


def test_ask_catches_up_after_it_has_answered_and_says_from_which_words(api, cli, memory):
    say(memory, "Lovely day. I keep bees now.", at=EARLIER)
    api.learn = lambda body: finds("I keep bees", "The user keeps bees")
    done = cli("ask", "Hello")
    assert done.stdout == "OK.\n" and "from “I keep bees”" in done.stderr
    assert "learned" not in cli("chat", stdin=f"/reject {memory.facts()[0].id}\n").stderr and memory.facts() == []


def test_the_page_and_the_api_show_what_was_learned_and_undo_it(memory):
    teach(memory, "My sister <b>Mei</b> rang", "Mei is the user's sister", kind="core", about=["Mei"])
    [fact] = memory.facts()
    with serving(memory) as server, client_of(server) as client:
        for page in ("/ui/about", "/ui/chat"):
            assert "From “My sister &lt;b&gt;Mei" in client.get(page).text
        assert fact.id in client.get("/ui/about?name=my sister").text
        assert (
            client.get("/about").json()["profile"][0]["id"] == client.get("/subject?name=mei").json()["facts"][0]["id"]
        )
        client.post(f"/ui/learned/{fact.id}").raise_for_status()
        assert memory.facts() == [] and client.post(f"/reject/{fact.id}").status_code == 404


def test_the_text_of_a_file_is_not_read_as_the_users_words(api, load, memory, tmp_path):
    load(pdf_of("I am allergic to nuts"), "letter.pdf")
    attached = [{"file_name": "cv.pdf", "extracted_content": "I am a vet"}]
    load([{"uuid": "c", "chat_messages": [{"sender": "human", "text": "Check my friend's", "attachments": attached}]}])
    load("I keep bees", "note.md")
    Agent(memory).run("Sum it up", files=[tmp_path / "letter.pdf"])
    with moved(memory, tmp_path) as other:
        assert set(read(memory)) == set(read(other)) == {"Check my friend's", "I keep bees", "Sum it up", "OK."}


def test_what_a_note_no_longer_says_is_not_read_until_it_comes_back(load, memory):
    load("I keep bees\n\nI drive a Fiat", "note.md")
    load("I keep bees\n\nI drive a Volvo now", "note.md")
    assert read(memory) == ["I keep bees", "I drive a Volvo now"]
    assert memory.learning.backlog(["import"]).messages == 0
    load("I drive a Fiat", "note.md")
    assert read(memory) == ["I drive a Fiat"]


def test_old_history_does_not_overwrite_what_was_said_again_since(memory):
    for year, city in [(2020, "York"), (2024, "York"), (2022, "Leeds")]:
        teach(memory, f"I live in {city}", f"The user lives in {city}", datetime(year, 1, 1), key="home", about=[city])
    assert [(fact.valid_from.year, *fact.about) for fact in memory.history("home")] == [
        (2020, "York"),
        (2022, "Leeds"),
        (2024, "York"),
    ]
    assert held(memory) == ["The user lives in York"]


def test_a_passing_state_ends_when_its_latest_telling_says(memory):
    today = date.today()
    for hours_ago, days_left in [(9, 1), (1, 14), (5, 3)]:
        at = datetime.now() - timedelta(hours=hours_ago)
        teach(memory, "I am in Rome", "The user is in Rome", at, valid_to=today + timedelta(days_left))
    assert [fact.valid_to.date() for fact in memory.facts()] == [today + timedelta(14)]


def test_a_change_that_was_proposed_is_learned_once_the_pin_is_gone(memory):
    pinned = memory.save("I live in York", key="home", pinned=True)
    teach(memory, "I moved to Leeds", "The user lives in Leeds", key="home")
    memory.unpin(pinned.id)
    teach(memory, "Here in Leeds it rains", "The user lives in Leeds", key="home")
    assert held(memory) == ["The user lives in Leeds"]


def test_a_subject_has_the_saved_facts_that_name_it(memory):
    memory.save("Mei lives in York", key="mei_city")
    memory.save("Mei lives in Łódź", key="mei_city")
    memory.save("Meike plays chess")
    memory.save("My sister is allergic to nuts")
    teach(memory, "Mei is my sister", "Mei is the user's sister", about=["Mei"], aliases=["my sister"])
    subject = memory.about("my sister")
    assert [fact.text for fact in (*subject.earlier, *subject.facts)] == [
        "Mei lives in York",
        "Mei lives in Łódź",
        "My sister is allergic to nuts",
        "Mei is the user's sister",
    ]
    assert [fact.text for fact in memory.about("lodz").facts] == ["Mei lives in Łódź"]
