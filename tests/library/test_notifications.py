"""Reminders, follow-up questions and the morning report, through the real Apprise to a loopback server."""

from datetime import date, datetime, time, timedelta

import pytest

from hitherto import Memory
from hitherto.library.agent import full_assistant
from hitherto.library.notifications import NEUTRAL, Notifier, notifying
from hitherto.memory.errors import HithertoError
from hitherto.settings import load
from support.fake_anthropic import LoopbackServer, Say, text_in

MONDAY = datetime(2026, 1, 5, 9, 30)


class Phone(LoopbackServer):
    def __init__(self):
        self.messages, self.status = [], 200

    def post(self, handler, body):
        self.messages += [body["message"]] * (self.status == 200)
        self.send(handler, self.status, b"{}")
        self.stalled.set()


@pytest.fixture
def phone(home, monkeypatch):
    with Phone() as fake:
        monkeypatch.setenv("HITHERTO_NOTIFY", fake.url.replace("http", "json"))
        yield fake


def test_a_reminder_is_sent_once_each_time_that_it_falls_due_even_after_a_failure(phone, memory):
    memory.todos.add("Put the bins out", due=MONDAY, repeat="weekly")
    rent = memory.todos.add("Pay the rent", due=MONDAY.date())
    Notifier(memory).remind(MONDAY - timedelta(hours=1))
    phone.status = 500
    with pytest.raises(HithertoError, match="No address"):
        Notifier(memory).remind(MONDAY)
    phone.status = 200
    for minutes in (0, 1, 600):
        Notifier(memory).remind(MONDAY + timedelta(minutes=minutes))
    assert phone.messages == ["Pay the rent", "Put the bins out"]
    memory.todos.update(rent.id, due="2026-01-06")
    Notifier(memory).remind(MONDAY + timedelta(days=7))
    assert sorted(phone.messages[2:]) == ["Pay the rent", "Put the bins out"]


def test_secrets_are_masked_and_a_sensitive_todo_gets_a_neutral_notice(phone, memory):
    memory.todos.add("Restart the router, the wifi password is hunter22", due=MONDAY)
    memory.todos.add("See my therapist about the panic attacks", due=MONDAY)
    Notifier(memory).remind()
    assert "Restart the router" in phone.messages[0] and "hunter22" not in phone.messages[0]
    assert phone.messages[1] == NEUTRAL[0]


def test_a_follow_up_is_no_chore_and_the_model_is_told_to_ask_it_once(api, memory):
    api.script.append(Say(calls=[("add_todo", {"text": "How did the recital go?", "due": "2026-01-09", "ask": True})]))
    full_assistant(memory).run("Ask me on Friday how it went", at=MONDAY)
    assert memory.todos.unfinished() == memory.todos.due() == []
    for session, days in (("a", 1), ("b", 4), ("c", 5)):
        full_assistant(memory, session=session).run("Hello", at=MONDAY + timedelta(days))
    assert ["Ask it once" in text_in(body) for body in api.requests[2:]] == [False, True, False]
    assert memory.todos.follow_ups() == memory.todos.last_finished(5) == []


def test_a_running_server_asks_a_follow_up_itself(api, phone, memory):
    turn = full_assistant(memory, session="music").run("Ask me on Friday").turn
    memory.todos.ask_later("How did the recital go?", due=MONDAY, source=turn)
    with notifying(memory):
        assert phone.stalled.wait(60)
    full_assistant(memory, session="music").run("Very well")
    assert phone.messages == ["How did the recital go?"] and memory.todos.follow_ups() == []
    assert api.requests[-1]["messages"][-2] == {"role": "assistant", "content": "How did the recital go?"}


def test_the_morning_report_has_events_and_nothing_sensitive_and_is_sent_once(api, weather, phone):
    today = date.today()
    with Memory(settings=load(report_at="07:30")) as memory:
        memory.save("Ada's recital", on=today)
        memory.save("Counselling session", on=today, sensitive=True)
        for text in ("I rang the roofer", "I saw my therapist about the panic attacks"):
            memory.session().append({"role": "user", "content": text}, at=datetime.now() - timedelta(days=1))
        for hour, sent in ((7, 0), (22, 0), (8, 1), (9, 1)):
            Notifier(memory).report(datetime.combine(today, time(hour)))
            assert len(phone.messages) == sent
    asked = text_in(api.requests[0])
    assert "recital" in asked and "roofer" in asked and "Counselling" not in asked and "therapist" not in asked
    assert "## Today's plan\n- Ada's recital" in phone.messages[0]


def test_the_command_sends_a_test_and_never_quotes_a_bad_address(phone, cli, monkeypatch):
    cli("notify")
    monkeypatch.setenv("HITHERTO_NOTIFY", "nowhere://s3cret")
    refusal = cli("notify", code=1).stderr
    assert len(phone.messages) == 1 and "Address 1" in refusal and "s3cret" not in refusal


def test_a_repeat_is_not_sent_again_when_the_clock_goes_back(phone, memory):
    memory.todos.add("Put the bins out", due=MONDAY, repeat="daily")
    for hours in (24, 19, 24, 48):
        Notifier(memory).remind(MONDAY + timedelta(hours=hours))
    assert phone.messages == ["Put the bins out"] * 2
