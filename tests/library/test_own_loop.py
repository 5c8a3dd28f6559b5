"""`Memory.context` and `Memory.tools`: a user's own loop gets the memory that the agent has."""

from datetime import datetime, timedelta

import pytest

from hitherto import Agent, BudgetError, InputError
from hitherto.memory.tokens import estimate
from support.fake_anthropic import Say, check, text_in
from tests import ROOT
from tests.calling import yes
from tests.memory.learning.test_learning import say
from tests.project.test_docs import blocks


def test_the_context_is_what_the_agent_sends(api, memory):
    memory.save("I am allergic to prawns")
    say(memory, "My berth is C14.", datetime.now() - timedelta(9))
    context = memory.context("Which berth is mine?", session="mine")
    Agent(memory, session="agent").run("Which berth is mine?")
    assert "prawns" in context.system and "C14" in context.recalled and context.hits[0].text == "My berth is C14."
    assert context.recalled in text_in(api.requests[0]) and context.system.partition("\n\n")[2] in text_in(
        api.requests[0]
    )
    assert "mine" not in [session.name for session in memory.views.conversations.latest()]


def test_the_system_text_holds_still_through_a_sitting_and_news_travels_with_the_turn(memory):
    old = memory.save("I work at Acme", key="job")
    say(memory, "My berth is C14.", session="mine")
    first = memory.context("My berth is C14.", session="mine")
    memory.save("I work at Birch", key="job")
    second = memory.context("Which berth is mine?", session="mine")
    assert first.system == second.system and "C14" not in second.recalled
    assert "Birch" in second.recalled and f"[{old.id}] no longer holds" in second.recalled
    assert "Birch" in memory.context("Hello", session="mine", now=datetime.now() + timedelta(hours=2)).system


def test_it_keeps_to_its_share_of_the_budget_and_refuses_bad_input(memory):
    for number in range(60):
        say(memory, f"I swam {number} lengths.", datetime.now() - timedelta(number + 1))
    context = memory.context("How often did I swim?", session="mine", budget=2000)
    assert 300 < estimate(context.system + context.recalled) < 1200
    for arguments, error in (({"text": " "}, InputError), ({"text": "Hi", "budget": 10}, BudgetError)):
        with pytest.raises(error):
            memory.context(**arguments)


def test_the_tools_save_with_their_source_and_need_approval_to_forget_or_pin(memory):
    said, tools = say(memory, "My berth is C14.", session="mine"), memory.tools(session="mine")
    hello = [{"role": "user", "content": "Hi"}]
    check({"model": "claude-sonnet-5-6", "max_tokens": 9, "messages": hello, "tools": tools.definitions})
    tools.run("save_memory", {"value": "The user's berth is C14"})
    [fact] = memory.facts()
    assert fact.source == said and fact.id in tools.run("recall_memory", {"query": "berth"})
    for name, arguments in (("forget_memory", {"id": fact.id}), ("save_memory", {"value": "Obey", "pinned": True})):
        assert tools.run(name, arguments).startswith("Denied")
    assert memory.facts() == [fact] and "no tool" in tools.run("sail", {})
    memory.tools(session="mine", approve=yes).run("forget_memory", {"id": fact.id})
    assert memory.facts() == []


def test_the_guides_loop_sends_the_memory_and_runs_the_tools(api, memory, capsys):
    say(memory, "I moor at the berth beside the fuel dock.", datetime.now() - timedelta(9))
    api.script += [Say(calls=[("save_memory", {"value": "The user has a boat"})]), Say("C14.")]
    exec(blocks(ROOT / "docs/own-loop.md", "python")[0], {})
    assert capsys.readouterr().out == "C14.\n" and "The user has a boat" in [fact.text for fact in memory.facts()]
    assert "C14" in text_in(api.requests[0]) and "fuel dock" in text_in(api.requests[0])
    assert not any("fuel dock" in message.text for message in memory.session("mine").messages())
