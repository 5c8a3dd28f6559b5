"""A store or an export of any released format opens whole, and carries on."""

import json
import shutil

import pytest

from hitherto import Agent, Memory
from support.fake_anthropic import text_in
from tests.stores.make import HERE, contents

STORES = sorted(HERE.glob("*.db"))


@pytest.mark.parametrize("way", ["in place", "restore", "import"])
@pytest.mark.parametrize("store", STORES, ids=lambda store: store.stem)
def test_a_released_format_opens_whole_and_carries_on(api, cli, home, store, way):
    if way == "in place":
        home.mkdir()
        shutil.copy(store, home / "memory.db")
    else:
        cli(way, store if way == "restore" else store.with_suffix(".jsonl"))
    with Memory(home) as memory:
        assert contents(memory) == json.loads(store.with_suffix(".json").read_text("utf-8"))
        assert memory.recall("when does the passport expire?")[0].text == "我的护照下个月到期。"
        Agent(memory, budget=4000).run("What is my sailing vessel's name?")
    assert "Tern" in text_in(api.requests[-1]) and "Berlin" in api.requests[-1]["system"]


def test_todays_format_has_a_store(memory):
    assert memory.db.value("SELECT max(name) FROM _sqlite_migrations") in [store.stem for store in STORES]
