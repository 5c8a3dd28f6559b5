"""The OpenAI-style provider, through the real SDK against the strict fake."""

import json

import pytest

from hitherto import Agent, HithertoError, Memory, Text
from support.fake_anthropic import Fail, Say, text_in
from support.fake_openai import count
from tests.calling import chatter, configured, echo, results_of


def test_text_streams_and_parallel_calls_make_a_round_trip(compatible, memory):
    compatible.script += [Say(calls=[("echo", {"text": "一"}), ("echo", {"text": "二"})]), Say("Both came back.")]
    *events, reply = Agent(memory, tools=[echo]).stream("OK")
    assert [event.text for event in events if isinstance(event, Text)] == ["Both ca", "me back."]
    assert [(m["role"], m["content"][-1]) for m in compatible.requests[1]["messages"][-2:]] == [
        ("tool", "一"),
        ("tool", "二"),
    ]
    first = next(iter(memory.views.usage.steps(reply.turn).values()))
    assert (first.request_id, first.input_tokens, reply.cost) == ("req_1", count(compatible.requests[0]), None)


def test_fenced_arguments_are_unwrapped_and_broken_ones_go_back_as_errors(compatible, memory):
    written = ['```json\n{"text": "fenced"}\n```', '{"text": "cut', "[1]", '{"txet": "a"}']
    calls = [*(("echo", arguments) for arguments in written), ("functions.echo", "{}")]
    fenced, *failed = results_of(compatible, Agent(memory, tools=[echo]), *calls)
    assert fenced.text == "fenced"
    causes = ["not a valid JSON object", "not a valid JSON object", "text: Field required", "forget_memory, echo"]
    for message, cause in zip(compatible.requests[-1]["messages"][-len(failed) :], causes, strict=True):
        assert message["content"].startswith("Error: ") and cause in message["content"]


def test_a_call_that_the_length_limit_cut_is_not_run(compatible, memory):
    compatible.script += [Say(calls=[("save_memory", {"value": "I am aller"})], stop="length")]
    assert Agent(memory).run("OK").steps == 2
    assert memory.facts() == []


def test_a_session_changes_provider_and_back_with_its_calls(api, compatible, memory):
    for fake, model, word in [(api, "claude-sonnet-5-6", "one"), *[(compatible, None, w) for w in ("two", "three")]]:
        results_of(fake, Agent(memory, tools=[echo], model=model), ("echo", {"text": word}))
    assert Agent(memory, tools=[echo], model="claude-sonnet-5-6").run("OK").text == "OK."
    assert all(
        word in text_in(body) for word in ("one", "three") for body in (api.requests[-1], compatible.requests[-1])
    )


def test_digests_stay_with_the_local_server_and_requests_within_budget(api, compatible, home):
    with configured(home, "digest_model = 'claude-haiku-5-5'") as memory:
        chatter(Agent(memory, budget=4000), 25)
    assert "A local digest." in text_in(compatible.requests[-1])
    assert max(map(count, compatible.requests + compatible.digest_requests)) <= 4000
    assert api.requests + api.digest_requests == []


@pytest.mark.parametrize(
    "failure", [Fail(503), *(Say("Par", fault=f) for f in ("error_event", "drop", "early_end", "empty"))]
)
def test_a_transient_failure_is_tried_again(compatible, memory, failure):
    compatible.script += [failure, Say("Whole.")]
    assert Agent(memory).run("OK").text == "Whole."


def test_timeouts_retries_and_extra_options_are_settings(compatible, home):
    compatible.respond = lambda body: Fail(503)
    config = "retries = 1\nrequest_options.reasoning_effort = 'none'"
    with configured(home, config) as memory, pytest.raises(HithertoError, match="busy or failing"):
        Agent(memory).run("OK")
    assert [body["reasoning_effort"] for body in compatible.requests] == ["none", "none"]
    compatible.respond = lambda body: Say("Late.", delay=5)
    with (
        configured(home, "retries = 0\ntimeout = 0.1") as memory,
        pytest.raises(HithertoError, match="HITHERTO_TIMEOUT"),
    ):
        Agent(memory).run("OK")


def test_an_overflow_compacts_and_tries_once_more(compatible, memory):
    agent = Agent(memory)
    chatter(agent, 6)
    compatible.script += [Fail(400, "the request exceeds the available context size")]
    assert agent.run("OK").text == "OK."
    assert count(compatible.requests[-1]) < count(compatible.requests[-2])


def test_an_error_never_shows_the_key(compatible, home, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    compatible.script += [Fail(400, "bad request for sk-very-secret")]
    with Memory(home) as memory, pytest.raises(HithertoError, match=r"bad request for \[key\]"):
        Agent(memory).run("OK")


def test_the_chat_changes_model_with_a_command(api, compatible, cli):
    done = cli("chat", stdin="OK\n/model claude-opus-5-5\nthanks\n")
    assert "The model is claude-opus-5-5" in done.stdout
    assert (len(compatible.requests), api.requests[0]["model"]) == (1, "claude-opus-5-5")
    assert "OK." in json.dumps(api.requests[0]["messages"])
