"""`hitherto connect`, always on a scratch home folder."""

import json
import subprocess

import pytest

from hitherto import InputError
from hitherto.integrations.connect import CLIENTS, command_for, plan
from hitherto.settings import load

THEIRS = {"model": "作者", "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "say hitherto done"}]}]}}


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "user/.claude"))
    monkeypatch.setenv("CODEX_HOME", str(tmp_path / "user/.codex"))
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path / "user"))
    assert all(client.path.is_relative_to(tmp_path) for client in CLIENTS.values())


def write(name, text):
    (path := CLIENTS[name].path).parent.mkdir(parents=True)
    path.write_bytes(text.encode())
    return path


def test_it_shows_the_change_asks_and_can_undo_it(cli):
    path = write("claude-code", before := json.dumps(THEIRS, indent=4, ensure_ascii=False))
    assert "hook claude-code" in cli("connect", "claude-code", stdin="n\n", code=1).stdout
    assert path.read_text("utf-8") == before
    cli("connect", "claude-code", stdin="y\n")
    assert json.loads(path.read_bytes())["hooks"]["Stop"][0] == THEIRS["hooks"]["Stop"][0]
    cli("connect", "claude-code", "--undo", "--yes")
    assert path.read_text("utf-8") == before


@pytest.mark.parametrize("name", CLIENTS)
def test_connecting_again_replaces_the_hooks(name):
    client = CLIENTS[name]
    for personal in (False, True):
        plan(client, command := command_for(name, load(), personal=personal)).apply()
    assert client.path.read_text().count("hook " + name) == client.path.read_text().count("--personal") == 3
    assert plan(client, command).diff() == [] and json.loads(plan(client, None).after) == {}


@pytest.mark.parametrize("text", ["{", "[]", '{"hooks": []}', '{"hooks": {"AfterAgent": 1}}', '{"a": 1} // mine'])
def test_a_file_that_cannot_be_kept_whole_is_left_alone(text):
    path = write("gemini", text)
    with pytest.raises(InputError, match="left as it is"):
        plan(CLIENTS["gemini"], "hitherto hook")
    assert path.read_text() == text


def test_the_command_finds_its_store_from_any_folder(tmp_path):
    settings = load(home=tmp_path / "it's my $store", space="work")
    (tmp_path / "json.py").write_text("raise SystemExit(2)")
    stdin = json.dumps({"hook_event_name": "Stop", "session_id": "s", "last_assistant_message": "Done."})
    command = command_for("codex", settings, personal=False)
    done = subprocess.run(command, shell=True, input=stdin, text=True, capture_output=True, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "") and (settings.store / "memory.db").exists()


def test_only_a_command_that_runs_the_hook_is_taken_out(tmp_path, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path))
    theirs = ["cd ~/hitherto && ./run hook x", "hitherto save 'the hook ran'", "echo it's"]
    ours = ["uvx hitherto hook", '"C:\\My tools\\hitherto.exe" --space work hook codex']

    def settings(commands):
        return {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": each} for each in commands]}]}}

    (tmp_path / "settings.json").write_text(json.dumps(settings(theirs + ours)))
    assert json.loads(plan(CLIENTS["claude-code"], None).after) == settings(theirs)
