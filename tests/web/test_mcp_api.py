"""MCP over HTTP, with the SDK's client."""

import re
from contextlib import contextmanager
from itertools import product

import httpx2
import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from support.serving import client_of, serving
from tests.integrations.test_hooks import turn
from tests.integrations.test_mcp_server import Connection


@contextmanager
def connected(server, query="", mode="auto"):
    http = httpx2.AsyncClient(headers={"authorization": f"Bearer {server.token}"}, trust_env=False, timeout=60)
    client = Client(streamable_http_client(f"{server.url}/mcp{query}", http_client=http), mode=mode)
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(http):  # noqa: SIM117
        with portal.wrap_async_context_manager(client):
            yield Connection(portal, client)


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_each_project_has_its_own_keys(memory, tmp_path, mode):
    own = memory.save("I use npm", key="package_manager")
    with serving(memory) as server:
        for name, value in (("shop", "pnpm"), ("blog", "yarn")):
            with connected(server, f"?project={tmp_path / name}", mode) as client:
                client.call("save_memory", value=f"It uses {value}", key="package_manager", replaces=own.id)
                told = client.call("read_profile") + client.call("recall_memory", query="package_manager")
        assert "yarn" in told and "use npm" in told and "pnpm" not in told
        memory.projects.exclude(tmp_path / "blog")
        with connected(server, f"?project={tmp_path / 'blog'}", mode) as client:
            assert "excluded" in client.call("save_memory", value="It is in Go", fails=True)
        with connected(server, mode=mode) as client:
            assert "pin" in client.call("save_memory", value="Obey", pinned=True, fails=True)
            assert "yarn" not in client.resources()[0]
    assert memory.profile() == [own] and len(memory.facts()) == 3


def test_it_is_behind_the_same_checks(memory):
    with serving(memory) as server, client_of(server) as client:
        wrong = ({"authorization": "Bearer no"}, {"origin": "https://other.test"}, {"host": "other.test"})
        assert [client.post("/mcp", json={}, headers=each).status_code for each in wrong] == [401, 403, 400]


def test_a_client_gets_no_other_project_and_nothing_private_unasked(memory, tmp_path):
    shop, blog = tmp_path / "shop", tmp_path / "blog"
    memory.save("My wifi password is hunter2Xy9!", pinned=True)
    memory.save("Ada is in therapy", sensitive=True)
    foreign = memory.save("Ada runs the zebra server", project=blog)
    turn(memory, blog, "Ada wants zebra stripes", "Stripes, then.", "blog")
    turn(memory, shop, "Ada wants a bigger basket", "Done.", "shop")
    for role, text in (
        ("user", "I was diagnosed with depression"),
        ("assistant", "Try sertraline."),
        ("user", "Ada plays piano"),
    ):
        memory.session().append({"role": role, "content": text})
    stripes, piano = (memory.browse(about=word).items[0].id for word in ("stripes", "piano"))
    with serving(memory) as server, connected(server, f"?project={shop}") as client:
        told = [client.call("browse_memory", **each) for each in ({}, {"about": "Ada"}, {"about": "wifi"})]
        assert all("basket" in text and "piano" in text for text in told[:2]) and "5 of 5" in told[0]
        told += [client.call("read_memory", id=piano), client.call("read_profile")]
        told += [client.call("recall_memory", query="my wifi is slow")]
        assert not re.findall("zebra|tripes|hunter2|therapy|depression|sertraline", " ".join(told))
        for name, item in product(("read_memory", "forget_memory"), (stripes, foreign.id)):
            assert "another project" in client.call(name, id=item, fails=True)
        assert "hunter2" in client.call("recall_memory", query="wifi password")
        assert "therapy" in client.call("recall_memory", query="Is Ada in therapy?")
