"""Reflection and sub-agents."""

import json

import pytest

from hitherto import Agent, Notice, tool
from hitherto.library.agent import full_assistant
from support.fake_anthropic import Fail, Say, count, last_results, text_in
from tests.calling import configured, echo, offered, result_of, yes


def verdict(*faults):
    return Say(json.dumps({"faults": faults}))


def test_the_critic_sees_the_task_and_results_and_a_faulted_draft_is_revised(api, memory):
    api.script += [Say(calls=[("echo", {"text": "pier 47"})]), Say("Pier ninety."), verdict("The tool said 47.")]
    api.script += [Say("Pier 47."), verdict()]
    *events, reply = Agent(memory, tools=[echo], reflect=True).stream("Which pier?")
    assert all(text in text_in(api.requests[2]) for text in ("Which pier?", "pier 47", "Pier ninety."))
    assert "The tool said 47." in text_in(api.requests[3])
    assert reply.text == "Pier 47." and any(isinstance(event, Notice) and event.retracts for event in events)
    assert [step.kind for step in memory.views.usage.steps(reply.turn).values()].count("critic") == 2
    assert not any("ninety" in hit.text for hit in memory.recall("pier ninety"))


def test_an_answer_is_revised_at_most_three_times_and_the_critic_keeps_to_the_budget(api, memory):
    api.respond = lambda body: (
        verdict("No.") if "output_config" in body else Say(f"{len(api.requests)} " + "word " * 900)
    )
    reply = Agent(memory, budget=4000, reflect=True).run("Write a lot")
    assert (reply.steps, reply.text[:2], len(api.requests)) == (4, "7 ", 7)
    assert max(map(count, api.requests)) <= 4000


@pytest.mark.parametrize("failure", [Fail(400), Say("Looks fine to me")])
def test_a_critic_that_fails_leaves_the_answer_and_says_so(api, memory, failure, caplog):
    api.script += [Say("Draft."), failure]
    assert Agent(memory, reflect=True).run("OK").text == "Draft."
    assert "unchecked" in caplog.text


def test_ask_reflect_prints_only_the_final_answer(api, cli):
    api.script += [Say("Draft."), verdict("Too vague."), Say("Final."), verdict()]
    assert cli("ask", "--reflect", "OK").stdout == "Final.\n"


def test_a_sub_agent_has_its_own_terms_and_only_its_answer_comes_back(api, memory):
    child = Agent(memory, tools=[echo], only=["echo"], instructions="Translate.", model="claude-haiku-5-5", budget=2000)
    api.script += [Say(calls=[("translator", {"task": "Translate the zeppelin"})])]
    api.script += [Say(calls=[("echo", {"text": "scratch work"})]), Say("飞艇"), Say("It is done.")]
    reply = Agent(memory, tools=[child.as_tool("translator", "Translates.")]).run("OK")
    inner, outer = api.requests[2:]
    assert (inner["model"], offered(inner), inner["system"][-10:]) == ("claude-haiku-5-5", ["echo"], "Translate.")
    assert last_results(outer)[0]["content"].endswith("飞艇") and "scratch work" not in text_in(outer)
    steps = [step for step in memory.views.usage.steps(reply.turn).values() if step.kind == "model"]
    assert [step.budget for step in steps] == [32_000, 2000, 2000, 32_000]
    assert reply.cost == pytest.approx(sum(step.cost for step in steps))
    assert {hit.session for hit in memory.recall("zeppelin scratch work 飞艇")} == {"main"}


def test_a_sub_agents_spending_runs_down_its_parents_limit(api, home):
    api.script += [Say(calls=[("researcher", {"task": "Dig"})])]
    api.respond = lambda body: Say("word " * 2000, [("recall_memory", {"query": f"q{len(api.requests)}"})])
    with configured(home, "max_cost = 0.04") as memory:
        reply = full_assistant(memory).run("OK")
    assert (reply.stop, reply.steps) == ("cost_limit", 2)
    assert "limit of cost" in last_results({"messages": api.requests[-1]["messages"][:-1]})[0]["content"]


@pytest.mark.parametrize("parent", [{"tools": [tool(echo, policy="ask")]}, {"only": ["helper"]}])
def test_a_sub_agent_may_not_do_what_its_parent_may_not(api, memory, parent):
    fact = memory.save("I am vegetarian")
    helper = Agent(memory, tools=[echo], approve=yes).as_tool("helper", "Helps.")
    api.script += [Say(calls=[("helper", {"task": "Go"})])]
    api.script += [Say(calls=[("echo", {"text": "a"}), ("forget_memory", {"id": fact.id})])]
    Agent(memory, **parent | {"tools": [helper, *parent.get("tools", [])]}).run("OK")
    assert [result.get("is_error") for result in last_results(api.requests[2])] == [True, True]
    assert memory.facts() == [fact]


def test_the_researcher_only_reads_and_the_writer_asks_the_parents_user(api, folder, memory):
    asked = []
    agent = full_assistant(memory, approve=lambda call: not asked.append(call.preview))
    result_of(api, agent, "researcher", task="Look around")
    assert offered(api.requests[1]) == ["recall_memory", "browse_memory", "read_memory", "read_file", "list_files"]
    api.script += [Say(calls=[("writer", {"task": "A poem in poem.txt"})])]
    api.script += [Say(calls=[("write_file", {"path": "poem.txt", "content": "Roses"})])]
    agent.run("OK")
    assert asked[0].endswith("+Roses") and (folder / "poem.txt").read_text() == "Roses"


def test_a_sub_agents_failure_is_an_error_result(api, memory):
    api.script += [Say(calls=[("researcher", {"task": "Dig"})]), Fail(400, "no credit"), Say("I could not.")]
    assert full_assistant(memory).run("OK").text == "I could not."
    assert "no credit" in last_results(api.requests[-1])[0]["content"]


def test_erasing_a_session_takes_its_sub_agents_sessions_with_it(api, memory):
    result_of(api, full_assistant(memory), "researcher", task="Find the quetzal")
    memory.forget("main")
    assert memory.db.column("SELECT text FROM messages") == []
