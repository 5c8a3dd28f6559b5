"""Seeing and judging the work: trace, stats and eval."""

import json
from datetime import date, datetime, timedelta

import pytest

from hitherto import Agent, HithertoError
from hitherto.evaluation import runner
from hitherto.memory.records import trace
from hitherto.memory.text import is_cjk
from hitherto.settings import load
from support.fake_anthropic import Fail, Say, count, text_in
from tests.calling import echo

CASES = """
[[case]]
name = "cat"
turn = [
    { say = "My cat is called Miso", tools = "save_memory" },
    { restart = true, session = "later", say = "What is my cat called?", answer = "miso" },
]
[[case]]
name = "sum"
turn = [{ say = "Add up", answer = 1000 }]
"""


def test_trace_shows_each_step_and_holds_no_user_text(api, memory, cli):
    api.script += [Fail(529), Say(calls=[("echo", {"text": "quetzal"}), ("quetzal", {})])]
    reply = Agent(memory, tools=[echo]).run("About the quetzal")
    steps = json.loads(cli("trace", "--json").stdout)
    assert [(step["name"], step["outcome"], step["request_id"]) for step in steps] == [
        ("claude-sonnet-5-6", "failed", None),
        ("claude-sonnet-5-6", "tool_use", "req_0"),
        ("echo", "ok", "req_0"),
        ("(unknown)", "failed", "req_0"),
        ("claude-sonnet-5-6", "end_turn", "req_1"),
    ]
    last, (cached, whole) = steps[-1], map(count, api.requests[1:])
    assert (last["input_tokens"], last["cache_read_tokens"]) == (whole, cached)
    assert last["cost"] == pytest.approx(
        ((whole - cached) * 2 * 1.25 + cached * 0.1 + last["output_tokens"] * 10) / 1e6
    )
    assert "quetzal" not in json.dumps(steps)
    assert "req_1" in cli("trace", reply.turn).stdout
    assert "No steps" in cli("trace", "m_missing", code=1).stderr


def test_stats_shows_spend_by_day_and_the_95th_percentile_of_steps(memory, cli):
    memory.session().append({"role": "user", "content": "Hello"})
    step = {"session": "main", "kind": "model", "name": "m", "outcome": "end_turn", "seconds": 1}
    for turn, steps in enumerate([1] * 18 + [4, 9]):
        for _ in range(steps):
            trace.record(memory.db, trace.Step(**step, turn=str(turn), cost=0.5))
    yesterday = datetime.now() - timedelta(days=1)
    trace.record(memory.db, trace.Step(**step | {"kind": "digest"}, turn="0", cost=None, at=yesterday))
    stats = json.loads(cli("stats", "--json").stdout)
    days = [(day["day"], day["cost"], day["unpriced"]) for day in stats["spend"]]
    assert (days, stats["steps_p95"]) == ([(str(yesterday.date()), 0, 1), (str(date.today()), 15.5, 0)], 4)
    assert "1 at an unknown price" in cli("stats").stdout


def test_eval_runs_in_a_scratch_store_and_compares_with_an_earlier_run(api, memory, cli, tmp_path):
    memory.save("My cat is called Private")
    (tmp_path / "cases.toml").write_text(CASES)
    remembering = [Say(calls=[("save_memory", {"value": "The user's cat is Miso"})]), Say("Noted."), Say("Miso!")]
    api.script += [*remembering, Say("No idea.")]
    failed = cli("eval", "cases.toml", "--save", "first.json", code=1).stdout
    assert "1 of 2 passed (50%)" in failed and "4 steps" in failed and "the answer lacks '1000'" in failed
    assert "Miso" in text_in(api.requests[2]) and "Private" not in json.dumps(api.requests)
    api.script += [*remembering, Say("It is 1,000.")]
    run = json.loads(cli("eval", "cases.toml", "--compare", "first.json", "--json").stdout)
    assert (run["pass_rate"], run["fixed"], run["broken"]) == (1, ["sum"], []) and run["cost"] > 0
    assert len(memory.facts()) == 1


def test_output_is_utf_8_whatever_the_pipes_encoding(api, cli, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    api.script += [Say("你好")]
    assert cli("ask", "OK", cold=True).stdout == "你好\n"


def test_a_model_that_does_nothing_fails_every_shipped_case(api):
    cases = runner.read_cases(runner.SHIPPED)
    assert [case.name for case in cases if runner.run_case(case, load()).passed] == []
    assert (len(cases), sum(is_cjk(case.turn[0].say) for case in cases)) == (20, 9)


def test_each_kind_of_expectation_can_fail(api):
    turn = {"say": "OK", "tools": "calculator", "no_tools": "read_todos", "answer_any": ["a", "b"], "answer_not": "ok"}
    api.script += [
        Say(calls=[("calculator", {"expression": "1/0"}), ("read_todos", {})]),
        Say("OK."),
        Fail(400, "broke"),
    ]
    first, second = runner.run_case(runner.Case(name="all", turn=[turn, {"say": "OK"}]), load()).faults
    assert all(part in first for part in ("calculator did not run", "read_todos was called", "none of", "has 'ok'"))
    assert second.startswith("turn 2") and "broke" in second


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "case: Field required"),
        (CASES.replace("answer", "anwser"), "anwser"),
        (CASES.replace('"sum"', '"cat"'), "two cases"),
        (CASES.replace(", answer = 1000", ""), "could not fail"),
        (CASES.replace('"sum"', "“sum”"), "line 9"),
        (CASES.replace("save_memory", "save"), "no such tool"),
        (CASES.replace('name = "cat"', 'name = "cat"\nfiles."../out.txt" = "x"'), "out.txt"),
    ],
)
def test_a_bad_file_of_cases_names_the_cause(api, tmp_path, text, cause):
    (tmp_path / "cases.toml").write_text(text, "utf-8")
    with pytest.raises((HithertoError, PermissionError), match=cause):
        runner.run_case(runner.read_cases(tmp_path / "cases.toml")[0], load())
    assert api.requests == []
