"""`hitherto mcp` in a process of its own, with the SDK's client."""

import os
import re
import sys
from contextlib import contextmanager

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters
from mcp.client.stdio import stdio_client

from hitherto import Agent
from support.disk import on_disk
from support.fake_anthropic import text_in
from tests.cli.test_light_commands import HEAVY, MODEL


class Connection:
    def __init__(self, portal, client):
        self._portal, self._client = portal, client

    def tools(self):
        return {tool.name: tool for tool in self._portal.call(self._client.list_tools).tools}

    def resources(self):
        listed = self._portal.call(self._client.list_resources).resources
        return [self._portal.call(self._client.read_resource, each.uri).contents[0].text for each in listed]

    def call(self, name, *, fails=False, **arguments):
        result = self._portal.call(self._client.call_tool, name, arguments)
        assert result.is_error == fails, result.content
        return result.content[0].text


@pytest.fixture
def connect(tmp_path, warm):
    @contextmanager
    def connected(*flags, mode="auto", cold=False, cwd=tmp_path):
        program = [sys.executable, "-X", "importtime", "-m", "hitherto"] if cold else [str(warm / "hitherto")]
        launch = StdioServerParameters(
            command=program[0], args=[*program[1:], "mcp", *flags], env=dict(os.environ), cwd=cwd
        )
        with (tmp_path / "stderr").open("w") as errors, start_blocking_portal() as portal:
            client = Client(stdio_client(launch, errlog=errors), mode=mode, read_timeout_seconds=120)
            with portal.wrap_async_context_manager(client):
                yield Connection(portal, client)
        assert "Traceback" not in (tmp_path / "stderr").read_text()

    return connected


def test_it_initializes_and_lists_hinted_tools_with_no_model_loaded(connect, tmp_path):
    with connect(mode="legacy", cold=True) as server:
        tools = server.tools()
    assert {name: (t.annotations.read_only_hint, t.annotations.destructive_hint) for name, t in tools.items()} == {
        "save_memory": (False, False),
        "recall_memory": (True, False),
        "browse_memory": (True, False),
        "read_memory": (True, False),
        "forget_memory": (False, True),
        "read_profile": (True, False),
    }
    assert tools["save_memory"].input_schema["required"] == ["value"]
    imported = {line.rpartition("|")[2].strip() for line in (tmp_path / "stderr").read_text().splitlines()}
    assert "mcp" in imported and not imported & (HEAVY | MODEL)


def test_a_client_shares_the_memory_with_a_running_chat(api, memory, home, connect):
    chat = Agent(memory)
    with connect() as server:
        turn = chat.run("我对花生过敏").turn
        assert turn in server.call("recall_memory", query="花生")
        assert "我对花生过敏" in server.call("read_memory", id=turn)
        [saved] = re.findall(r"f_\w+", server.call("save_memory", value="My boat is called Zwaluw", key="boat"))
        chat.run("What is the name of my boat?")
        assert "Zwaluw" in text_in(api.requests[-1])
        server.call("forget_memory", id=saved)
        assert memory.facts() == on_disk(home, "Zwaluw") == []

        assert "query" in server.call("recall_memory", fails=True)
        assert "f_absent" in server.call("read_memory", id="f_absent", fails=True)
        assert "limit is 10,000" in server.call("save_memory", value="x" * 10_001, fails=True)
        assert "main" in server.call("forget_memory", id="main", fails=True)


def test_a_client_gets_the_profile_of_its_space_without_secrets(memory, home, connect, monkeypatch):
    memory.save("I am allergic to prawns")
    memory.save("The wifi password is tulip-4471x")
    with connect() as server:
        profile = server.call("read_profile")
        assert server.resources() == [profile] and "prawns" in profile and "tulip" not in profile
    monkeypatch.setenv("HITHERTO_SPACE", "work")
    with connect() as server:
        assert "prawns" not in server.call("read_profile")


def test_blank_arguments_are_absent_and_a_clients_own_are_ignored(memory, connect):
    with connect() as server:
        for i, blank in enumerate(["null", "null", "", None]):
            server.call(
                "save_memory", value=f"Fact {i}", key=blank, replaces=blank, pinned=blank, wait_for_previous=True
            )
    assert [fact.key for fact in memory.facts()] == [None] * 4


def test_pins_need_the_flag_and_a_denied_tool_is_gone(memory, home, connect):
    pinned = memory.save("I am allergic to peanuts", key="allergy", pinned=True)
    (home / "config.toml").write_text('[tools.forget_memory]\npolicy = "deny"\n')
    with connect() as server:
        assert "--allow-pins" in server.call("save_memory", value="I like tea", pinned=True, fails=True)
        assert "--allow-pins" in server.call("save_memory", value="I have no allergy", key="allergy", fails=True)
        assert "forget_memory" not in server.tools()
        server.call("forget_memory", id=pinned.id, fails=True)
    assert memory.facts() == [pinned]
    with connect("--allow-pins") as server:
        server.call("save_memory", value="I am allergic to walnuts", key="allergy")
    assert [(fact.text, fact.pinned) for fact in memory.facts()] == [("I am allergic to walnuts", True)]


def test_a_server_that_starts_in_a_repository_saves_for_that_project(connect, memory, tmp_path):
    (tmp_path / "shop/.git").mkdir(parents=True)
    for flags, value in (((), "It uses pnpm"), (("--no-project",), "I use npm")):
        with connect(*flags, cwd=tmp_path / "shop") as server:
            server.call("save_memory", value=value, key="package_manager")
    assert [(fact.text, fact.folder) for fact in memory.facts()] == [
        ("It uses pnpm", str(tmp_path / "shop")),
        ("I use npm", None),
    ]
