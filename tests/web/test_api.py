"""The HTTP API, over a real socket."""

import json
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from hitherto import BusyError
from hitherto.web import turns
from hitherto.web.middleware import BODY_LIMIT
from support.disk import on_disk
from support.fake_anthropic import Fail, Say, text_in
from support.serving import client_of, serving


@pytest.fixture
def server(memory):
    with serving(memory, ["notes.test"]) as running:
        yield running


@pytest.fixture
def client(server):
    with client_of(server) as opened:
        yield opened


def events(response):
    for line in response.iter_lines():
        field, _, value = line.partition(": ")
        if field == "event":
            name = value
        elif field == "data":
            yield name, json.loads(value)


def stream(client, message, **more):
    return client.stream("POST", "/agent/stream", json={"message": message, **more})


def test_requests_share_the_memory_but_a_window_only_by_name(api, client):
    api.script.append(Say("Noted."))
    first = client.post("/agent", json={"message": "My cat is called Miso."}).json()
    second = client.post("/agent", json={"message": "What is my cat called?"}).json()
    assert first["result"] == "Noted." and first["session"] != second["session"]
    assert len(api.requests[-1]["messages"]) == 1 and "Miso" in text_in(api.requests[-1])
    client.post("/agent", json={"message": "Thanks", "session": first["session"]})
    assert len(api.requests[-1]["messages"]) == 3


def test_twenty_requests_are_with_the_model_at_once(api, client):
    together = threading.Barrier(20, timeout=60)
    api.respond = lambda body: Say(f"Number {together.wait()}")
    with ThreadPoolExecutor(20) as pool:
        answers = list(pool.map(lambda _: client.post("/agent", json={"message": "Hi"}).json(), range(20)))
    assert len({answer["result"] for answer in answers}) == len({answer["session"] for answer in answers}) == 20


def test_a_turn_past_the_limit_is_refused_and_its_place_comes_free(api, memory, monkeypatch):
    monkeypatch.setattr(turns, "MOST_TURNS", 1)
    with serving(memory) as server, client_of(server) as client:
        api.respond = lambda body: Say(str(client.post("/agent", json={"message": "Hi"}).status_code))
        assert [client.post("/agent", json={"message": "Hi"}).json()["result"] for _ in range(2)] == ["429", "429"]


def test_a_stream_tells_the_whole_turn(api, client):
    api.script.extend([Say(calls=[("calculator", {"expression": "6 * 7"})]), Say("It is 42.\n\n好")])
    with stream(client, "Six sevens?") as response:
        told = list(events(response))
    assert [name for name, _ in told] == ["tool_call", "tool_result", "text", "text", "reply"]
    assert "42" in told[1][1]["text"]
    assert told[2][1]["text"] + told[3][1]["text"] == told[4][1]["result"] == "It is 42.\n\n好"


@pytest.mark.parametrize("allow", [True, False])
def test_a_streamed_call_waits_for_its_approval(api, memory, client, allow):
    fact = memory.save("My locker code is 7741")
    api.script.append(Say(calls=[("forget_memory", {"id": fact.id})]))
    with stream(client, "Drop it", approvals=True) as response:
        for name, data in events(response):
            if name == "approval":
                assert fact.text in data["preview"] and memory.facts() == [fact]
                answers = [client.post(f"/approvals/{data['id']}", json={"allow": allow}) for _ in range(2)]
    assert [answer.status_code for answer in answers] == [204, 404]
    assert (name, memory.facts()) == ("reply", [] if allow else [fact])


def test_a_call_is_denied_when_nobody_can_answer_or_nobody_does(api, memory, client, monkeypatch):
    monkeypatch.setattr(turns, "APPROVAL_SECONDS", 0.05)
    fact = memory.save("My locker code is 7741")
    for path, more in [("/agent", {}), ("/agent/stream", {}), ("/agent/stream", {"approvals": True})]:
        api.script.append(Say(calls=[("forget_memory", {"id": fact.id})]))
        client.post(path, json={"message": "Drop it", **more}).raise_for_status()
        assert "did not approve" in text_in(api.requests[-1])
    assert memory.facts() == [fact]


def test_hanging_up_denies_the_call_and_frees_the_session(api, memory, client):
    fact = memory.save("My locker code is 7741")
    api.script.append(Say(calls=[("forget_memory", {"id": fact.id})]))
    with stream(client, "Drop it", session="main", approvals=True) as response:
        told = events(response)
        next(name for name, _ in told if name == "approval")
        assert client.post("/agent", json={"message": "Hi", "session": "main"}).status_code == 409
    for _ in range(300):
        try:
            with memory.session("main").turn():
                break
        except BusyError:
            time.sleep(0.1)
    assert len(api.requests) == 1 and memory.facts() == [fact]
    assert client.post("/agent", json={"message": "Hi", "session": "main"}).json()["result"] == "OK."


def test_stopping_the_server_ends_a_waiting_turn_with_an_error(api, server, client):
    api.script.append(Say(calls=[("save_memory", {"value": "I like tea", "pinned": True})]))
    with stream(client, "Pin it", approvals=True) as response:
        told = events(response)
        next(name for name, _ in told if name == "approval")
        server.stop()
        assert [(name, data["status"]) for name, data in told] == [("error", 503)]


def test_a_models_failure_is_a_502_or_the_end_of_the_stream(api, client):
    api.script.extend([Fail(403), Fail(403), Say(calls=[("calculator", {"expression": "1"})]), Fail(403)])
    assert [client.post(path, json={"message": "Hi"}).status_code for path in ("/agent", "/agent/stream")] == [502, 502]
    with stream(client, "Hi") as response:
        *_, (name, data) = events(response)
    assert (name, data["status"]) == ("error", 502)


def test_without_a_model_it_remembers_and_looks_up(client):
    client.post("/agent", json={"message": "My cat is called Miso. \U0001f408"})
    answer = client.post("/agent", json={"message": "What is my cat called?"}).json()
    assert answer["stop"] == "offline" and "Miso" in answer["result"]


def test_facts_are_saved_recalled_listed_and_forgotten(client, home):
    old = client.post("/facts", json={"text": "I live in Lisbon", "key": "city", "valid_from": "2020-01-01"}).json()
    new = client.post("/facts", json={"text": "I live in Zwolle", "key": "city", "pinned": True}).json()
    assert client.get("/facts").json() == {"facts": [new], "next": None} and new["pinned"]
    assert client.get("/recall", params={"query": "where is my home?"}).json()["hits"][0]["id"] == new["id"]
    assert client.get("/recall", params={"query": "home", "as_of": "2021-01-01"}).json()["hits"][0]["id"] == old["id"]
    preview = client.post("/forget", json={"id": "city", "dry_run": True}).json()
    assert "Zwolle" in preview["preview"] and not preview["erased"] and on_disk(home, "Zwolle")
    assert client.post("/forget", json={"id": new["id"]}).json()["facts"] == [old["id"], new["id"]]
    assert client.get("/facts").json()["facts"] == on_disk(home, "Zwolle") == []


def test_paging_reaches_each_of_51_facts_once(memory, client):
    saved = [memory.save(f"Shelf {i} is full").id for i in range(51)]
    pages = [client.get("/facts?limit=17").json()]
    while pages[-1]["next"]:
        pages.append(client.get(f"/facts?limit=17&after={pages[-1]['next']}").json())
    assert [fact["id"] for page in pages for fact in page["facts"]] == saved and len(pages) == 3


def test_bad_input_gets_its_status_and_its_cause_as_json(client):
    as_json = {"content-type": "application/json"}
    for method, path, options, status, cause in [
        ("POST", "/agent", {"json": {}}, 422, "message: Field required"),
        ("POST", "/agent", {"json": {"message": " "}}, 422, "empty"),
        ("POST", "/agent/stream", {"json": {"message": " "}}, 422, "empty"),
        ("POST", "/agent", {"json": {"message": "Hi", "session": "x" * 201}}, 422, "limit is 200"),
        ("POST", "/agent", {"content": "{", "headers": as_json}, 422, "valid JSON"),
        ("POST", "/agent", {"data": {"message": "Hi"}}, 422, "Content-Type"),
        ("POST", "/agent", {"content": b"x" * (BODY_LIMIT + 1)}, 413, "4,000,000"),
        ("POST", "/agent", {"content": iter([b"x" * (BODY_LIMIT + 1)])}, 413, "Too Large"),
        ("GET", "/agent", {}, 405, "Not Allowed"),
        ("GET", "/nowhere", {}, 404, "Not Found"),
        ("POST", "/facts", {"json": {"text": "x" * 10_001}}, 422, "limit is 10,000"),
        ("POST", "/facts", {"json": {"text": "x", "replaces": "f_absent"}}, 404, "f_absent"),
        ("POST", "/facts", {"content": r'{"text": "x", "replaces": "\ud800"}', "headers": as_json}, 404, "No fact"),
        ("POST", "/facts", {"json": {"text": "x", "valid_from": "0001-01-01"}}, 422, "out of range"),
        ("GET", "/facts?after=x", {}, 422, "after"),
        ("GET", "/recall?query=x&limit=0", {}, 422, "limit"),
        ("GET", "/recall?query=x&as_of=soon", {}, 422, "not a date"),
        ("POST", "/forget", {"json": {}}, 422, "either"),
        ("POST", "/forget", {"json": {"id": "x", "dryrun": True}}, 422, "dryrun"),
        ("POST", "/forget", {"json": {"id": "absent"}}, 404, "absent"),
    ]:
        response = client.request(method, path, **options)
        assert (response.status_code, cause in response.json()["detail"]) == (status, True), (path, response.text)


def test_nothing_is_served_without_the_token(server, client):
    routes = [(m, path) for path, methods in client.get("/openapi.json").json()["paths"].items() for m in methods]
    assert len(routes) >= 8
    routes += [("get", "/openapi.json"), ("get", "/docs"), ("get", "/"), ("get", "/ui/facts"), ("post", "/ui/forget")]
    for header in ("", "Bearer", f"Bearer {server.token}x", f"Basic {server.token}", "Bearer é".encode()):
        assert {client.request(*route, headers={"authorization": header}).status_code for route in routes} == {401}


def test_only_our_own_host_and_origin_are_answered(server, client):
    def status(**headers):
        return client.get("/facts", headers=headers).status_code

    assert [status(host=host) for host in ("localhost:1", "[::1]:1", "Notes.test")] == [200] * 3
    assert [status(host=host) for host in ("other.test", "localhost.other.test", "")] == [400] * 3
    assert [status(origin=origin) for origin in ("http://other.test", "http://127.0.0.1:1", "null")] == [403] * 3
    assert status(origin=server.url) == 200


def test_a_cookie_is_not_the_token_and_changes_nothing_without_an_origin(server, memory):
    with httpx2.Client(base_url=server.url, trust_env=False) as browser:
        cookie = browser.get(server.link).headers["set-cookie"]
        assert "HttpOnly" in cookie and server.token not in cookie
        assert browser.post("/facts", json={"text": "No origin"}).status_code == 403
        browser.post("/facts", json={"text": "Own origin"}, headers={"origin": server.url})
    assert [fact.text for fact in memory.facts()] == ["Own origin"]


def test_the_command_prints_a_link_that_signs_in_and_stops_on_ctrl_c(cli, monkeypatch):
    monkeypatch.setenv("HITHERTO_TOKEN", "a+b&c")
    command = [sys.executable, "-m", "hitherto", "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            link = httpx2.URL(process.stdout.readline().strip())
            assert (link.host, link.params["token"]) == ("127.0.0.1", "a+b&c")
            assert "What is on your mind?" in httpx2.get(link, follow_redirects=True, timeout=60).text
            assert "--port" in cli("serve", "--port", link.port, code=1).stderr
        finally:
            process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 0
