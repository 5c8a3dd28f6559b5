"""Every test gets a home folder of its own, and no SDK can reach anything but loopback."""

import gc
import json
import os
import shutil
import subprocess
import sys
from functools import cache

import pytest
from hypothesis import HealthCheck, settings

from hitherto import Memory
from hitherto.memory.embedding.encoders import Quantised
from hitherto.settings import load
from support import sample_store
from support.fake_anthropic import KEY, FakeAnthropic
from support.fake_openai import FakeOpenAI
from support.fake_weather import FakeWeather
from support.warm import programs

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")
gc.set_threshold(50_000)  # by default, the collector keeps walking the SDKs and torch
NOWHERE = "http://127.0.0.1:9"
_vector_once = cache(Quantised._vector)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("HITHERTO_", "ANTHROPIC_", "OPENAI_"))]:
        monkeypatch.delenv(name)
    for name in ("ANTHROPIC_BASE_URL", "OPENAI_BASE_URL", "HITHERTO_WEATHER_URL", "HITHERTO_GEOCODING_URL"):
        monkeypatch.setenv(name, NOWHERE)
    monkeypatch.setenv("HITHERTO_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture(autouse=True)
def embed_once(monkeypatch):
    """The real model embeds each text once in a run. A vector depends on nothing else, as test_embedder checks."""
    monkeypatch.setattr(Quantised, "_vector", _vector_once)


@pytest.fixture
def api(home, monkeypatch):
    """The fake Messages API, connected as the user would connect the real one. A rejected request fails the test."""
    with FakeAnthropic() as fake:
        monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
        monkeypatch.setenv("ANTHROPIC_BASE_URL", fake.url)
        yield fake
    assert fake.rejected == []


@pytest.fixture
def compatible(home, monkeypatch):
    """The fake chat.completions server, as the configured model."""
    with FakeOpenAI() as fake:
        monkeypatch.setenv("HITHERTO_MODEL", "openai:local")
        monkeypatch.setenv("OPENAI_BASE_URL", f"{fake.url}/v1")
        yield fake
    assert fake.rejected == []


@pytest.fixture
def weather(home, monkeypatch):
    with FakeWeather() as fake:
        monkeypatch.setenv("HITHERTO_WEATHER_URL", fake.url)
        monkeypatch.setenv("HITHERTO_GEOCODING_URL", fake.url)
        yield fake


@pytest.fixture
def folder(home, tmp_path, monkeypatch):
    """A folder that the file tools are allowed in."""
    (tmp_path / "files").mkdir()
    monkeypatch.setenv("HITHERTO_FOLDERS", str(tmp_path / "files"))
    return tmp_path / "files"


@pytest.fixture
def sample(home, tmp_path_factory):
    """The home folder starts as a copy of the sample store, which is built once."""
    built = tmp_path_factory.getbasetemp() / "sample-store"
    if not built.exists():
        with FakeAnthropic() as fake:
            fresh = tmp_path_factory.mktemp("building")
            with Memory(settings=load(home=fresh, anthropic_api_key=KEY, anthropic_base_url=fake.url)) as memory:
                sample_store.fill(memory, fake)
                memory.semantic.catch_up()
        assert fake.rejected == []
        fresh.rename(built)
    shutil.copytree(built, home)


@pytest.fixture
def memory(home, request):
    for name in {"api", "compatible", "weather", "folder", "sample"}.intersection(request.fixturenames):
        request.getfixturevalue(name)  # settings are read when the store opens
    with Memory(home) as opened:
        yield opened


@pytest.fixture(scope="session")
def warm():
    """A folder with a `hitherto` and a `python` that start in a moment."""
    with programs() as made:
        yield made


@pytest.fixture
def cli(home, warm):
    """Runs the command in a process of its own. A `cold` one loads everything itself, which takes seconds."""

    def run(*arguments, stdin="", code=0, cold=False):
        program = [sys.executable, "-m", "hitherto"] if cold else [warm / "hitherto"]
        command = [*program, *map(str, arguments)]
        done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=300, cwd=home.parent)
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stderr
        return done

    return run


@pytest.fixture(name="load")
def importer(memory, tmp_path):
    """Imports a file with this content."""
    from hitherto.memory.importers.storing import loading
    from hitherto.memory.importers.storing.tally import Tally

    def run(content, name="upload", **options):
        content = content if isinstance(content, str | bytes) else json.dumps(content)
        (path := tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        list(loading.load(memory.db, path, tally := Tally(), **options))
        return tally

    return run
