"""Where settings come from, and what a faulty file is told."""

import pytest

from hitherto import HithertoError
from hitherto.settings import Settings, load


@pytest.fixture(autouse=True)
def made(home):
    home.mkdir()


def test_flags_beat_the_environment_then_the_env_file_then_the_config(home, monkeypatch):
    (home / "config.toml").write_text("budget = 1\nretries = 1\nmax_steps = 1\ntimeout = 1")
    (home / ".env").write_text("HITHERTO_BUDGET=2\nHITHERTO_RETRIES=2\nHITHERTO_MAX_STEPS=2")
    monkeypatch.setenv("HITHERTO_BUDGET", "3")
    monkeypatch.setenv("HITHERTO_RETRIES", "3")
    settings = load(budget=4)
    assert (settings.budget, settings.retries, settings.max_steps, settings.timeout) == (4, 3, 2, 1)


def test_settings_made_directly_take_the_rest_from_the_environment(home, monkeypatch):
    for name, value in {"HITHERTO_BUDGET": "3", "hitherto_retries": "5", "HITHERTO_TIMEOUT": ""}.items():
        monkeypatch.setenv(name, value)
    made = Settings(budget=4)
    assert (made.home, made.budget, made.retries, made.timeout) == (home, 4, 5, 120)


def test_the_working_directorys_env_file_is_read_only_on_request(tmp_path, monkeypatch):
    (tmp_path / ".env").write_text("HITHERTO_MODEL=openai:other")
    monkeypatch.chdir(tmp_path)
    assert (load().model, load(env_file=tmp_path / ".env").model) == ("claude-sonnet-5-6", "openai:other")


def test_files_that_windows_saved_give_the_same_settings(home):
    (home / ".env").write_bytes('export HITHERTO_INSTRUCTIONS="请简短"\r\n'.encode("utf-8-sig"))
    (home / "config.toml").write_bytes("budget = 4000\r\n".encode("utf-8-sig"))
    assert (load().instructions, load().budget) == ("请简短", 4000)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (".env", "ANTHROPIC_API_KEY=secret".encode("utf-16"), "not UTF-8"),
        (".env", b"\n# keys\nANTHROPIC_API_KEY secret", "Line 3"),
        (".env", "ANTHROPIC_API_KEY=“secret”".encode(), "curly quotes"),
        (".env", b"ANTROPIC_API_KEY=secret", "Did you mean ANTHROPIC_API_KEY"),
        ("config.toml", b"bugdet = 4000", "Did you mean budget"),
        ("config.toml", b"budget = 4,000", "line 1"),
        ("config.toml", b"tools.write_file.policy = 'never'", "tools.write_file.policy"),
    ],
)
def test_a_faulty_file_names_the_cause_and_never_the_key(home, name, content, cause):
    (home / name).write_bytes(content)
    with pytest.raises(HithertoError, match=cause) as raised:
        load()
    assert "secret" not in str(raised.value)
