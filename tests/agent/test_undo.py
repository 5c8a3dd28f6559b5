"""Turns that are undone, replaced, retried or stopped."""

import json
import time

import pytest

from hitherto import Agent, Finding
from hitherto.agent.events import Notice
from hitherto.agent.models.model import ModelError
from hitherto.library.agent import full_assistant
from hitherto.memory.errors import NotFoundError
from hitherto.memory.media.attachments import Attachment
from hitherto.tools.stop import Stopped
from support.fake_anthropic import Fail, Say, text_in

LEASE = Attachment.of("lease.txt", b"The notice period is nine weeks.")


def recalled(memory, query):
    return " ".join(hit.text for hit in memory.recall(query))


def test_an_undone_turn_is_not_sent_recalled_or_learned_from_and_the_rest_stays(api, memory):
    memory.save("I live in Cork", key="home_city")
    kept = memory.todos.add("Water the ferns")
    agent = full_assistant(memory)
    agent.run("My cat is called Miso")
    calls = [("save_memory", {"value": "I live in Zagreb", "key": "home_city"}), ("add_todo", {"text": "Zagreb bank"})]
    api.script += [Say(calls=calls), Say("Zagreb it is.")]
    agent.run("I moved to Zagreb", files=[LEASE])
    Agent(memory, session="other").run("Did I move to Zagreb? What is the notice period?")
    assert agent.undo().text == "I moved to Zagreb"
    assert [fact.text for fact in memory.facts()] == ["I live in Cork"] and memory.todos.unfinished() == [kept]
    assert "moved to Zagreb" not in recalled(memory, "Zagreb") and "nine weeks" not in recalled(memory, "notice period")
    Agent(memory, session="other").run("Thanks")
    assert "moved to Zagreb" not in text_in(api.requests[-1])
    memory.forget("other")
    agent.run("Where do I live?")
    assert "Zagreb" not in text_in(api.requests[-1]) and "Miso" in text_in(api.requests[-1])
    for again in (False, True):
        read = []
        memory.learn(lambda messages, known, read=read: read.extend(m.text for m in messages) or [], again=again)
        assert "Miso" in " ".join(read) and "Zagreb" not in " ".join(read)


def test_undo_goes_back_through_digests_and_what_was_learned(api, memory):
    agent = Agent(memory)
    first, second = (agent.run(text).turn for text in ("We decided to paint the shed green.", "I own a zeppelin."))
    memory.learn(lambda *_: [Finding("The user has a shed", [first]), Finding("The user owns a zeppelin", [second])])
    agent.run("Thanks")
    agent.compact()
    assert [agent.undo().text for _ in range(2)] == ["Thanks", "I own a zeppelin."]
    agent.run("Hello")
    assert "zeppelin" not in text_in(api.requests[-1]) and "green" in text_in(api.requests[-1])
    assert [fact.text for fact in memory.facts()] == ["The user has a shed"]
    with pytest.raises(NotFoundError, match="no turn"):
        Agent(memory, session="new").undo()


@pytest.mark.parametrize("private", [False, True])
def test_a_retry_stores_and_sends_the_question_and_its_files_once(api, memory, private):
    agent = Agent(memory, private=private)
    api.script += [Fail(400), Say("A poor answer"), Say("A better one")]
    with pytest.raises(ModelError):
        agent.run("How long is it?", files=[LEASE])
    assert [list(agent.retry())[-1].text for _ in range(2)] == ["A poor answer", "A better one"]
    sent = text_in(api.requests[-1])
    assert (sent.count("How long is it?"), sent.count("nine weeks"), sent.count("A poor answer")) == (1, 1, 0)
    assert [(m.text, m.outcome) for m in agent.session.messages() if m.starts_turn] == [("How long is it?", None)]


def test_a_retry_after_an_undo_keeps_the_question_and_its_answer_in_one_turn(api, memory):
    agent = Agent(memory)
    for text in ("First", "Second"):
        agent.run(text)
    agent.undo()
    list(agent.retry())
    assert [(m.text, m.outcome) for m in agent.session.journal.last_turn()] == [("First", None), ("OK.", None)]
    assert text_in(api.requests[-1]).count("First") == 1


def test_an_edit_replaces_its_turn_and_the_later_ones_and_keeps_the_files(api, memory):
    agent = Agent(memory)
    agent.run("Hello from Cork")
    turn = agent.run("Is it for the barge?", files=[LEASE]).turn
    agent.run("And the kayak?")
    list(agent.stream("Is it for the flat?", replaces=turn))
    sent = text_in(api.requests[-1])
    assert "barge" not in sent and "kayak" not in sent and "Cork" in sent and sent.count("nine weeks") == 1


def test_undone_turns_survive_an_export(api, memory, tmp_path):
    from hitherto import Memory
    from hitherto.memory import Tally

    Agent(memory).run("I own a zeppelin")
    Agent(memory).undo()
    memory.todos.ask_later("How did it go?", due="2030-01-01")
    with (tmp_path / "all.jsonl").open("w", encoding="utf-8") as file:
        memory.transfers.export(file)
    with Memory(tmp_path / "copy") as copy:
        list(copy.transfers.load(tmp_path / "all.jsonl", Tally()))
        assert {m.outcome for m in copy.session().messages()} == {"undone"} and "zeppelin" not in recalled(
            copy, "zeppelin"
        )
        assert len(copy.todos.follow_ups()) == 1


def test_a_request_that_was_stopped_is_marked_as_withdrawn_and_a_call_as_not_run(api, memory):
    def stop(_):
        raise Stopped

    agent = Agent(memory, approve=stop)
    api.script.append(lambda body: agent.stop() or Say(stall="before"))
    agent.run("Write to my landlord")
    api.script.append(Say(calls=[("save_memory", {"value": "I like tea", "pinned": True})]))
    agent.run("Pin it")
    agent.run("Hello")
    assert "withdrew" in json.dumps(api.requests[-1]["messages"][0])
    assert "Not run" in text_in(api.requests[-1]) and "may or may not" not in text_in(api.requests[-1])


def test_a_call_that_had_begun_is_not_marked_as_not_run(api, memory):
    def send() -> str:
        """Send it."""
        agent.stop()
        time.sleep(0.5)
        return "sent"

    agent = Agent(memory, tools=[send])
    api.script.append(Say(calls=[("send", {})]))
    assert agent.run("Send it").stop == "stopped"
    agent.run("Hello")
    assert "Not run" not in text_in(api.requests[-1])


def test_the_user_is_told_of_a_paste_that_does_not_fit_and_of_a_cut_reply(api, memory):
    api.script.append(Say("Half a", stop="max_tokens"))
    events = list(Agent(memory, budget=4000).stream("The tide was out. " * 2000))
    assert any("longer than the window" in event.message for event in events if isinstance(event, Notice))
    assert "cut short" in memory.session().messages()[-1].reason


def test_a_past_request_is_shown_as_sent_or_marked_as_changed(api, memory):
    def shown(turn):
        return memory.views.requests.in_full("main", 32_000, memory.views.requests.last_of_turn(turn).step)

    agent = Agent(memory)
    first = agent.run("My cat is called Miso").turn
    api.script.append(Say(stop="refusal"))
    refused = agent.run("Something odd").turn
    assert shown(refused).messages == api.requests[-1]["messages"] and not shown(refused).changed
    memory.forget(first)
    assert shown(refused).changed


def test_the_terminal_retries_edits_undoes_and_changes_session(api, cli, memory):
    lines = [
        "About the barge",
        "/retry",
        "/edit About the flat",
        "A slip",
        "/undo",
        "/new garden",
        "Ferns",
        "/sessions",
    ]
    shown = cli(stdin="\n".join([*lines, "/sessions 2", "Back again\n"])).stdout
    said = [m.text for m in memory.session().messages() if m.starts_turn and not m.withheld]
    assert said == ["About the flat", "Back again"] and "main\tAbout the flat" in shown and len(api.requests) == 6
