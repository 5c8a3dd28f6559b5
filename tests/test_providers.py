"""Each service's own rules, which the fakes enforce."""

import json

import pytest

from hitherto import Agent, HithertoError, Text
from hitherto.agent.models import chat_completions, claude, prices
from hitherto.agent.models.model import Usage
from hitherto.tools.schemas import ForeignSchema
from hitherto.tools.stop import Stop
from support import fake_openai
from support.fake_anthropic import Fail, Say, check_schema, text_in
from tests.calling import chatter, configured, echo, result_of, results_of


@pytest.fixture(autouse=True)
def pauses(monkeypatch):
    """The waits between tries, which are not sat out. What was learnt of a port's last server is forgotten."""
    waited = []
    monkeypatch.setattr(Stop, "sleep", lambda self, seconds: seconds and waited.append(seconds))
    monkeypatch.setattr(chat_completions, "_dialects", {})
    monkeypatch.setattr(claude, "_without_updates", set())
    return waited


def complaints(fake):
    said, fake.rejected = fake.rejected, []
    return said


def test_a_refusal_gives_its_reason(api, memory):
    api.script.append(Say(stop="refusal", details={"category": "cyber", "explanation": "It could do harm."}))
    assert any("cyber: It could do harm." in getattr(event, "message", "") for event in Agent(memory).stream("OK"))


@pytest.mark.parametrize("model", ["claude-sonnet-5-6", "claude-haiku-5-5"])
def test_an_answer_beside_a_call_is_shown_returned_and_sent_back_once(api, memory, model):
    api.script += [Say(update="It is in Lisbon.", calls=[("echo", {"text": "a"})]), Say("", thinking=False)]
    agent = Agent(memory, tools=[echo], model=model)
    *events, reply = agent.stream("OK")
    assert "".join(event.text for event in events if isinstance(event, Text)) == reply.text == "It is in Lisbon."
    agent.run("OK")
    assert text_in(api.requests[-1]).count("It is in Lisbon.") == 1


def test_a_gateway_that_refuses_the_beta_is_asked_for_it_once(api, memory):
    api.knows_betas = False
    assert [Agent(memory).run("OK").text for _ in range(2)] == ["OK.", "OK."]
    assert len(complaints(api)) == 1


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (Fail(401), "Check ANTHROPIC_API_KEY"),
        (Fail(403, "Not in this workspace"), "denied permission .Not in this workspace"),
        (Fail(429, retry_after=None, code="enforced_spend_limit_reached"), "billing"),
        (Fail(400, body={"error": "no such thing"}), "request: no such thing"),
        (Fail(422, body={"detail": [{"msg": "field missing"}]}), "request: field missing"),
    ],
)
def test_a_lasting_failure_names_its_cause_and_is_not_tried_again(api, memory, failure, cause):
    api.script.append(failure)
    with pytest.raises(HithertoError, match=cause):
        Agent(memory).run("OK")
    assert len(api.requests) == 1


@pytest.mark.parametrize("failure", [Fail(529, retry_after=None), Say("Par", fault="overload_event")])
def test_an_overload_is_waited_out(api, memory, pauses, failure):
    api.script += [failure] * 3
    assert Agent(memory).run("OK").text == "OK."
    assert 14 <= sum(pauses) <= 28


def test_an_unlisted_claude_model_is_never_free():
    usage = Usage(1_000_000)
    assert prices.cost("claude-sonnet-9", usage) is None
    assert prices.charged("openai:anthropic/claude-sonnet-9", usage) >= prices.cost("claude-fable-5-2", usage) == 8
    assert prices.charged("openai:qwen3", usage) == 0


def test_deepseeks_reasoning_goes_back_to_it_and_never_to_claude(api, compatible, memory):
    compatible.kind = "deepseek"
    assert result_of(compatible, Agent(memory, tools=[echo]), "echo", text="a").text == "a"
    assert compatible.requests[1]["messages"][-2]["reasoning_content"] == "Reasoning 1."
    results_of(api, Agent(memory, tools=[echo], model="claude-sonnet-5-6"), ("echo", {"text": "b"}))
    assert "Reasoning" not in json.dumps(api.requests)
    chat_completions._dialects.clear()  # as after a restart
    assert Agent(memory, tools=[echo]).run("OK").text == "OK."
    assert complaints(compatible) == [fake_openai.NO_REASONING]


def test_deepseek_writes_digests_without_a_schema(compatible, memory):
    compatible.kind = "deepseek"
    chatter(Agent(memory, budget=4000), 25)
    assert "A local digest." in text_in(compatible.requests[-1])
    assert complaints(compatible) == [fake_openai.NO_SCHEMAS]


@pytest.mark.parametrize("finish", ["insufficient_system_resource", "aborted"])
def test_a_reply_that_the_server_gave_up_on_is_asked_for_again(compatible, memory, finish):
    compatible.script += [Say("Par", stop=finish), Say("Whole.")]
    assert Agent(memory).run("OK").text == "Whole."


@pytest.mark.parametrize("kind", ["ollama", "deepseek", "openai"])
def test_the_cap_on_a_reply_holds_on_every_server(compatible, home, kind):
    compatible.kind = kind
    compatible.script.append(Say("word " * 100))
    with configured(home, "max_output_tokens = 10") as memory:
        assert Agent(memory).run("OK").stop == "max_tokens"
    assert complaints(compatible) == [fake_openai.NO_MAX_TOKENS] * (kind == "openai")


def test_a_prompt_that_ollama_cut_is_noticed(compatible, memory):
    compatible.kind = "ollama"
    agent = Agent(memory)
    events = [event for _ in range(8) for event in agent.stream("The crate of lemons is late again. " * 100)]
    assert sum("OLLAMA_CONTEXT_LENGTH" in getattr(event, "message", "") for event in events) == 1


@pytest.mark.parametrize(
    "body",
    [
        {"error": {"message": "Range of input length should be [1, 30720]"}},
        {"error": "The model's context length is only 8192 tokens"},
        {"detail": "This model's maximum context length is 4096 tokens"},
    ],
)
def test_each_servers_words_for_an_overflow_lead_to_a_compaction(compatible, memory, body):
    agent = Agent(memory)
    chatter(agent, 6)
    compatible.script.append(Fail(400, body=body))
    assert agent.run("OK").text == "OK."
    assert fake_openai.count(compatible.requests[-1]) < fake_openai.count(compatible.requests[-2])


def test_null_written_as_text_is_no_key(api, memory):
    results_of(api, Agent(memory), *(("save_memory", {"value": f"I like {x}", "key": "null"}) for x in ("tea", "jam")))
    assert [fact.key for fact in memory.facts()] == [None, None]


TEXT = {"type": "string", "x-order": 1}
ID, PATH = (
    {"properties": {"kind": {"const": name}, name: TEXT}, "required": ["kind", name]} for name in ("id", "path")
)
NODE = {"type": "object", "properties": {"up": {"$ref": "#/definitions/a%20node"}, "top": {"$ref": "#"}}}


@pytest.mark.parametrize(
    ("schema", "arguments", "required"),
    [
        ({"type": "object", "$schema": "draft-07"}, [], []),
        ({"anyOf": [ID, PATH]}, ["kind", "id", "path"], ["kind"]),
        ({"allOf": [ID, {"$ref": "#/$defs/p"}], "$defs": {"p": PATH}}, ["kind", "id", "path"], ["kind", "id", "path"]),
        ({"$ref": "#/definitions/a%20node", "definitions": {"a node": NODE}}, ["up", "top"], []),
        ({"properties": {"$top": TEXT, "@top": True, "名" * 70: TEXT}}, ["$top", "@top", "名" * 70], []),
        ({"properties": {"n": {"type": "number", "exclusiveMinimum": True, "required": True}}}, ["n"], []),
        ({"properties": {"title": {"type": "array"}, "b": {"$ref": "#/properties/title"}}}, ["title", "b"], []),
        ({"properties": {"a": {"type": "object"}, "b": {"$ref": "#/nowhere"}}, "required": None}, ["a", "b"], []),
    ],
)
def test_any_mcp_schema_suits_both_providers_and_keeps_its_arguments(schema, arguments, required):
    foreign = ForeignSchema(schema)
    check_schema(foreign.portable)
    function = {"name": "t", "parameters": foreign.portable}
    fake_openai.check({"messages": [], "tools": [{"type": "function", "function": function}]})
    assert list(foreign.restored(dict.fromkeys(foreign.portable["properties"]))) == arguments
    assert foreign.portable.get("required", []) == required
