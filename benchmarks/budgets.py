"""The whole assistant on real talk, with Russian and pasted figures mixed in: python -m benchmarks.budgets FILE...

Each budget is run against each way of counting that is named. It looks for turns that are refused, and for requests
that are rejected or over the budget.
"""

import argparse
import multiprocessing
import random
import statistics
import tempfile
from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from pathlib import Path
from unittest.mock import patch

from benchmarks.soak import chatter
from hitherto import Agent, HithertoError
from hitherto.library.agent import full_assistant
from hitherto.memory.messages import MEMORY_TOOLS
from support import fake_anthropic
from support.counting import COUNTERS, material
from support.fake_anthropic import Say
from support.rig import Rig


def mixed(talk: Iterator[str], chance: random.Random) -> Iterator[str]:
    """Stretches of one kind of text, since an estimate that has adapted to one fails at the change to the next."""
    while True:
        kind = chance.choices(["talk", "Russian", "figures"], [6, 1, 1])[0]
        for _ in range(chance.randint(2, 60)):
            yield next(talk) if kind == "talk" else material(kind, chance.choice([60, 200, 600, 4000]), chance)


def refused_turns(rig: Rig, turns: int, talk: Iterator[str]) -> int:
    tools = [each for name, each in full_assistant(rig.memory).tools.items() if name not in MEMORY_TOOLS]
    refused = 0
    for turn in range(turns):
        if turn % 250 == 0:
            rig.restart()
            agent = Agent(rig.memory, budget=rig.budget, tools=tools)
        said = next(talk)
        if turn % 9 == 0:
            rig.api.script.append(Say(calls=[("recall_memory", {"query": said[:200]})]))
        rig.api.script.append(Say(next(talk)))
        try:
            agent.run(said)
        except HithertoError:
            refused += 1
            rig.api.script.clear()
    return refused


def faults_in(files: list[Path], turns: int, counter: str, budget: int) -> int:
    chance = random.Random(1)
    counting = patch.object(fake_anthropic, "count_text", lru_cache(4096)(COUNTERS[counter]))
    with counting, tempfile.TemporaryDirectory() as home, Rig(Path(home), budget) as rig:
        refused = refused_turns(rig, turns, mixed(chatter(files, chance), chance))
    sizes, rejected = rig.api.sizes, len(rig.api.rejected)
    print(
        f"{counter}, {budget:,}: {refused} turns refused; {len(sizes):,} requests, {rejected} rejected, "
        f"{rig.over_budget} over budget, median {statistics.median(sizes):,.0f}, largest {max(sizes):,}",
        flush=True,
    )
    return refused + rejected + rig.over_budget


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--turns", type=int, default=2000)
    parser.add_argument("--budgets", type=int, nargs="+", default=[4000, 32_000])
    parser.add_argument("--counters", nargs="+", choices=COUNTERS, default=["by script"])
    options = parser.parse_args()
    runs = product([options.files], [options.turns], options.counters, options.budgets)
    with multiprocessing.get_context("spawn").Pool() as pool:
        raise SystemExit(any(pool.starmap(faults_in, runs)))


if __name__ == "__main__":
    main()
