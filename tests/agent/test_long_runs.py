"""Short, seeded versions of the replay and soak benchmarks."""

import gc
import os
import random
from pathlib import Path

import pytest

from benchmarks import replay, soak
from hitherto import Agent
from support.fake_anthropic import Say
from support.rig import Rig


def test_a_long_troubled_conversation_stays_valid_in_budget_and_remembers(home):
    chance, facts = random.Random(3), soak.planted_facts()[:100:10]
    with Rig(home, 4000) as rig:
        said = soak.with_facts(100, facts, chance) + [""] * 50
        outcome = soak.converse(rig, said, soak.chatter([], chance), chance, faults=0.2)
        found = soak.facts_in_prompt(rig, facts)
    assert outcome.failed_turns and rig.restarts
    assert (rig.api.rejected, rig.over_budget, outcome.wedged_turns) == ([], 0, 0)
    assert sum(found) >= 9


def test_most_of_each_prompt_repeats_the_one_before(home):
    chance = random.Random(1)
    with Rig(home, 32_000) as rig:
        soak.converse(rig, [""] * 130, soak.chatter([], chance), chance, faults=0)
        assert rig.memory.db.value("SELECT count(*) FROM digests")
        assert soak.repeated_share(rig) > 0.9


def test_a_replay_counts_only_the_evidence_that_reached_the_prompt(home):
    talk = soak.chatter([], random.Random(1))
    texts = ["I keep bees on the roof.", "Zinc is element thirty.", *(next(talk) for _ in range(140))]
    messages = [{"id": str(i), "speaker": ("Ana", "Bo")[i % 2], "text": text} for i, text in enumerate(texts)]
    messages.insert(60, messages.pop(1))
    questions = [{"question": "Where are Ana's bees?", "evidence": [label], "asked_at": None} for label in "01"]
    history = {"sessions": [{"at": "2024-03-01T10:00:00", "messages": messages}], "questions": questions}
    with Rig(home, 4000) as rig:
        assert replay.replay(rig, history) == [1, 0]
    assert (rig.api.rejected, rig.over_budget, rig.restarts) == ([], 0, replay.RESTARTS)


@pytest.mark.skipif(not Path("/proc/self/fd").is_dir(), reason="counts open files in /proc")
def test_open_files_stay_flat_though_each_turn_starts_threads(api, memory):
    def open_after(turns):
        for number in range(turns):
            api.script += [Say(calls=[("recall_memory", {"query": "my boat"})]), Say("OK.")]
            agent.run(f"Where is my boat number {number}?")
        return sum("memory.db" in os.path.realpath(file) for file in Path("/proc/self/fd").iterdir())

    agent = Agent(memory)
    gc.disable()  # the collector would hide a leak
    try:
        assert open_after(5) + 6 >= open_after(25)
    finally:
        gc.enable()
