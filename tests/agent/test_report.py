"""The daily report, and the check on its weather."""

import json
from datetime import date, datetime, timedelta

import pytest

from hitherto.library.agent import daily_report
from support.fake_anthropic import Say, count, text_in
from tests.calling import configured

TODAY = date.today()
TOMORROW = TODAY + timedelta(days=1)
FORECAST = f"{TOMORROW:%B} {TOMORROW.day}: rain, -2.4°C to 8°C, 80%."


def look_up(**arguments):
    return Say(calls=[("get_weather", {"date": str(TOMORROW)} | arguments)])


def draft(weather=FORECAST):
    return Say(f"## Done today\nRoof.\n## Tomorrow’s plan\nRent.\n**Weather:** {weather}\n## Advice\nTake a coat.")


@pytest.fixture
def at_home(api, weather, memory):
    memory.save("I live in Lisbon", key="home_city")
    return memory


def test_the_report_is_written_from_the_days_record(api, at_home):
    session = at_home.session()
    session.append({"role": "user", "content": "Old news"}, at=datetime.now() - timedelta(days=1))
    session.append({"role": "user", "content": "I rang the roofer"})
    at_home.todos.complete(at_home.todos.add("Buy tiles").id)
    at_home.todos.add("Pay rent", due=TOMORROW)
    at_home.todos.add("Far off", due=TOMORROW + timedelta(days=9))
    api.script += [look_up(), draft()]
    report = daily_report(at_home, "Fixed the gutter")
    sent = text_in(api.requests[0])
    assert all(text in sent for text in ("rang the roofer", "Buy tiles", "Pay rent", "Fixed the gutter"))
    assert "Old news" not in sent and "Far off" not in sent
    assert report.text == (
        f"## Done today\nRoof.\n\n## Tomorrow's plan\nRent.\n\n## Weather\n{FORECAST} (Open-Meteo.com)\n\n"
        "## Advice\nTake a coat."
    )
    assert [message.text for message in at_home.session("reports").messages()] == ["Fixed the gutter", report.text]
    at_home.forget("reports")
    assert at_home.db.column("SELECT name FROM sessions") == ["main"]


@pytest.mark.parametrize(
    "first",
    [
        [draft()],
        [look_up(date=str(TODAY)), draft()],
        [look_up(city="Paris"), draft()],
        [look_up(), draft("Sunny, 25°C.")],
        [look_up(), draft("Rain, 2.4°C to 8°C.")],
        [look_up(), draft("Sunny.")],
    ],
)
def test_weather_that_is_not_the_tools_gets_one_repair_and_is_otherwise_unavailable(api, at_home, first):
    api.script += [*first, look_up(), draft()]
    assert FORECAST in daily_report(at_home).text
    api.script += [*first, first[-1]]
    report = daily_report(at_home)
    assert "## Weather\nTomorrow's weather is unavailable.\n" in report.text and not report.weather_checked
    assert len(api.requests) == 2 * len(first) + 3


def test_no_repair_is_asked_for_when_the_service_is_down(api, at_home, weather):
    weather.down = True
    api.script += [look_up(), draft()]
    assert "unavailable" in daily_report(at_home).text
    assert len(api.requests) == 2


def test_the_record_stands_in_for_sections_that_the_model_leaves_out(api, at_home, caplog):
    at_home.todos.add("Pay rent")
    text = daily_report(at_home, "Fixed the gutter").text
    assert text.startswith("## Done today\n- Fixed the gutter\n\n## Tomorrow's plan\n- Pay rent\n")
    assert "left these sections out" in caplog.text


def test_a_busy_day_fits_a_small_budget_and_the_account_comes_first(api, home):
    with configured(home, "budget = 4000") as memory:
        for i in range(150):
            memory.session().append({"role": "user", "content": f"Line {i} of a long day at the harbour office"})
        daily_report(memory, "Fixed the gutter")
    assert all(text in text_in(api.requests[0]) for text in ("Fixed the gutter", "Line 149", "did not fit"))
    assert max(map(count, api.requests)) <= 4000


def test_erasing_a_message_reaches_the_copy_that_a_report_was_written_from(api, at_home):
    said = at_home.session().append({"role": "user", "content": "The quetzal lives in the attic. " * 200})
    daily_report(at_home)
    copies = "SELECT count(*) FROM messages WHERE recalled LIKE '%quetzal%'"
    assert at_home.db.value(copies) == 1
    at_home.forget(said)
    assert at_home.db.value(copies) == 0


def test_the_command_reports_in_chinese(api, weather, memory, cli):
    memory.save("我住在北京", key="home_city")
    forecast = f"{TOMORROW.month}月{TOMORROW.day}日有雨，零下2.4至7.6℃"
    api.script += [
        look_up(city="北京市"),
        Say(f"【今日完成】\n修屋顶\n二、明日计划：交房租\n### 天气提醒\n{forecast}\n### 建议\n带伞"),
    ]
    assert json.loads(cli("report", "今天修好了屋顶", "--json").stdout)["text"] == (
        f"## 今日完成\n修屋顶\n\n## 明日计划\n交房租\n\n## 天气提醒\n{forecast} (Open-Meteo.com)\n\n## 建议\n带伞"
    )


def test_without_a_model_the_command_says_how_to_connect_one(cli):
    assert "ANTHROPIC_API_KEY" in cli("report", code=1).stderr
