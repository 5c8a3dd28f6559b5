"""Turns that do not end well: stopped, broken off or refused."""

import json
import shutil
import socket
import sqlite3
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from hitherto import Agent, BusyError, HithertoError, Memory, Notice, Text
from hitherto.library.agent import full_assistant
from hitherto.memory.storage.paging import Cursor
from support.counting import material
from support.fake_anthropic import Fail, Say, count, text_in
from support.serving import client_of, serving
from tests import ROOT
from tests.calling import result_of

LONG = 30  # seconds, which is less than any silence here would last


def stopped(agent, text, when):
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(agent.run, text)
        assert when.wait(LONG)
        agent.stop()
        return running.result(LONG)


def outcomes(memory, session="main"):
    return [(message.text, message.outcome) for message in memory.session(session).messages()]


def steps(memory):
    return [(step.kind, step.outcome) for step in memory.views.usage.steps(memory.views.usage.latest_turn()).values()]


def wait_until_free(memory):
    for _ in range(LONG * 20):
        try:
            with memory.session().turn():
                return
        except BusyError:
            time.sleep(0.05)
    pytest.fail("the session stayed busy")


@pytest.mark.parametrize("provider", ["api", "compatible"])
def test_stop_hangs_up_on_a_silent_model_and_counts_the_request(request, provider, home):
    server = request.getfixturevalue(provider)
    server.script.append(Say("Never", stall="before"))
    with Memory(home) as memory:
        agent = Agent(memory)
        assert stopped(agent, "Hello", server.stalled).stop == "stopped"
        assert server.hung_up.wait(LONG)
        assert (outcomes(memory), steps(memory)) == ([("Hello", "stopped")], [("model", "stopped")])
        [day] = memory.views.usage.days(Cursor(), 30).items
        assert day.requests == 1 and day.input_tokens > 0
        assert agent.run("Again").text == "OK."


@pytest.mark.parametrize("how", ["stop", "close", "interrupt"])
def test_what_was_shown_of_a_stopped_answer_stays_marked(api, memory, how):
    api.script.append(Say("First half|other half", stall="midway"))
    agent = Agent(memory)
    events = agent.stream("Hello")
    assert next(events) == Text("First half")
    if how == "stop":
        agent.stop()
        assert [(reply.text, reply.stop) for reply in events] == [("First half", "stopped")]
    elif how == "close":
        events.close()
    else:
        with pytest.raises(KeyboardInterrupt):
            events.throw(KeyboardInterrupt())
    assert api.hung_up.wait(LONG)
    assert outcomes(memory) == [("Hello", None), ("First half", "stopped")]
    assert memory.views.usage.days(Cursor(), 30).items[0].input_tokens == count(api.requests[0])
    agent.run("Go on")
    assert "First half\ntext\n(This answer was cut short.)" in text_in(api.requests[-1])


def test_stop_reaches_a_sub_agent_and_the_calls_after_it_never_run(api, memory):
    calls = [("researcher", {"task": "Dig"}), ("save_memory", {"value": "Too late"})]
    api.script += [Say(calls=calls), Say(stall="before")]
    assert stopped(full_assistant(memory), "Find out", api.stalled).stop == "stopped"
    assert api.hung_up.wait(LONG)
    assert (len(api.requests), memory.facts()) == (2, [])
    assert steps(memory) == [("model", "tool_use"), ("model", "stopped")]


def test_stop_does_not_wait_for_a_tool_a_pause_or_a_digest(api, memory):
    began, release = threading.Event(), threading.Event()

    def slow() -> bool:
        began.set()
        return release.wait(2 * LONG)

    agent = Agent(memory, tools=[slow], budget=4000)
    api.script.append(Say(calls=[("slow", {})]))
    assert stopped(agent, "Go", began).stop == "stopped"
    release.set()

    api.script.append(Fail(429, retry_after="29"))
    events = agent.stream("OK")
    assert isinstance(next(events), Notice)
    agent.stop()
    assert next(events).stop == "stopped" and len(api.requests) == 2

    api.digest = lambda body: Say(stall="before")
    for _ in range(4):
        agent.session.append({"role": "user", "content": material("English", 2000, None)})
    assert stopped(agent, "OK", api.stalled).stop == "stopped"
    assert steps(memory) == [("digest", "stopped")] and len(api.requests) == 2


def test_a_stream_that_keeps_breaking_leaves_its_text_its_reason_and_its_cost(api, memory):
    api.script += [Say("Half an answer", fault="drop"), Fail(400, "no credit")]
    with pytest.raises(HithertoError):
        Agent(memory).run("Hello")
    assert outcomes(memory) == [("Hello", None), ("Half an answer", "failed")]
    assert "no credit" in memory.session().messages()[-1].reason
    assert (
        steps(memory) == [("model", "broken"), ("model", "failed")]
        and memory.views.usage.days(Cursor(), 30).items[0].cost > 0
    )


@pytest.mark.parametrize("path", ["/agent", "/agent/stream"])
def test_hanging_up_before_the_first_event_stops_the_turn(api, memory, path):
    api.script.append(Say(stall="before"))
    body = json.dumps({"message": "Hello", "session": "main"})
    with serving(memory) as server:
        head = f"POST {path} HTTP/1.1\r\nhost: localhost\r\nauthorization: Bearer {server.token}\r\n"
        with socket.create_connection(("127.0.0.1", int(server.url.rpartition(":")[2]))) as line:
            line.sendall(f"{head}content-type: application/json\r\ncontent-length: {len(body)}\r\n\r\n{body}".encode())
            assert api.stalled.wait(LONG)
        assert api.hung_up.wait(LONG)
        wait_until_free(memory)
    assert outcomes(memory) == [("Hello", "stopped")]


def test_the_stop_route_returns_once_the_session_is_free(api, memory):
    api.script.append(Say(stall="before"))
    question = {"message": "Hello", "session": "main"}
    with serving(memory) as server, client_of(server) as client, ThreadPoolExecutor(1) as pool:
        asked = pool.submit(client.post, "/agent", json=question)
        assert api.stalled.wait(LONG)
        answers = [client.post("/agent/stop", json={"session": name}).json() for name in ("other", "main")]
        assert client.post("/agent", json=question).json()["result"] == "OK."
    assert answers == [{"stopped": False}, {"stopped": True}] and asked.result().json()["stop"] == "stopped"


def test_a_refused_turn_stays_in_the_log_and_reaches_no_model_again(api, memory):
    agent = Agent(memory, budget=4000)
    agent.run("My bicycle is green.")
    api.script += [Say(calls=[("recall_memory", {"query": "zorbium"})]), Say("Zorbium is", stop="refusal")]
    refused = agent.run("We decided to refine 4,000 kg of zorbium.")
    assert refused.stop == "refusal" and [outcome for _, outcome in outcomes(memory)] == [None] * 2 + ["refused"] * 4
    api.requests.clear()
    agent.run("Thanks")
    assert "bicycle" in text_in(api.requests[0])
    for i in range(6):
        agent.run(f"{material('English', 2000, None)} {i}")
    other = Agent(memory, session="other")
    other.run("What did we decide to refine?")
    assert result_of(api, other, "read_memory", id=refused.turn).is_error
    assert api.digest_requests and "orbium" not in json.dumps(api.requests + api.digest_requests)


def test_a_store_that_the_first_release_left_stuck_heals(api, home):
    home.mkdir()
    shutil.copy(ROOT / "tests/stores/002_views.db", home / "memory.db")
    with closing(sqlite3.connect(home / "memory.db")) as old, old:
        old.execute("UPDATE meta SET value = json_set(value, '$.mean[2]', 3900) WHERE key LIKE 'calibration:%'")
        last = "SELECT id FROM messages WHERE text = 'That is all for today.'"
        old.execute(f"UPDATE steps SET outcome = 'refusal' WHERE kind = 'model' AND turn = ({last})")
    with Memory(home) as memory:
        assert Agent(memory, budget=4000).run("Is that all for today?").stop == "end_turn"
        assert [outcome for _, outcome in outcomes(memory)[-5:]] == [None, "refused", "refused", None, None]
    assert "That is all" not in text_in(api.requests[-1])
