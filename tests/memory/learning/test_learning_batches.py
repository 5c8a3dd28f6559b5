"""Read means read: every word is shown, and a bad reply or a bad sitting costs only itself."""

import json
import re
import shutil
import tempfile
from datetime import datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hitherto import Agent, Finding, HithertoError, Memory
from hitherto.settings import load
from support.fake_anthropic import Fail, Say, count, text_in
from support.serving import client_of, serving
from tests import ROOT
from tests.memory.learning.test_learning import EARLIER, finds, held, say, teach

SCRIPTS = {"latin": ("w{}x", " "), "chinese": ("字{}词", "，"), "russian": ("сл{}во", " "), "lines": ("l{}x", "\n")}
MESSAGES = st.tuples(st.sampled_from(list(SCRIPTS)), st.sampled_from([1, 3, 12, 90, 900]), st.booleans())


def fill(memory, messages):
    """Returns every word that the user said. No two are the same."""
    words, at = [], datetime(2025, 1, 1)
    with memory.db.write():
        for script, length, new_sitting in messages:
            (word, space), at = SCRIPTS[script], at + timedelta(hours=9 * new_sitting, minutes=1)
            words += (own := [word.format(len(words) + number) for number in range(length)])
            say(memory, space.join(own), at)
            say(memory, "这是一条很长的回复。" * (length % 50 + 1), at, role="assistant")
    return words


@settings(max_examples=12)
@given(st.lists(MESSAGES, min_size=1, max_size=25), st.sampled_from([3000, 4000, 8000, 32_000]))
def test_every_word_of_a_message_that_is_marked_read_was_in_a_request(api, messages, budget):
    api.learning_requests.clear()
    with (
        tempfile.TemporaryDirectory() as home,
        Memory(settings=load(home=home, budget=budget), one_shot=True) as memory,
    ):
        words = fill(memory, messages)
        assert memory.learn().read == len(messages) and not memory.learning.waiting()
    shown = set(re.findall(r"\w+", " ".join(map(text_in, api.learning_requests))))
    assert set(words) <= shown and max(map(count, api.learning_requests)) <= budget


def test_every_word_under_a_models_digest_was_in_a_request(api, memory):
    words = fill(memory, [("latin", 900, False), *[("chinese", 12, False)] * 20])
    say(memory, "That is all.")
    Agent(memory, budget=4000).compact()
    assert memory.db.column("SELECT method FROM digests") == ["model"] and max(map(count, api.digest_requests)) <= 4000
    assert set(words) <= set(re.findall(r"\w+", " ".join(map(text_in, api.digest_requests))))


@pytest.mark.parametrize(
    "bad", [Say("I can't help with that."), Say(stop="refusal"), Say("{", stop="max_tokens"), Fail(400)]
)
def test_a_bad_sitting_is_set_aside_and_named_and_the_rest_goes_on(api, cli, memory, bad):
    for hours, text in enumerate(("I like tea", "Something vile", "I keep bees")):
        say(memory, text, EARLIER - timedelta(hours=9 - hours), session=f"talk {hours}")
    api.learn = lambda body: bad if "vile" in text_in(body) else finds("I keep bees", "Keeps bees")
    done = memory.learn()
    assert (done.read, done.set_aside, held(memory)) == (2, 1, ["Keeps bees"])
    assert [(each.session, each.messages) for each in memory.learning.set_aside()] == [("talk 1", 1)]
    if isinstance(bad, Fail):
        assert "talk 1" in cli("about").stderr and "talk 1" in cli("doctor", code=1).stdout
        with serving(memory) as server, client_of(server) as client:
            assert "set aside" in client.get("/ui/about").text
    assert memory.learn(lambda *_: []).read == 1 and memory.learning.set_aside() == []


def test_a_model_that_fails_on_everything_stops_the_run(api, memory):
    for number in range(40):
        say(memory, f"Remark {number}", session=str(number))
    api.learn = lambda body: Fail(400)
    with pytest.raises(HithertoError, match="one sitting after another"):
        memory.learn()
    assert len(api.learning_requests) < 20 and memory.learn(lambda *_: []).read == 40


def test_an_untidy_reply_keeps_its_sound_findings(api, memory):
    say(memory, "I keep bees and hens and goats and ducks")
    found = [
        {"quote": "bees", "text": "Keeps bees", "sources": [1], "replaces": None, "kind": "Fact", "about": None},
        {"Quote": "hens", "Text": "Keeps hens", "sources": "1", "kind": "hobby", "about": "hens", "on": "soon"},
        {"quote": "goats", "text": None, "sources": [1]},
        {"text": "Keeps llamas", "sources": [1]},
        "nonsense",
        {"quote": "ducks", "text": "Keeps ducks", "sources": [1], "sensitive": "false", "until": 7},
    ]
    reply = json.dumps({"findings": found})
    api.learn = lambda body: Say(f'<think>{{"findings": []}}</think>Here {{you}} go:\n```json\n{reply}\n```')
    done = memory.learn()
    assert held(memory) == ["Keeps bees", "Keeps hens", "Keeps ducks"] and (done.read, done.dropped) == (1, 3)


def test_an_answer_to_a_question_for_a_password_stays_masked_in_the_next_request(api, memory):
    say(memory, "What is the wifi password?", role="assistant")
    say(memory, "sunflower99")
    memory.learn()
    say(memory, "I keep bees")
    memory.learn()
    assert "(read before) [secret]" in text_in(api.learning_requests[1])
    assert "sunflower" not in "".join(map(text_in, api.learning_requests))


def test_reading_again_finds_what_was_missed_and_respects_what_the_user_decided(memory):
    texts = ["The user keeps bees", "The user is vegan", "Mei is the user's mother", "The user owns a zeppelin"]
    sources = [teach(memory, f"Message number {i}", text) for i, text in enumerate(texts)]
    _, vegan, mother, zeppelin = memory.facts()
    memory.reject(vegan.id)
    memory.save("Mei is my sister", replaces=mother.id)
    memory.forget(zeppelin.id)
    found = [Finding(text, [source]) for text, source in zip(texts, sources, strict=True)]
    assert memory.learn(lambda *_: [*found, Finding("The user hums", sources[:1])], again=True).added == 1
    assert held(memory) == ["The user keeps bees", "Mei is my sister", "The user hums"]


def test_a_store_that_an_earlier_release_learned_from_is_told_once_and_reads_again_after_a_yes(api, cli, home):
    import sqlite3

    home.mkdir()
    shutil.copy(ROOT / "tests/stores/008_shortcuts.db", home / "memory.db")
    with sqlite3.connect(home / "memory.db") as old:
        old.execute("UPDATE messages SET unread = NULL")
        old.execute("UPDATE steps SET kind = 'learn' WHERE seq = (SELECT min(seq) FROM steps)")
    old.close()
    assert ["learn --again" in cli("about").stderr for _ in range(2)] == [True, False]
    assert "would go to" in cli("learn", "--again", stdin="n\n", code=1).stderr
    assert "Nothing is unread" in cli("learn").stdout and api.learning_requests == []
    cli("learn", "--again", stdin="y\n")
    assert "name the boat Tern" in text_in(api.learning_requests[0])


def test_about_says_when_nothing_will_be_read(cli):
    assert "will not be read" in cli("about").stderr
