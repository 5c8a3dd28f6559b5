"""The inspector's pages as HTML: their paging, their odd cases and their refusals. No browser is needed."""

import html
import re
from datetime import datetime, timedelta
from itertools import pairwise

import pytest

from hitherto import Agent
from hitherto.memory.records import trace
from support import sample_store
from support.fake_anthropic import Say
from support.serving import client_of, serving


@pytest.fixture
def client(memory):
    with serving(memory) as server, client_of(server) as opened:
        yield opened


def walk(client, address, pattern):
    """What the pages from this one on show. They must show the same on the way back."""

    def follow(address, rel):
        pages = []
        while address:
            text = client.get(last := address).raise_for_status().text
            pages.append(re.findall(pattern, text))
            link = re.search(f'rel="{rel}" href="([^"]+)"', text)
            address = link and html.unescape(link[1])
        return pages, last

    there, last = follow(address, "next")
    assert len(there) > 1 and follow(last, "prev")[0] == there[::-1]
    return [int(found) for page in there for found in page]


def test_every_list_is_paged_with_nothing_lost_or_repeated(memory, client):
    main, numbers = memory.session("main"), list(range(65))
    with memory.db.write():
        for i in numbers:
            memory.save(f"Shelf {i} is full" if i % 2 else f"Shelf {i} is bare")
            asked = main.append({"role": "user", "content": f"Line {i} " + "and so on " * 20})
            memory.session(f"side-{i}").append({"role": "user", "content": "Hi"}, at=datetime(2020, 1, 1))
            step = {"session": "main", "turn": asked, "kind": "model", "name": "m", "outcome": "ok", "seconds": 1}
            for _ in range(2):
                trace.record(memory.db, trace.Step(**step, output_tokens=i, at=datetime(2026, 1, 1) + timedelta(i)))

    assert walk(client, "/ui/facts", r"Shelf (\d+)") == numbers[::-1]
    assert walk(client, "/ui/facts?q=FULL+shelf", r"Shelf (\d+)") == numbers[1::2][::-1]
    assert sorted(walk(client, "/ui/conversations", r"side-(\d+)")) == numbers
    assert walk(client, "/ui/conversations/main?after=0", r'"text">Line (\d+)') == numbers
    assert walk(client, "/ui/usage/turns", r"Line (\d+)") == numbers[::-1]
    assert walk(client, "/ui/usage", r"%</td>\s*<td>(\d+)") == [2 * i for i in numbers[::-1]]


def test_each_request_is_shown_as_the_model_got_it(api, memory, client):
    sample_store.fill(memory, api)
    numbers = memory.db.column("SELECT seq FROM steps WHERE kind = 'model'")
    shown = [client.get(f"/ui/context?request={number}&raw=1").json() for number in numbers]
    assert shown == [{part: body[part] for part in ("system", "tools", "messages")} for body in api.requests]
    rewritten = sum(now[: len(was)] != was for was, now in pairwise(body["messages"] for body in api.requests))
    assert client.get("/ui/context").text.count('<line class="cut"') == rewritten >= len(api.digest_requests) > 1


def test_a_long_history_that_was_never_sent_is_not_rendered_whole(memory, client):
    session = memory.session("imported")
    session.append({"role": "user", "content": "A short start"})
    assert "A short start" in client.get("/ui/context").text
    with memory.db.write():
        for _ in range(40):
            session.append({"role": "user", "content": "-" * 8000})
    assert "too long for the budget" in client.get("/ui/context").text


def test_a_link_to_a_long_result_leads_to_its_call_and_on_to_the_whole(memory, client):
    session = memory.session("a/b?c")
    session.append({"role": "assistant", "content": [{"type": "tool_use", "id": "c1", "name": "fetch", "input": {}}]})
    result = {"type": "tool_result", "tool_use_id": "c1", "content": "row\n" * 3000 + "last row"}
    result_id = session.append({"role": "user", "content": [result]})
    for i in range(40):
        session.append({"role": "user", "content": f"Later {i}"})
    page = client.get(f"/ui/find/{result_id}").text
    assert f'id="{result_id}"' in page and "fetch" in page and "last row" not in page
    assert "last row" in client.get(re.search(r'href="([^"]+)">Read all', page)[1]).text


def test_it_erases_only_what_the_preview_showed(memory, client):
    def seen(response):
        return re.search(r'name="seen" value="(\w+)"', response.text)[1]

    memory.save("The safe is behind the mirror")
    preview = client.post("/ui/forget", data={"matching": "safe"})
    memory.save("Keep the ladder safe")
    again = client.post("/ui/forget", data={"matching": "safe", "seen": seen(preview)})
    assert again.status_code == 409 and "ladder" in again.text and len(memory.facts()) == 2
    client.post("/ui/forget", data={"matching": "safe", "seen": seen(again)})
    assert memory.facts() == []


def test_views_outlive_the_message_that_a_turn_began_with(api, memory, client):
    api.script.append(Say(calls=[("save_memory", {"value": "My PIN is 7741-zq"})]))
    turn = Agent(memory).run("My PIN is 7741-zq").turn
    memory.forget(turn)
    for address in ("context", "usage/turns", "conversations", "conversations/main", "chat", "facts?state=all"):
        assert "7741-zq" not in client.get(f"/ui/{address}").raise_for_status().text


def test_a_fact_that_does_not_hold_yet_says_so(memory, client):
    fact = memory.save("I live in Oslo", valid_from=datetime.now() + timedelta(9))
    assert "Oslo" not in client.get("/ui/facts").text
    assert all("not yet" in client.get(address).text for address in ("/ui/facts?state=all", f"/ui/facts/{fact.id}"))


def test_a_lost_keyword_index_shows_as_a_fault(memory, client):
    memory.save("My cat is called Miso")
    assert "hitherto reindex" not in client.get("/ui/usage/health").text
    memory.db.run("DELETE FROM keywords")
    assert all("hitherto reindex" in client.request(method, "/ui/usage/health").text for method in ("GET", "POST"))


def test_a_bad_address_or_form_gets_a_page_that_names_the_cause(memory, client):
    fact = memory.save("My cat is called Miso")
    for address, form, status, cause in [
        ("facts/f_absent", None, 404, "f_absent"),
        ("find/m_absent", None, 404, "m_absent"),
        ("conversations/absent", None, 404, "No conversation"),
        ("context?request=7", None, 404, "No request"),
        (f"context?request={10**30}", None, 422, "request"),
        ("facts?state=odd", None, 422, "state"),
        ("usage?before=soon", None, 422, "not a date"),
        ("recall?q=cat&as_of=soon", None, 422, "not a date"),
        ("facts", {"text": " "}, 422, "empty"),
        (f"facts/{fact.id}/pin", {"pinned": 1, "back": "//other.test"}, 422, "not the address"),
    ]:
        response = client.request("POST" if form else "GET", f"/ui/{address}", data=form)
        assert (response.status_code, cause in response.text, "<h1>" in response.text) == (status, True, True), address
        assert response.headers["cache-control"] == "no-store"
