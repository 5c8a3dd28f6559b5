"""The built-in tools, called as the model calls them."""

import codecs
import os
from datetime import date, timedelta
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hitherto import HithertoError, Memory
from hitherto.library.agent import full_assistant
from hitherto.settings import load
from hitherto.tools.calculator import calculator
from hitherto.tools.weather import home_city
from support.fake_anthropic import text_in
from tests.calling import configured, result_of, results_of, yes

TODAY = date.today()
TOMORROW = TODAY + timedelta(days=1)


@pytest.fixture
def call(api, folder, weather, memory):
    agent = full_assistant(memory, approve=yes)
    return lambda tool, **arguments: result_of(api, agent, tool, **arguments)


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("0.1 + 0.2", "0.3"),
        ("2^10 - -1", "1025"),
        ("（１２＋３）×４÷８", "7.5"),
        ("2**200", str(2**200)),
        ("1/3", "0.333333333333333"),
        ("1/3*3", "1"),
        ("round(2.675, 2) + max(1, sqrt(16))", "6.68"),
        ("12345678901234567890.5 + 1", "12345678901234567891.5"),
        ("1e-20 * 3", "3E-20"),
    ],
)
def test_the_calculator_is_exact_in_decimals(expression, value):
    assert calculator(expression) == value


@given(st.integers(-(10**20), 10**20), st.integers(-(10**9), 10**9).filter(bool))
def test_the_calculator_agrees_with_python_on_whole_numbers(a, b):
    found = [Fraction(calculator(f"({a}) {sign} ({b})")) for sign in ("+", "-", "*", "//", "%")]
    assert found == [a + b, a - b, a * b, a // b, a % b]


@pytest.mark.parametrize(
    ("expression", "cause"),
    [
        ("9**9**9", "too large"),
        ("exp(10**900)", "too large"),
        ("1/0", "zero"),
        ("sqrt(-1)", "no value"),
        ("ln(0)", "no value"),
        ("1+" * 300 + "1", "limit"),
        *((text, "not arithmetic") for text in ("__import__('os')", "(1).real", "'a'*9", "1<<99", "1,000", "2²", "")),
    ],
)
def test_the_calculator_refuses_with_the_cause(expression, cause):
    with pytest.raises(HithertoError, match=cause):
        calculator(expression)


def test_files_are_written_listed_and_read(call, folder):
    assert not call("write_file", path="笔记/a b.md", content="你好\n").is_error
    assert call("list_files").text == f"{folder}:\n笔记/"
    assert call("read_file", path=str(folder / "笔记/a b.md")).text == "你好\n"
    assert os.listdir(folder / "笔记") == ["a b.md"]  # noqa: PTH208


def test_no_path_leads_out_of_the_allowed_folder(api, folder, memory, tmp_path):
    outside = tmp_path / "files-other"
    outside.mkdir()
    (outside / "secret.txt").write_text("hidden")
    (folder / "door").symlink_to(outside)
    (folder / "link.txt").symlink_to(outside / "secret.txt")
    (folder / "dangling.txt").symlink_to(outside / "new.txt")
    (folder / "loop").symlink_to(folder / "loop")
    paths = ["../files-other/secret.txt", str(outside / "secret.txt"), "door/secret.txt", "link.txt", "dangling.txt"]
    paths += ["loop/../door/secret.txt", "missing/../door/secret.txt"]
    calls = [(tool, {"path": path}) for path in paths for tool in ("read_file", "list_files")]
    calls += [("write_file", {"path": path, "content": "x"}) for path in paths]
    results = results_of(api, full_assistant(memory, approve=yes), *calls)
    assert ["outside the allowed" in result.text for result in results] == [True] * len(calls)
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("secret.txt", "hidden")]


def test_the_store_and_env_files_are_out_of_reach_inside_an_allowed_folder(api, home, tmp_path):
    for name in (".env", ".ENV.local", "keys.txt"):
        (tmp_path / name).write_text("OTHER=hidden")
    (tmp_path / "alias").symlink_to(tmp_path / ".env")
    (tmp_path / "twin").hardlink_to(tmp_path / "keys.txt")
    paths = [".env", ".ENV.local", "keys.txt", "alias", "twin", "home/memory.db", "home/config.toml"]
    calls = [("read_file", {"path": path}) for path in paths] + [("list_files", {"path": "home"})]
    calls += [("write_file", {"path": path, "content": "x"}) for path in paths]
    with Memory(settings=load(env_file=tmp_path / "keys.txt", folders=[tmp_path]), one_shot=True) as memory:
        listing, *results = results_of(api, full_assistant(memory, approve=yes), ("list_files", {}), *calls)
    assert ["is private" in result.text for result in results] == [True] * len(calls)
    assert "home" not in listing.text.split("\n", 1)[1] and ".env" not in listing.text


def test_without_a_folder_no_file_can_be_read(api, memory):
    assert "no tool read_file" in result_of(api, full_assistant(memory), "read_file", path="a.txt").text


def test_a_write_is_shown_as_a_diff_and_keeps_the_mode_and_line_endings(api, folder, memory):
    (path := folder / "list.txt").write_bytes(b"milk\r\neggs\r\n")
    path.chmod(0o640)
    shown = []
    agent = full_assistant(memory, approve=lambda call: not shown.append(call.preview))
    result_of(api, agent, "write_file", path="list.txt", content="milk\nbread\n")
    assert shown == [f"--- {path}\n+++ {path}\n@@ -1,2 +1,2 @@\n milk\n-eggs\n+bread"]
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"milk\r\nbread\r\n", 0o640)


def test_a_file_that_changes_during_the_approval_is_not_overwritten(api, folder, memory):
    agent = full_assistant(memory, approve=lambda call: (folder / "a.txt").write_text("the user's edit") > 0)
    assert "changed while" in result_of(api, agent, "write_file", path="a.txt", content="x").text
    assert (folder / "a.txt").read_text() == "the user's edit"


def test_a_failed_write_leaves_the_old_file_whole(call, folder, monkeypatch):
    def full(_):
        raise OSError("No space left on device")

    (folder / "a.txt").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    assert "No space" in call("write_file", path="a.txt", content="new").text
    assert [(path.name, path.read_text()) for path in folder.iterdir()] == [("a.txt", "old")]


def test_a_file_reads_the_same_from_windows_or_the_error_names_the_cause(call, folder):
    (folder / "windows.txt").write_bytes(codecs.BOM_UTF8 + "café\r\n".encode())
    assert call("read_file", path="windows.txt").text == "café\n"
    for encoding in ("utf-16", "utf-16-le", "gbk"):
        (folder / "other.txt").write_bytes("a中文".encode(encoding))
        assert "not UTF-8" in call("read_file", path="other.txt").text
    assert "not UTF-8" in call("write_file", path="other.txt", content="x").text
    os.mkfifo(folder / "pipe")
    assert "not a file" in call("read_file", path="pipe").text


def test_the_weather_defaults_to_today_at_home(call, memory):
    assert "No home_city" in call("get_weather").text
    memory.save("I live in Paris", key="home_city")
    memory.save("The user lives in Lisbon now.", key="home_city")
    assert call("get_weather").text == (
        f"{TODAY}, Lisbon, Portugal: rain, low -2.4°C, high 7.6°C, 80% chance of precipitation, "
        "wind up to 14.2 km/h. Source: Open-Meteo.com"
    )


def test_the_largest_place_of_a_name_is_chosen_unless_a_region_is_given(call, weather):
    said = [call("get_weather", city=city, date=str(TOMORROW)).text for city in ("北京", "Paris", "Paris, Texas")]
    assert [query["latitude"] for query in weather.forecasts] == ["39.9", "48.9", "33.7"]
    assert said[0].startswith(f"{TOMORROW}, 北京市, 中国:")


def test_a_region_is_honoured_however_it_is_written_and_never_guessed(call, weather):
    weather.daily["weather_code"] = 97
    for city in ("Portland, Maine", "Portland, ME", "Portland, maine, U.S.A."):
        assert "Portland, Maine, United States: heavy thunderstorm" in call("get_weather", city=city).text
    for city in ("Portland, Dorset", "Portland, MI"):
        assert "Pass one of these: Portland, Oregon" in call("get_weather", city=city).text
    assert len(weather.forecasts) == 3


def test_each_failure_of_the_weather_names_its_cause(call, weather):
    assert "No place is called 'Lisbon&count=1'" in call("get_weather", city="Lisbon&count=1").text
    assert "out of allowed range" in call("get_weather", city="Lisbon", date=str(TODAY + timedelta(days=40))).text
    assert "date" in call("get_weather", city="Lisbon", date="tomorrow").text
    weather.daily = dict.fromkeys(weather.daily)
    assert "no forecast" in call("get_weather", city="Lisbon").text
    weather.down = True
    assert "status 502" in call("get_weather", city="Lisbon").text


def test_an_unreachable_weather_service_is_named(api, memory):
    assert "Cannot reach the weather" in result_of(api, full_assistant(memory), "get_weather", city="Lisbon").text


def test_the_home_city_is_found_in_a_sentence(memory):
    sentences = {
        "Lisbon": "Lisbon",
        "The user's home city is São Paulo.": "São Paulo",
        "I moved to Rio de Janeiro from Porto in May": "Rio de Janeiro",
        "The user is now living in Paris, Texas with Ana.": "Paris, Texas",
        "i live in new york": "new york",
        "北京": "北京",
        "我现在住在上海。": "上海",
        "用户从北京搬到了杭州，很喜欢": "杭州",
        "用户的家乡城市是成都": "成都",
        "我现在在深圳生活": "深圳",
    }
    for sentence, city in sentences.items():
        memory.save(sentence, key="home_city")
        assert home_city(memory) == city


def test_todos_are_added_once_completed_and_read_by_date(call, memory):
    for text, due in [("Pay rent", TODAY), ("Pay rent", TODAY), ("订机票", TOMORROW), ("Read", None)]:
        call("add_todo", text=text, due=due and str(due))
    rent, flight, read = memory.todos.unfinished()
    assert memory.get(rent.source).origin == "user"
    assert call("read_todos").text == f"{rent}\n{flight}\n{read}".replace("] ", "] todo, ")
    call("complete_todo", id=rent.id)
    assert call("read_todos", date=str(TODAY)).text == f"{read}\n[{rent.id}] done {TODAY}: Pay rent".replace(
        "] ", "] todo, "
    )
    assert "No todo has the id" in call("complete_todo", id="t_missing").text


def test_the_chat_opens_with_what_is_due_and_the_plan(api, memory, cli):
    for text, days in [("Overdue thing", -2), ("Thing for today", 0), ("Later thing", 1)]:
        memory.todos.add(text, due=TODAY + timedelta(days=days))
    result_of(api, full_assistant(memory), "update_plan", plan="- [ ] Pack")
    done = cli("chat")
    assert [text in done.stdout for text in ("Overdue thing", "Thing for today", "Later thing")] == [True, True, False]
    assert "- [ ] Pack" in done.stderr


@pytest.mark.parametrize("budget", [4000, 32_000])
def test_the_latest_plan_survives_compaction_and_restart(api, home, budget):
    plan = "- [x] Book the ferry to the island\n- [ ] Find a room near the harbour\n- [ ] Tell the neighbours\n" * 4
    plan = plan.strip()
    with configured(home, f"budget = {budget}") as memory:
        agent = full_assistant(memory)
        result_of(api, agent, "update_plan", plan="- [ ] An earlier idea")
        result_of(api, agent, "update_plan", plan=plan)
        for _ in range(3):
            agent.run("OK")
            agent.compact()
        assert memory.db.value("SELECT count(*) FROM plans JOIN messages ON source = id AND origin = 'user'") == 2
    with configured(home, f"budget = {budget}") as memory:
        full_assistant(memory).run("OK")
    assert f"Plan:\n{plan}" in api.requests[-1]["messages"][0]["content"]
    assert "Plan:\n- [ ] An earlier idea" not in text_in(api.requests[-1])


def test_a_plan_too_long_to_survive_is_refused(call):
    assert "Shorten it" in call("update_plan", plan="- [ ] step\n" * 1000).text


def test_a_made_up_id_in_replaces_does_not_cost_the_fact(call, memory):
    assert "`replaces` was ignored" in call("save_memory", value="My cat is called Miso", replaces="Miso").text
    assert [fact.text for fact in memory.facts()] == ["My cat is called Miso"]
