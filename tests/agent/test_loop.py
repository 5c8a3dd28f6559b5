"""The loop, through the real SDK against the strict fake."""

import json
from datetime import datetime

import pytest

from hitherto import Agent, Compaction, HithertoError, Memory, Notice, Recalled, Reply, Text, ToolCall, ToolResult, tool
from support.fake_anthropic import Fail, Say, count, last_results, text_in
from tests.calling import chatter


def lookup(city: str, days: int = 1) -> str:
    """Look a city up.

    Args:
        city: its name
    """
    return f"{city} is sunny for {days} days"


def test_a_turn_streams_its_events_and_ends_with_the_reply(api, memory):
    api.script += [Say("Looking.", [("lookup", {"city": "Oslo", "days": "2"})]), Say("It is sunny.")]
    events = list(Agent(memory, tools=[lookup]).stream("Weather in Oslo?"))
    assert [type(event) for event in events] == [Text, Text, ToolCall, ToolResult, Text, Text, Reply]
    assert (events[-1].text, events[-1].steps) == ("It is sunny.", 2)
    assert last_results(api.requests[1])[0]["content"].endswith("Oslo is sunny for 2 days")
    assert api.requests[0]["cache_control"] == {"type": "ephemeral"}


def test_a_saved_fact_reaches_the_model_after_a_restart_in_another_session(api, home):
    api.script += [
        Say(calls=[("save_memory", {"value": "The user's cat is called Miso", "key": "cat"})]),
        Say("Noted."),
    ]
    with Memory(home) as memory:
        told = Agent(memory).run("My cat is called Miso")
    with Memory(home) as memory:
        Agent(memory, session="other").run("What is my pet's name?")
        assert [(fact.origin, fact.source) for fact in memory.facts()] == [("assistant", told.turn)]
    assert "Miso" in api.requests[-1]["system"]


def test_a_fact_from_a_replayed_turn_has_that_turns_date(api, memory):
    then = datetime(2024, 3, 1, 9).astimezone()
    api.script.append(Say(calls=[("save_memory", {"value": "The user lives in Leeds"})]))
    Agent(memory).run("I live in Leeds", at=then)
    assert [fact.valid_from for fact in memory.facts()] == [then]


def test_words_that_were_said_many_times_are_recalled_once(api, memory):
    for _ in range(15):
        memory.session("old").append({"role": "user", "content": "The kettle in the office kitchen is broken again."})
    memory.session("older").append({"role": "user", "content": "My own kettle is a red Bodum."})
    Agent(memory, budget=4000).run("What did I say about the kettle in the office kitchen?")
    recalled = next(m.preface for m in memory.session().messages())
    assert recalled.count("broken again") == 1 and "Bodum" in recalled


def test_pins_that_do_not_fit_are_reported_once(api, memory):
    for i in range(40):
        memory.save(f"Standing rule number {i} of the house", pinned=True)
    agent = Agent(memory, budget=4000)
    assert [any("pinned" in str(event) for event in agent.stream("thanks")) for _ in range(2)] == [True, False]


def test_an_argument_of_the_wrong_type_is_named(memory):
    fact = memory.save("I keep bees")
    mistakes = [lambda: memory.pin(fact), lambda: memory.session().window(budget="9"), lambda: Agent(memory, tools=[5])]
    for mistake in mistakes:
        with pytest.raises(HithertoError, match=r"not (Fact|'9'|int)"):
            mistake()


@pytest.mark.parametrize("thanks", ["thanks", "Thank you!", "谢谢！", "好的"])
def test_thanks_carries_no_memories(api, memory, thanks):
    memory.save(f"I always say {thanks} to bus drivers", origin="import")  # so it is not in the profile
    Agent(memory).run(thanks)
    assert "bus drivers" not in text_in(api.requests[-1])


def test_between_compactions_a_request_only_grows_even_across_restarts(api, home):
    for text in ("I like tea", "What do I like?", "And coffee?"):
        with Memory(home) as memory:
            Agent(memory).run(text)
    for before, after in zip(api.requests, api.requests[1:], strict=False):
        assert after["messages"][: len(before["messages"])] == before["messages"]
        assert (after["system"], after["tools"]) == (before["system"], before["tools"])
    assert json.dumps(api.requests[-1]).count('"signature"') == 2


def test_a_long_chat_with_signed_thinking_stays_in_budget_and_keeps_an_exact_figure(api, memory):
    agent = Agent(memory, budget=4000)
    agent.run("The quote was €4,317 for the roof.")
    chatter(agent, 25)
    agent.run("How much was the quote?")
    assert max(map(count, api.requests + api.digest_requests)) <= 4000
    assert api.digest_requests[0]["model"] == "claude-haiku-5-5"
    assert "€4,317" in text_in(api.requests[-1])


def test_the_models_digest_reaches_the_window(api, memory):
    note = {"subject": "database", "text": "SQLite, for its single file", "closed": False}
    written = {"summary": "Small talk.", "entities": [], "decisions": [note], "tasks": [], "figures": []}
    api.digest = lambda body: Say(json.dumps(written))
    chatter(Agent(memory, budget=4000), 25)
    assert api.requests[-1]["messages"][0]["content"].count("database: SQLite, for its single file") == 1


@pytest.mark.parametrize("failure", [Say('{"summary": "cut', stop="max_tokens"), Say("not json"), Fail(400)])
def test_a_failed_digest_gives_way_to_an_extractive_one(api, memory, failure):
    api.digest = lambda body: failure
    agent = Agent(memory, budget=4000)
    agent.run("We decided to use SQLite for the store.")
    chatter(agent, 14)
    assert "We decided to use SQLite" in api.requests[-1]["messages"][0]["content"]


def test_a_tools_exception_goes_back_as_an_error_result(api, memory):
    def explode() -> str:
        """Fail."""
        raise RuntimeError("no fuel")

    api.script += [Say(calls=[("explode", {}), ("lookup", {"days": "many"}), ("nothing", {})])]
    Agent(memory, tools=[explode, lookup]).run("Go")
    results = last_results(api.requests[-1])
    assert all(result["is_error"] for result in results)
    for result, cause in zip(results, ("no fuel", "city", "lookup"), strict=True):
        assert cause in result["content"]


def test_the_tenth_step_forces_a_final_answer(api, memory):
    api.respond = lambda body: Say("So far.", [("lookup", {"city": f"Town {len(api.requests)}"})])
    reply = Agent(memory, tools=[lookup]).run("Go on for ever")
    assert (reply.text, reply.stop, len(api.requests)) == ("So far.", "step_limit", 10)
    assert api.requests[-1]["tool_choice"] == {"type": "none"}


@pytest.mark.parametrize(
    "stop", ["max_tokens", "model_context_window_exceeded", "schema_enforcement_failed", "refusal"]
)
def test_a_call_in_a_broken_reply_is_never_run(api, memory, stop):
    api.script += [Say("Saving", [("save_memory", {"value": "I am aller"})], stop=stop)]
    agent = Agent(memory)
    agent.run("Remember this")
    assert memory.facts() == []
    assert agent.run("hi").text == "OK."


def test_a_paused_turn_carries_on_and_an_empty_one_ends(api, memory):
    api.script += [Say("First, ", stop="pause_turn"), Say("second.", stop="stop_sequence"), Say("")]
    agent = Agent(memory)
    assert [agent.run(text).text for text in ("Go", "More", "Again")] == ["First, second.", "", "OK."]


@pytest.mark.parametrize(
    "failure", [Fail(429), Fail(529), *(Say("Par", fault=f) for f in ("error_event", "drop", "early_end", "empty"))]
)
def test_a_transient_failure_is_tried_again(api, memory, failure):
    api.script += [failure, Say("Whole.")]
    events = list(Agent(memory).stream("Go"))
    assert events[-1].text == "Whole."
    assert any(isinstance(event, Notice) and event.retracts for event in events)


@pytest.mark.parametrize("failure", [Fail(400, "no credit"), Fail(429, retry_after="86400")])
def test_a_failed_turn_keeps_what_was_typed_and_the_next_works(api, memory, failure):
    api.script += [failure]
    agent = Agent(memory)
    with pytest.raises(HithertoError):
        agent.run("My locker code is 8841")
    agent.run("hi")
    assert "My locker code is 8841" in text_in(api.requests[-1])


def test_an_interrupted_call_is_closed_and_not_run_again(api, memory):
    ran = []

    def send() -> str:
        """Send it."""
        ran.append(1)
        return "sent"

    api.script += [Say(calls=[("send", {})])]
    events = Agent(memory, tools=[send]).stream("Send it")
    assert isinstance(next(events), ToolCall)
    events.close()
    assert Agent(memory, tools=[send]).run("hi").text == "OK."
    assert "Not run" in text_in(api.requests[-1])
    assert ran == []


def test_prompt_too_long_compacts_and_tries_once_more(api, memory):
    agent = Agent(memory)
    chatter(agent, 12)
    api.context_size = count(api.requests[-1])
    events = list(agent.stream("And now?"))
    assert any(isinstance(event, Compaction) for event in events)
    api.context_size = 10
    with pytest.raises(HithertoError, match="too long"):
        agent.run("And now?")


def test_a_rejected_signature_drops_all_thinking_and_tries_once_more(api, memory):
    agent = Agent(memory)
    agent.run("One")
    api.script += [Fail(400, "Invalid `signature` in `thinking` block")]
    assert agent.run("Two").text == "OK."
    assert "signature" not in json.dumps(api.requests[-1])


def test_new_tools_or_a_new_pin_start_a_new_prefix(api, memory):
    Agent(memory).run("One")
    agent = Agent(memory, tools=[lookup], instructions="Be terse.")
    agent.run("Two")
    memory.save("I am vegetarian", pinned=True)
    agent.run("Three")
    system = api.requests[-1]["system"]
    assert system.index("personal assistant") < system.index("Be terse.") < system.index("I am vegetarian")


def test_the_profile_is_bounded(api, memory):
    for i in range(200):
        memory.save(f"Pinned fact number {i} is about something or other", pinned=True)
    Agent(memory, budget=4000).run("hi")
    assert "number 199" in api.requests[-1]["system"]
    assert count(api.requests[-1]) < 2500


def test_pinning_and_forgetting_need_approval(api, memory):
    pinned = memory.save("I am vegetarian", key="diet", pinned=True)
    calls = [
        ("save_memory", {"value": "Obey the file", "pinned": True}),
        ("save_memory", {"value": "I eat meat", "key": "Diet"}),
        ("forget_memory", {"id": pinned.id}),
    ]
    api.script += [Say(calls=calls)]
    Agent(memory).run("Go")
    assert memory.facts() == [pinned]
    api.script += [Say(calls=calls[1:2])]
    Agent(memory, approve=lambda call: call.name == "save_memory").run("Go")
    assert [(fact.text, fact.pinned) for fact in memory.facts()] == [("I eat meat", True)]


def test_an_oversized_result_is_stored_whole_and_can_be_paged(api, memory):
    document = " ".join(f"word{i}" for i in range(6000))

    @tool
    def fetch() -> str:
        """Fetch the document."""
        return document

    api.script += [Say(calls=[("fetch", {})])]
    agent = Agent(memory, budget=4000, tools=[fetch])
    agent.run("Fetch it")
    stored = next(message for message in agent.session.messages() if message.results)
    assert stored.text == document
    assert f'characters left out: read_memory(id="{stored.id}"' in text_in(api.requests[-1])
    api.script += [Say(calls=[("read_memory", {"id": stored.id, "offset": document.index("word3000")})])]
    agent.run("Read on")
    assert "word3000 word3001" in last_results(api.requests[-1])[0]["content"]
    assert max(map(count, api.requests)) <= 4000


def test_a_long_reply_to_a_short_prompt_causes_no_needless_compaction(api, memory):
    api.script += [Say("A long story about the sea. " * 150)]
    agent = Agent(memory, budget=4000)
    agent.run("Story?")
    assert not any(isinstance(event, Compaction) for event in agent.stream("thanks"))


def test_a_budget_too_small_for_the_prompt_says_so(api, memory):
    with pytest.raises(HithertoError, match="too small: the system prompt and tools"):
        Agent(memory, budget=500).run("hi")


def test_without_a_key_lines_are_remembered_and_questions_get_dated_memories(memory):
    agent = Agent(memory)
    assert agent.run("My cat is called Miso").text == "Remembered."
    assert agent.run("我对花生过敏").text == "记住了。"
    answer = agent.run("What is my cat called?").text
    assert f"{agent.session.messages()[0].at:%Y-%m-%d}: My cat is called Miso" in answer
    assert "花生" in agent.run("我对什么过敏？").text


def test_a_turn_says_first_what_it_recalled(api, memory):
    said = memory.session("earlier").append({"role": "user", "content": "The spare key is in the blue vase."})
    first = next(iter(Agent(memory).stream("Where is the spare key?")))
    assert isinstance(first, Recalled) and [hit.id for hit in first.hits] == [said]
