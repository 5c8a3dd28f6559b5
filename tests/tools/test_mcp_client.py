"""MCP tools, from a real server over stdio."""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from hitherto.library.agent import full_assistant
from support.fake_anthropic import Say, last_results
from tests.calling import configured, offered, result_of, yes

SCRIPT = str(Path(__file__).with_name("notes_server.py"))


def server(name, *args, command=sys.executable, more=""):
    return f"[mcp.{name}]\ncommand = {json.dumps(command)}\nargs = {json.dumps(args)}\nenv.GREETING = '你好'\n{more}\n"


def test_a_servers_tools_ask_first_and_then_run(api, home):
    with configured(home, server("notes", SCRIPT)) as memory:
        unattended, attended = full_assistant(memory), full_assistant(memory, approve=yes)
        [greet] = [name for name in attended.tools if name.startswith("notes__notes_greet")]
        assert "did not approve" in result_of(api, unattended, greet, name="Ana").text
        assert result_of(api, attended, greet, name="Ana").text == "你好, Ana"
        failed = [result_of(api, attended, "notes__fail"), result_of(api, attended, greet)]
    assert [result.is_error for result in failed] == [True, True]
    assert "the notebook is locked" in failed[0].text and "name" in failed[1].text


def test_an_argument_keeps_its_odd_name_and_a_result_all_its_parts(api, home):
    with configured(home, server("notes", SCRIPT)) as memory:
        agent = full_assistant(memory, approve=yes)
        [(name, form)] = agent.tools["notes__find"].schema["properties"].items()
        result = result_of(api, agent, "notes__find", **{name: None})
    assert {"type": "null"} in form["anyOf"]
    assert result.text == 'For None\n[resource_link, Boats, notes://boats]\n{"总数": 1}'


def test_stop_cancels_a_running_call_on_its_server(api, home, tmp_path):
    def until(exists):
        deadline = time.monotonic() + 20
        while (tmp_path / "running").exists() != exists:
            assert time.monotonic() < deadline
            time.sleep(0.01)

    api.script.append(Say(calls=[("notes__linger", {"mark": str(tmp_path / "running")})]))
    with configured(home, server("notes", SCRIPT)) as memory, ThreadPoolExecutor() as pool:
        agent = full_assistant(memory, approve=yes)
        turn = pool.submit(agent.run, "OK")
        until(exists=True)
        agent.stop()
        assert turn.result().stop == "stopped"
        until(exists=False)
        assert not result_of(api, agent, "notes__identify").is_error


def test_a_server_starts_once_and_is_not_given_our_key(api, home):
    with configured(home, server("notes", SCRIPT)) as memory:
        [answer] = {result_of(api, full_assistant(memory, approve=yes), "notes__identify").text for _ in range(2)}
    assert answer.endswith(" False")


def test_a_server_that_fails_costs_only_its_own_tools(api, home, caplog):
    config = server("missing", command="no-such-program") + server("dies", "-c", "exit('no licence')")
    config += server("silent", "-c", "import sys; sys.stdin.read()", more="start_timeout = 0.5")
    with configured(home, config + server("fragile", SCRIPT, more="policy = 'allow'")) as memory:
        agent = full_assistant(memory)
        assert not result_of(api, agent, "fragile__identify").is_error
        assert result_of(api, agent, "fragile__crash").is_error
        assert "Timeout" not in result_of(api, agent, "fragile__identify").text
        assert result_of(api, agent, "calculator", expression="1+1").text == "2"
    assert {name.partition("__")[0] for name in offered(api.requests[0]) if "__" in name} == {"fragile"}
    assert all(cause in caplog.text for cause in ("no-such-program", "no licence", "no answer in 0.5 seconds"))


def test_a_server_ends_with_the_command(api, home, cli):
    configured(home, server("notes", SCRIPT, more="policy = 'allow'")).close()
    api.script += [Say(calls=[("notes__identify", {})])]
    cli("ask", "OK")
    pid = int(last_results(api.requests[-1])[0]["content"].split()[-2])
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
