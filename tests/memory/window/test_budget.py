"""Token accounting: whatever is said and however it is counted, requests fit and turns go on."""

import random
import tempfile

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hitherto import Agent, Memory, Notice
from hitherto.library.agent import full_assistant
from hitherto.memory import tokens
from hitherto.memory.messages import text_of
from hitherto.memory.records.frames import Prefix
from hitherto.memory.window.prompter import Prompter
from support import fake_anthropic
from support.counting import COUNTERS, KINDS, material
from support.fake_anthropic import Fail, Say, count
from tests.calling import offered

SYSTEM = "You are a careful assistant, who answers in the user's own language. " * 40
stretches = st.tuples(st.sampled_from(KINDS), st.sampled_from([20, 80, 400, 2000, 9000]), st.integers(1, 12))


def converse(memory, history, counter, budget=4000, report=lambda counted: counted):
    """Each request's tokens as the provider counts them, under the loop's own order of steps."""
    session, chance = memory.session(), random.Random(0)
    prompter = Prompter(memory.db, "main", budget, Prefix("model", SYSTEM, []))
    for kind, length, turns in history:
        for _ in range(turns):
            session.append({"role": "user", "content": material(kind, length, chance)})
            prompter.refresh()
            if prompter.tokens(prompter.window()) > budget:
                prompter.compact(None)
            view = prompter.window()
            counted = counter(view.system) + sum(4 + counter(text_of(each["content"])) for each in view.messages)
            prompter.observe(view, report(counted))
            session.append({"role": "assistant", "content": material(kind, min(length, 300), chance)})
            yield counted


def notices(agent, text):
    return [event.message for event in agent.stream(text) if isinstance(event, Notice)]


@settings(max_examples=25)
@given(st.lists(stretches, min_size=2, max_size=5), st.sampled_from(list(COUNTERS)))
@example([("figures", 80, 30), ("English", 9000, 3)], "by script")
@example([("mixed", 20, 120), ("Russian", 400, 10), ("Hebrew", 400, 10)], "by script")
def test_no_mix_of_text_and_way_of_counting_goes_over_the_budget(history, counter):
    with tempfile.TemporaryDirectory() as folder, Memory(folder) as memory:
        assert max(converse(memory, history, COUNTERS[counter])) <= 4000


def test_a_provider_that_counts_every_byte_is_learnt_from_its_first_reply(memory):
    sizes = list(converse(memory, [("Chinese", 100, 30)], lambda text: len(text.encode()), budget=8000))
    assert 6000 < max(sizes) <= 8000


@pytest.mark.parametrize("wild", [1, 10**9])
def test_wild_counts_never_lock_a_session_and_leave_no_lasting_harm(memory, wild):
    counter = COUNTERS["by script"]
    assert max(converse(memory, [("English", 400, 20)], counter, report=lambda _: wild)) <= 4000
    assert 3000 < max(converse(memory, [("English", 400, 30)], counter)) <= 4000


def test_russian_through_the_chat_stays_in_budget(api, memory, monkeypatch):
    monkeypatch.setattr(fake_anthropic, "count_text", COUNTERS["by script"])
    api.respond = lambda body: Say(material("Russian", 300, None))
    agent = Agent(memory, budget=4000)
    for i in range(14):
        assert agent.run(f"{material('Russian', 300, None)} {i}").stop == "end_turn"
    assert max(map(count, api.requests + api.digest_requests)) <= 4000


def test_nothing_is_learnt_while_the_vocabulary_is_missing(memory, monkeypatch):
    monkeypatch.setattr(tokens, "has_vocabulary", lambda: False)
    list(converse(memory, [("English", 400, 3)], lambda text: 5 * len(text)))
    assert memory.db.column("SELECT key FROM meta WHERE key LIKE 'scale:%' OR key LIKE 'fixed:%'") == []
    assert memory.db.column("SELECT anchor FROM frames WHERE anchor IS NOT NULL") == []


def test_raising_the_budget_sends_all_the_pins_that_then_fit(api, memory):
    for i in range(30):
        memory.save(f"Standing rule number {i} of the house", pinned=True)
    assert "Unpin some, or raise the budget" in notices(Agent(memory, budget=4000), "thanks")[0]
    assert notices(Agent(memory, budget=32_000), "thanks") == []
    assert api.requests[0]["system"].count("Standing rule") < api.requests[1]["system"].count("Standing rule") == 30


def test_a_server_that_cuts_the_prompt_is_reported_once(api, memory, monkeypatch):
    monkeypatch.setattr(fake_anthropic, "count", lambda body: min(count(body), 1500))
    api.respond = lambda body: Say("OK.", thinking=False)
    agent = Agent(memory)
    told = [line for i in range(5) for line in notices(agent, f"{material('English', 2000, None)} {i}")]
    assert len(told) == 1 and "cutting the prompt" in told[0]


def test_digests_that_fall_back_say_so_once_until_they_have_worked_again(api, memory):
    agent, working = Agent(memory, budget=4000), api.digest

    def warnings():
        said = [line for i in range(8) for line in notices(agent, f"{material('English', 2000, None)} {i}")]
        return [line for line in said if "extractive" in line and "no such format" in line]

    api.digest = failing = lambda body: Fail(400, "no such format")
    assert len(warnings()) == 1 and len(api.digest_requests) > 1
    api.digest = working
    assert warnings() == []
    api.digest = failing
    assert len(warnings()) == 1


def test_file_tools_are_not_offered_without_a_folder(api, memory):
    full_assistant(memory).run("thanks")
    assert "calculator" in offered(api.requests[0]) and not [n for n in offered(api.requests[0]) if "file" in n]
    full_assistant(memory, only=["read_file", "calculator"]).run("thanks")
    assert offered(api.requests[1]) == ["calculator"]
