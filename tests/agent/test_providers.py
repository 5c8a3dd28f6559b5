"""Each service's own rules, which the fakes enforce."""

import json

import pytest
from pydantic import BaseModel

from hitherto import Agent, HithertoError, Notice, Text
from hitherto.agent import schemas
from hitherto.agent.ledger import Ledger
from hitherto.agent.model_calls import ask_quietly
from hitherto.agent.models import chat_completions, claude, context_size, prices
from hitherto.agent.models.model import RejectedError, Request, TooLongError, Usage
from hitherto.agent.models.reasoning import Inline
from hitherto.library.providers import budget_for, connect
from hitherto.memory.media.attachments import Attachment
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
    monkeypatch.setattr(context_size, "_told", {})
    monkeypatch.setattr(context_size, "_shown", {})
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


def notices(events):
    return [event.message for event in events if isinstance(event, Notice)]


@pytest.mark.parametrize("kind", ["ollama", "llama.cpp", "vllm"])
def test_the_budget_fits_a_server_that_tells_its_context(compatible, memory, kind):
    compatible.kind, compatible.tells = kind, True
    agent = Agent(memory)
    events = [event for _ in range(6) for event in agent.stream("The crate of lemons is late again. " * 100)]
    assert max(map(fake_openai.count, compatible.requests + compatible.digest_requests)) < 4096
    assert sum("holds 4,096 tokens" in notice for notice in notices(events)) == 1
    assert budget_for(agent.model, memory.settings) == 3584


def test_a_server_with_room_keeps_the_budget_and_one_with_none_is_named(compatible, memory):
    compatible.kind, compatible.context_size = "vllm", 128_000
    assert not any("holds" in notice for notice in notices(Agent(memory).stream("OK")))
    compatible.context_size = 512
    context_size._told.clear()
    with pytest.raises(HithertoError, match="holds only 512 tokens"):
        Agent(memory).run("OK")


def test_slow_growth_past_a_silent_servers_context_lowers_the_budget(compatible, memory):
    compatible.kind = "ollama"
    agent = Agent(memory)
    events = [event for _ in range(8) for event in agent.stream("The crate of lemons is late again. " * 100)]
    assert any("OLLAMA_CONTEXT_LENGTH" in notice for notice in notices(events))
    assert max(map(fake_openai.count, compatible.requests[-2:])) < 4096


def test_an_answer_to_a_cut_attachment_is_dropped_and_asked_for_again(compatible, memory):
    compatible.kind = "ollama"
    compatible.script += [Say("Of half."), Say("Of what fits.")]
    reply = Agent(memory).run("Sum up", files=[Attachment.of("a.txt", b"The crate of lemons is late. " * 800)])
    assert reply.text == "Of what fits." and fake_openai.count(compatible.requests[-1]) < 4096


def structured(memory, text):
    schema = {"type": "object", "properties": {}, "additionalProperties": False}
    request = Request(system="Reply.", messages=[{"role": "user", "content": text}], schema=schema, max_tokens=8000)
    return ask_quietly(
        connect(memory.settings.model, memory.settings), request, Ledger(memory.session(), ""), kind="learn"
    )


def test_a_structured_request_tells_its_failures_apart(compatible, memory):
    compatible.kind = "ollama"
    compatible.script += [Say('{"a', stop="length"), Fail(400), Say("{}"), Say("{}")]
    assert structured(memory, "Hello").stop == "max_tokens"
    with pytest.raises(RejectedError):
        structured(memory, "Hello")
    assert structured(memory, "我家的柠檬又晚到了。" * 200).stop == "end_turn"
    with pytest.raises(TooLongError, match="read only 2,050"):
        structured(memory, "The crate of lemons is late. " * 800)


def test_the_users_cap_is_not_a_structured_requests(api, home):
    with configured(home, "max_output_tokens = 10") as memory:
        assert (structured(memory, "Hello").stop, Agent(memory).run("OK").stop) == ("end_turn", "max_tokens")


def test_a_server_that_ignores_tool_choice_still_answers_at_the_step_limit(compatible, memory):
    compatible.kind = "ollama"
    compatible.respond = lambda body: Say(calls=[("echo", {"text": "a"})]) if "tools" in body else Say("Done.")
    reply = Agent(memory, tools=[echo], max_steps=2).run("OK")
    assert (reply.text, reply.stop) == ("Done.", "step_limit")


def test_geminis_signature_goes_back_to_it_alone_and_a_foreign_call_gets_a_stand_in(api, compatible, memory):
    compatible.kind = "gemini"
    results_of(api, Agent(memory, tools=[echo], model="claude-sonnet-5-6"), ("echo", {"text": "a"}))
    results_of(compatible, Agent(memory, tools=[echo]), ("echo", {"text": "b"}), ("echo", {"text": "c"}))
    assert complaints(compatible) == [fake_openai.NO_SIGNATURE]
    calls = [call for message in compatible.requests[-1]["messages"] for call in message.get("tool_calls", [])]
    signatures = [call.get("extra_content", {}).get("google", {}).get("thought_signature") for call in calls]
    assert signatures == ["skip_thought_signature_validator", "signed Reasoning 1.", None]
    compatible.kind = None
    assert [Agent(memory, model=name).run("OK").text for name in ("openai:other", "claude-sonnet-5-6")] == ["OK."] * 2


@pytest.mark.parametrize(("kind", "field"), [("vllm", "reasoning"), ("openrouter", "reasoning_details")])
def test_reasoning_goes_back_in_the_field_that_it_came_in(compatible, memory, kind, field):
    compatible.kind, compatible.context_size = kind, 64_000
    result_of(compatible, Agent(memory, tools=[echo]), "echo", text="a")
    assert compatible.requests[1]["messages"][-2][field] in ("Reasoning 1.", [fake_openai.DETAILS])


@pytest.mark.parametrize("size", [1, 3, 100])
@pytest.mark.parametrize(
    ("written", "answer"),
    [
        ("<think>\nA guess\n</think>\n\nIt is 4.", "It is 4."),
        ("\n<think></think>It is 4.", "It is 4."),
        ("<think>A guess that is cut", ""),
        *((text, text) for text in ("<b>4</b>", "<th", "[1] Use <think>a</think>", "```\n</think>\n```")),
    ],
)
def test_inline_reasoning_is_taken_out_wherever_the_chunks_fall(written, answer, size):
    content = Inline()
    shown = "".join(content.add(written[at : at + size]) for at in range(0, len(written), size))
    assert shown + content.finish(is_cut=False) == content.answer == answer


@pytest.mark.parametrize("opening", ["<think>", ""])
def test_inline_reasoning_is_not_stored_as_the_answer(compatible, memory, opening):
    compatible.respond = lambda body: Say(f"{opening}A quetzal?\n</think>\n\nA heron.")
    assert Agent(memory).run("Which bird?").text == "A heron."
    assert "".join(event.text for event in Agent(memory).stream("Sure?") if isinstance(event, Text)) == "A heron."
    assert "quetzal" not in json.dumps(compatible.requests) + "".join(m.text for m in memory.session().messages())


def test_a_loose_reply_is_read_by_its_schema():
    class Reply(BaseModel):
        summary: str
        tasks: list[str] = []

    assert schemas.read(Reply, 'Here it is: {"Summary": "a", "tasks": null} Done.') == Reply(summary="a")


def test_older_claude_models_have_their_own_prices():
    names = ["claude-haiku-4-5-20251001", "openai:anthropic/claude-haiku-4.5", "claude-sonnet-4-6", "claude-opus-4-8"]
    assert [prices.charged(name, Usage(1_000_000)) for name in names] == [1, 1, 3, 5]


def test_a_price_that_the_user_gives_stops_a_turn_and_its_lack_is_told_once(compatible, home):
    with configured(home, "") as memory:
        told = notices(event for _ in range(2) for event in Agent(memory).stream("OK"))
        assert sum("no known price" in notice for notice in told) == 1
    compatible.respond = lambda body: Say(calls=[("echo", {"text": str(len(compatible.requests))})])
    with configured(home, 'prices."openai:local" = { input = 5000, output = 5000 }') as memory:
        reply = Agent(memory, tools=[echo]).run("OK")
    assert (reply.stop, reply.steps) == ("cost_limit", 2) and reply.cost > 1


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
