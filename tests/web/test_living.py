"""Changing todos in every door, and what the pages say of what happened."""

import re
from datetime import date

import pytest

from hitherto import Finding
from hitherto.library.agent import full_assistant
from hitherto.web import language
from support.fake_anthropic import Say
from support.serving import client_of, serving
from tests import ROOT


@pytest.fixture
def client(memory):
    with serving(memory) as server, client_of(server) as opened:
        yield opened


def test_a_todo_is_changed_reopened_and_removed_in_every_door(api, memory, client, cli):
    todos, other = memory.todos, memory.todos.add("Stays")
    item = todos.add("Pay rnet", due="2031-01-31", repeat="monthly").id
    assert client.patch(f"/todos/{item}", json={"text": "Pay rent"}).json()["due"] == "2031-01-31"
    todos.complete(item)
    client.post(f"/todos/{item}/reopen").raise_for_status()
    assert [todo.id for todo in todos.unfinished()] == [item, other.id]
    cli("todos", "--change", item, "--due", "2031-02-02T09:30")
    assert todos.get(item).when == "2031-02-02 09:30, monthly"
    api.script.append(Say(calls=[("change_todo", {"id": item, "due": ""})]))
    full_assistant(memory).run("It has no date")
    assert (todos.get(item).text, todos.get(item).when) == ("Pay rent", "")
    assert client.patch(f"/todos/{item}", json={"due": "soon"}).status_code == 422
    assert [client.delete(f"/todos/{item}").status_code for _ in range(2)] == [204, 404]
    assert todos.unfinished() == [other]


def test_a_turn_is_retried_replaced_and_undone_over_http(api, memory, client):
    def ask(**body):
        return client.post("/agent", json={"session": "s", **body})

    turn = ask(message="One").json()["turn"]
    assert ask(retry=True).json()["turn"] == turn
    ask(message="Two", replaces=turn).raise_for_status()
    assert client.post("/agent/undo", json={"session": "s"}).json()["message"] == "Two"
    assert ask(retry=True).status_code == 404 and "at most 10 files" in ask(files=["x"] * 11).json()["detail"]


def test_facts_are_found_however_they_are_spelt_and_a_save_says_what_it_did(memory, client):
    for text in ("José fixes bikes", "喜歡烏龍茶", "An oak shelf", "A shelf of oak"):
        memory.save(text)
    memory.save("Ada's recital", on=date(2031, 5, 11))
    for query, found in (("jose", "José"), ("乌龙", "烏龍"), ('"oak shelf"', "An oak"), ("recital", "recital")):
        [title] = re.findall(r'class="title text"[^>]*>([^<]*)', client.get("/ui/facts", params={"q": query}).text)
        assert found in title
    assert "event on 2031-05-11" in client.get("/ui/timeline?about=recital").text
    old = memory.save("Allergic to nuts", key="allergy", pinned=True)
    for text, said in (("Allergic to nuts", "known already"), ("Allergic to Nuts", "Saved"), ("Hay", "of the pinned")):
        assert said in client.post("/ui/facts", data={"text": text, "key": "allergy"}).text
    assert len(memory.history("allergy")) == 3
    assert '"text">Allergic to nuts</h1>' in client.get(f"/ui/find/{old.id}").text


def test_the_timeline_finds_you_and_the_words_of_a_file(api, memory, client):
    upload = client.post("/uploads?name=lease.txt", content=b"The notice period is nine weeks.").json()["id"]
    client.post("/agent", json={"files": [upload]}).raise_for_status()
    assert "lease.txt" in client.get("/ui/timeline?speaker=You").text
    assert "nine weeks" in client.get("/ui/timeline?about=notice").text


def test_a_rejection_is_announced_and_can_be_undone(memory, client):
    said = memory.session().append({"role": "user", "content": "I eat no meat"})
    memory.learn(lambda *_: [Finding("The user is vegetarian", [said], key="diet")])
    page = client.post(f"/ui/learned/{memory.facts()[0].id}").text
    assert "Rejected: " in page and memory.facts() == []
    client.post(re.search(r'action="(/ui/rejected/\w+)"', page)[1]).raise_for_status()
    assert [(fact.text, fact.key, fact.source) for fact in memory.facts()] == [("The user is vegetarian", "diet", said)]


def test_a_question_that_the_server_died_on_can_be_retried(memory, client):
    memory.session().append({"role": "user", "content": "Hello"})
    assert 'id="retry"' in client.get("/ui/chat").text
    with memory.session().turn():
        assert 'id="retry"' not in client.get("/ui/chat").text


def test_every_link_of_the_reference_leads_somewhere(client):
    page = client.get("/docs").text
    assert set(re.findall(r'href="#([^"]+)"', page)) <= set(re.findall(r'id="([^"]+)"', page))


def test_the_pages_words_come_in_chinese(client):
    source = "".join(path.read_text("utf-8") for path in (ROOT / "hitherto/web/templates").glob("*.html"))
    used = {words for _, words in re.findall(r"""\b_\((["'])(.+?)\1""", source)}
    assert len(used) > 200 and used - language.chinese().keys() == set()
    assert all(words.count("{}") == chinese.count("{}") for words, chinese in language.chinese().items())
    assert "新对话" in client.get("/ui/chat", headers={"accept-language": "zh-CN,en;q=0.8"}).text
    assert "New chat" in client.get("/ui/chat", headers={"accept-language": "de,en;q=0.8,zh;q=0.5"}).text
