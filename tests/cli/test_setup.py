"""`hitherto setup`, and the doctor's check of the model."""

import sys

from hitherto.settings import load
from support.fake_anthropic import KEY


def test_every_step_can_be_skipped(cli, home):
    assert "Ready" in cli("setup", stdin="\n\n\n\n").stdout and not (home / ".env").exists()


def test_it_checks_and_keeps_a_key_imports_and_sets_up_backups_and_search(api, cli, home, tmp_path, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    home.mkdir()
    (home / ".env").write_text("# mine\nHITHERTO_BUDGET=9000\n")
    (note := tmp_path / "my boat.md").write_text("The boat is called Tern.")
    answers = ["1", "sk-ant-wrong", "1", KEY, "absent.md", f"'{note}'", str(tmp_path / "safe"), "y"]
    done = cli("setup", stdin="\n".join(answers) + "\n")
    assert done.stderr.count("Nothing was changed") == 2 and KEY not in done.stdout + done.stderr
    settings = load()
    assert (settings.anthropic_api_key.get_secret_value(), settings.web_search, settings.budget) == (KEY, True, 9000)
    assert sys.platform == "win32" or (home / ".env").stat().st_mode & 0o777 == 0o600
    assert len(api.requests) == 1 and any(settings.backup_folder.iterdir()) and "Tern" in cli("export").stdout


def test_it_lists_the_models_of_a_local_server(compatible, cli, monkeypatch):
    monkeypatch.delenv("HITHERTO_MODEL")
    compatible.kind = "vllm"
    assert "MCP" in cli("setup", stdin="2\n1\n").stdout and load().model == "openai:local"


def test_the_doctor_finds_a_wrong_key(api, cli, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "sk-ant-wrong")
    found = cli("doctor", code=1).stdout
    assert "FAULT model" in found and "ANTHROPIC_API_KEY" in found and "sk-ant-wrong" not in found
