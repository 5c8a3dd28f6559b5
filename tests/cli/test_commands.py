"""The commands, each in a process of its own."""

import json
import subprocess
import sys

import pytest

from support.disk import on_disk
from support.fake_anthropic import KEY, Say, text_in
from support.terminal import in_terminal


def test_a_fact_is_saved_replaced_recalled_and_shown(cli):
    cli("save", "I live in Lisbon", "--key", "home_city")
    berlin = cli("save", "I live in Berlin", "--key", "home_city").stdout.strip()
    assert json.loads(cli("recall", "which city is my home?", "--json").stdout)[0]["id"] == berlin
    [fact] = json.loads(cli("list", "--json").stdout)
    assert set(fact) >= {"id", "text", "key", "valid_from", "valid_to", "pinned", "origin", "source"}
    assert "Lisbon" in cli("history", "home_city").stdout
    assert "Saved by: user" in cli("show", berlin).stdout


def test_list_shows_all_51_facts(cli, memory):
    for i in range(51):
        memory.save(f"Fact number {i}")
    assert len(cli("list").stdout.splitlines()) == 51


def test_ask_reads_a_pipe_resumes_and_leaves_the_key_in_no_file(cli, api, home):
    api.script += [Say("A shopping list."), Say("Eggs.")]
    assert cli("ask", "What is this?", stdin="eggs\nflour\n").stdout.strip() == "A shopping list."
    cli("ask", "What came first?")
    assert "eggs\nflour" in text_in(api.requests[-1])
    assert json.loads(cli("sessions", "--json").stdout)[0]["messages"] == 4
    assert json.loads(cli("context", "--json").stdout)["messages"][:3] == api.requests[-1]["messages"]
    assert on_disk(home, KEY) == []


def test_ask_in_a_terminal_shows_the_first_words_before_the_answer_ends(api, warm):
    api.script.append(Say("Marmalade " * 20, stall="midway"))
    with in_terminal(warm / "hitherto", "ask", "thanks") as wait_for:
        wait_for("Marmalade")
        assert not api.hung_up.is_set()


def test_a_pipe_gets_the_same_when_colour_is_forced(cli, api, memory, monkeypatch):
    memory.save("I keep bees, " + "and they swarm " * 10)
    plain = [cli("list").stdout, cli("export", "--format", "csv").stdout]
    monkeypatch.setenv("FORCE_COLOR", "1")
    assert [cli("list").stdout, cli("export", "--format", "csv").stdout] == plain
    api.script += [Say("A first draft", fault="drop"), Say("**Final**")]
    assert cli("ask", "thanks").stdout == "**Final**\n"


def test_the_chat_without_a_key_says_so_remembers_and_answers(cli):
    first = cli("chat", stdin="My cat is called Miso\n")
    assert "ANTHROPIC_API_KEY" in first.stdout + first.stderr
    assert "My cat is called Miso" in cli("chat", "--session", "next", stdin="What is my cat called?\n").stdout


@pytest.mark.parametrize(
    ("told", "asked", "shown"),
    [
        (r"The wifi password is x7*k9*Qz <a> C:\_b", "What is the wifi password?", r"x7*k9*Qz <a> C:\_b"),
        ("My sister's birthday is 3 May. What should I buy?", "Tell me my sister's birthday", "3 May"),
        ("我不知道为什么我对猫过敏。", "我对猫过敏吗？", "对猫过敏"),
    ],
)
def test_the_chat_without_a_key_gives_back_exactly_what_it_was_told(cli, told, asked, shown):
    assert shown in cli("chat", stdin=f"{told}\n{asked}\n").stdout


def test_an_answer_loses_no_character_to_markdown(cli, api):
    api.script.append(Say("Use List<String>, as 2*3*4 is **24**."))
    assert "Use List<String>, as 2*3*4 is 24." in cli("chat", stdin="thanks\n").stdout


def test_piped_chat_is_utf8_whatever_the_locale(cli, memory, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "cp1252")
    cli("chat", stdin="\ufeff/remember 我对花生过敏\r\n")
    assert [fact.text for fact in memory.facts()] == ["我对花生过敏"]
    command = [sys.executable, "-m", "hitherto", "chat"]
    done = subprocess.run(command, input="/remember 我喜欢喝茶\n".encode("gbk"), capture_output=True)
    assert (done.returncode, b"not UTF-8" in done.stderr, len(memory.facts())) == (1, True, 1)


def test_a_notice_that_is_also_logged_shows_once(cli, api):
    api.respond = lambda body: Say("Not JSON.")
    assert cli("ask", "OK", "--reflect").stderr.count("The critic gave no verdict") == 1


def test_a_mistyped_command_is_not_stored(cli, home):
    assert "no command /forgte" in cli("chat", stdin="/forgte zq7741xk\n").stderr
    assert on_disk(home, "zq7741xk") == []


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [("ANTHROPIC_API_KEY", "sk-ant-wrong", "key"), ("ANTHROPIC_BASE_URL", "http://127.0.0.1:9", "reach")],
)
def test_a_wrong_key_or_an_unreachable_api_gets_one_clear_line(cli, api, monkeypatch, variable, value, cause):
    monkeypatch.setenv(variable, value)
    monkeypatch.setenv("HITHERTO_RETRIES", "0")
    [line] = cli("ask", "thanks", code=1).stderr.splitlines()
    assert cause in line and "sk-ant" not in line


def test_stored_escape_codes_do_not_reach_the_terminal(cli, memory):
    hostile = "title \x1b]0;owned\x07 \x9b2J \u202e [bold]x[/bold]"
    fact = memory.save(hostile, source=memory.session(hostile).append({"role": "user", "content": hostile}))
    for command in (["list"], ["list", "--json"], ["show", fact.id], ["sessions"], ["forget", fact.id, "--dry-run"]):
        printed = cli(*command).stdout
        assert "[bold]x[/bold]" in printed
        assert not set(printed) & set("\x1b\x07\x9b\u202e")


@pytest.mark.parametrize(
    ("command", "code"), [(["show", "f_missing"], 1), (["history", "nope"], 1), (["save", " "], 1), (["forget"], 2)]
)
def test_a_failure_exits_with_1_and_wrong_usage_with_2(cli, command, code):
    done = cli(*command, code=code)
    assert done.stderr and not done.stdout
