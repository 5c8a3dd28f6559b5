"""Todos with a time and a repeat: in the store, for the model, in the chat, and in a calendar."""

import json
from datetime import date, datetime, timedelta
from itertools import islice

import pytest
from dateutil.rrule import rrulestr
from icalendar import Calendar

from hitherto import Agent, InputError
from hitherto.library.agent import full_assistant
from hitherto.memory.records.recurrence import Repeat, read_due
from hitherto.memory.transfer.calendar import as_icalendar
from support.disk import on_disk
from support.fake_anthropic import count, text_in
from support.serving import client_of, serving
from support.terminal import in_terminal
from tests.calling import result_of
from tests.exports import moved

NINE = datetime(2027, 1, 12, 9, 30)


@pytest.mark.parametrize(
    "written", ["2027-01-12T09:30", "2027-01-12 9:30", " 2027/1/12 09:30:00", NINE.astimezone().isoformat()]
)
def test_a_time_is_read_as_it_is_typed(written):
    assert read_due(written) == NINE


@pytest.mark.parametrize(
    "given", [{"due": "soon"}, {"due": "2027-02-30"}, {"repeat": "daily"}, {"due": NINE, "repeat": "every 0 days"}]
)
def test_a_bad_date_or_repeat_is_refused(memory, given):
    with pytest.raises(InputError, match=r"date|repeats"):
        memory.todos.add("Ring the vet", **given)
    assert memory.todos.unfinished() == []


def test_a_todo_falls_due_at_its_time_and_again_if_it_repeats(memory):
    todo = memory.todos.add("Take the pill", due=NINE, repeat="daily")
    assert memory.todos.unfinished(by=NINE.date()) == [todo]
    assert (memory.todos.due(NINE - timedelta(minutes=1)), memory.todos.due(NINE)) == ([], [todo])
    assert todo.rang(NINE + timedelta(days=2, hours=1)) == NINE + timedelta(days=2)


def test_a_repeat_goes_on_from_when_it_was_done_and_keeps_its_day_of_the_month(memory):
    todo, dues = memory.todos.add("Pay the rent", due="2027-01-31", repeat="Every month"), []
    for at in (datetime(2027, 1, 20), datetime(2027, 2, 28, 9), datetime(2027, 5, 2)):
        for _ in range(2):  # as a double click does
            memory.todos.complete(todo.id, at=at)
        [todo] = memory.todos.unfinished()
        dues.append(todo.due)
    assert dues == [date(2027, 2, 28), date(2027, 3, 31), date(2027, 5, 31)]
    memory.todos.complete(todo.id, last=True)
    assert memory.todos.unfinished() == []


def test_what_is_due_reaches_the_model_in_any_session_once_and_erasure_takes_it(api, memory, home):
    added = result_of(
        api, full_assistant(memory), "add_todo", text="Ring the vet about zq7741xk", due="2027-01-12T09:30"
    )
    assert "due 2027-01-12 09:30" in added.text
    memory.todos.add("Water the fern", due="2027-01-12")
    agent, early = Agent(memory, session="other"), NINE - timedelta(days=1)
    for at in (early, NINE, NINE):
        agent.run("Thanks", at=at)
    assert [text_in(request).count("Ring the vet") for request in api.requests[-3:]] == [1, 1, 1]
    memory.forget(matching="zq7741xk")
    assert on_disk(home, "zq7741xk") == [] and [todo.text for todo in memory.todos.unfinished()] == ["Water the fern"]


def test_many_overdue_todos_stay_within_the_budget(api, memory):
    for number in range(50):
        memory.todos.add(f"Chore {number} " + "and more " * 100, due="2020-01-01")
    memory.todos.add("Ring the vet", due=NINE)
    Agent(memory, budget=4000).run("Thanks", at=NINE)
    assert (
        count(api.requests[0]) <= 4000 and "Ring the vet" in (sent := text_in(api.requests[0])) and "more todos" in sent
    )


@pytest.mark.parametrize(
    ("due", "repeat"),
    [
        ("2027-01-31T09:30", "monthly"),
        ("2027-01-30T09:30", "monthly"),
        ("2027-03-29T09:30", "monthly"),
        ("2028-02-29T08:00", "yearly"),
        ("2027-01-09T07:00", "weekdays"),
        ("2027-01-12T09:30", "every 2 weeks"),
    ],
)
def test_a_calendar_rings_on_the_same_dates(memory, due, repeat):
    todo = memory.todos.add("Bins; glass, 纸\nEND:VEVENT", due=due, repeat=repeat)
    memory.todos.add("Some day")
    [event] = Calendar.from_ical(as_icalendar(memory.todos.unfinished())).walk("VEVENT")
    theirs = rrulestr(event["rrule"].to_ical().decode(), dtstart=event["dtstart"].dt)
    extra = event.get("rdate", [])
    rings = sorted([*islice(theirs, 14), *(each.dt for line in extra for each in line.dts)])[:14]
    assert [each.replace(tzinfo=None) for each in rings] == list(islice(Repeat.read(repeat).dates(todo.due), 14))
    assert event["dtstart"].dt == todo.due.astimezone() and event["sequence"] > 0
    assert len(event["rrule"].get("bymonthday", [])) <= 1  # or Outlook drops the rule
    assert event["summary"] == todo.text and event.walk("VALARM")[0]["trigger"].dt == timedelta()
    memory.todos.complete(todo.id)
    assert str(event["uid"]) in as_icalendar(memory.todos.unfinished())


def test_an_export_keeps_the_time_and_the_repeat(memory, tmp_path):
    memory.todos.add("At midnight", due="2027-01-12T00:00", repeat="weekly")
    memory.todos.add("That day", due=date(2027, 1, 12))
    with moved(memory, tmp_path) as other:
        assert other.todos.unfinished() == memory.todos.unfinished()


def test_the_command_and_the_chat_list_add_and_complete(cli):
    [todo] = json.loads(cli("todos", "--add", "Ring the vet", "--due", "2020-01-12T09:30", "--json").stdout)
    assert todo["due"].startswith("2020-01-12T09:30") and "BEGIN:VALARM" in cli("todos", "--ics").stdout
    chat = cli("chat", stdin=f"/todos\n/todos done {todo['id']}\n").stdout
    assert chat.count("Due since 2020-01-12 at 09:30: Ring the vet") == 1 and todo["id"] in chat
    assert cli("todos", "--json").stdout.strip() == "[]" and "done" in cli("todos", "--all").stdout


def test_a_chat_that_waits_at_its_prompt_rings(memory, warm):
    with in_terminal(warm / "hitherto", "chat") as wait_for:
        wait_for("›")
        memory.todos.add("Ring the vet", due=datetime.now())
        wait_for("Ring the vet")


def test_the_api_lists_adds_and_completes(memory):
    with serving(memory) as server, client_of(server) as client:
        todo = client.post("/todos", json={"text": "Bins", "due": "2020-01-12T09:30", "repeat": "weekly"}).json()
        assert client.get("/todos?due=true").json() == [todo] and todo["due"] == "2020-01-12T09:30:00"
        assert client.post(f"/todos/{todo['id']}/done").json()["done_at"]
        assert client.get("/todos?due=true").json() == [] and "FREQ=WEEKLY" in client.get("/todos.ics").text
        assert "not a date" in client.post("/todos", json={"text": "Bins", "due": "soon"}).json()["detail"]
