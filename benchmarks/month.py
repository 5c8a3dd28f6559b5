"""What an ordinary month costs at list prices, with learning and digests: python -m benchmarks.month SET.json...

Each day has two to four sittings of two to eight turns, with pauses of one to twenty minutes. The fake server applies
the prompt cache's rules on a simulated clock. With `--before CHECKOUT`, an earlier release lives the same month.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any

from benchmarks.soak import chatter
from hitherto import Agent, Memory
from hitherto.settings import load
from support.fake_anthropic import KEY, FakeAnthropic, Say, count

ROOT = Path(__file__).parents[1]
PRICES = {"claude-sonnet-5-6": (2, 10, 0.10), "claude-haiku-5-5": (0.10, 0.50, 0.01)}  # input, output, cache read
WRITE = {"5m": 1.25, "1h": 2}  # times the price of input
REPLY = 4  # messages of the conversations that make one reply, since an assistant says more than a friend does


class BillingApi(FakeAnthropic):
    """Adds up the bill by itself, so that no release is trusted with its own."""

    def __init__(self) -> None:
        super().__init__()
        self.dollars: Counter[str] = Counter()
        self.prompts: list[int] = []

    def bill(self, body: dict[str, Any], usage: dict[str, Any]) -> None:
        (fresh, output, cached), written = PRICES[body["model"]], usage.get("cache_creation", {})
        inputs = usage["input_tokens"] + sum(written.get(f"ephemeral_{t}_input_tokens", 0) * WRITE[t] for t in WRITE)
        paid = inputs * fresh + (usage.get("cache_read_input_tokens") or 0) * cached
        is_chat = "output_config" not in body
        self.dollars["chat" if is_chat else "digests and learning"] += (paid + usage["output_tokens"] * output) / 1e6
        self.prompts += [count(body)] * is_chat
        for kept in (self.requests, self.digest_requests, self.learning_requests):
            kept.clear()


def sittings(days: int, chance: random.Random) -> Iterator[list[datetime]]:
    for day in range(days):
        for hour in sorted(chance.sample([7, 11, 15, 19], chance.randint(2, 4))):
            times = [datetime(2025, 3, 1, hour) + timedelta(day)]
            for _ in range(chance.randint(1, 7)):
                times.append(times[-1] + timedelta(minutes=chance.uniform(1, 20)))
            yield times


def live(files: list[Path], days: int) -> str:
    talk = chatter(files, random.Random(1))
    with BillingApi() as api, tempfile.TemporaryDirectory() as home:
        settings = load(home=home, anthropic_api_key=KEY, anthropic_base_url=api.url)
        with Memory(settings=settings, one_shot=True) as memory:
            agent = Agent(memory)
            for times in sittings(days, random.Random(1)):
                for at in times:
                    api.cache.clock = at.timestamp
                    api.script.append(Say(" ".join(next(talk) for _ in range(REPLY)), thinking=False))
                    agent.run(next(talk), at=at)
                memory.learn()
    parts = ", ".join(f"{name} ${dollars:.2f}" for name, dollars in api.dollars.items())
    mean = sum(api.prompts) / len(api.prompts)
    return f"{api.dollars.total():.2f} dollars ({parts}), for {len(api.prompts)} turns of {mean:,.0f} tokens on average"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--days", type=int, default=30)
    parser.add_argument("--before", type=Path, help="an earlier checkout")
    options = parser.parse_args()
    print(now := live(options.files, options.days), flush=True)
    if options.before:
        with tempfile.TemporaryDirectory() as path:  # its hitherto, with our benchmarks and our fake
            Path(path, "hitherto").symlink_to(options.before.absolute() / "hitherto")
            script = [sys.executable, "-P", __file__, "--days", str(options.days), *map(str, options.files)]
            environment = os.environ | {"PYTHONPATH": os.pathsep.join([path, str(ROOT)])}
            before = subprocess.run(script, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout
        print(f"Before: {before}Ratio: {float(now.split()[0]) / float(before.split()[0]):.2f}")


if __name__ == "__main__":
    main()
