"""An agent that talks to the strict fake through the real SDK, can be restarted, and is watched for faults."""

import os
import shutil
import tempfile
import time
from collections import deque
from pathlib import Path
from typing import Any, Self

from hitherto import Agent, Memory
from hitherto.settings import load
from support.fake_anthropic import KEY, FakeAnthropic, count, text_in


class WatchedApi(FakeAnthropic):
    """Keeps totals instead of requests, and knows how much of the time was its own."""

    def __init__(self) -> None:
        super().__init__()
        self.requests, self.digest_requests = deque(maxlen=20), deque(maxlen=1)
        self.sizes: list[int] = []
        self.seconds = 0.0

    def post(self, handler: Any, body: dict[str, Any]) -> None:
        self._started = time.perf_counter()
        self.sizes.append(count(body))
        super().post(handler, body)

    def send(self, *arguments: Any, **options: Any) -> None:
        self.seconds += time.perf_counter() - self._started
        super().send(*arguments, **options)


def fetch(topic: str, lines: int) -> str:
    """Fetch a report on a topic."""
    return "\n".join(f"{topic} row {i}: 数量 {i * 37 % 1000}, status nominal" for i in range(lines))


class Rig:
    def __init__(self, home: Path, budget: int) -> None:
        self.home, self.budget = home, budget
        self.api = WatchedApi()
        self.restarts = 0

    def __enter__(self) -> Self:
        self.api.__enter__()
        self._open(self.home)
        return self

    def __exit__(self, *_: object) -> None:
        self.memory.close()
        self.api.__exit__()

    @property
    def environment(self) -> dict[str, str]:
        """For a command that should use this store and this fake."""
        own = {"HITHERTO_HOME": str(self.home), "HITHERTO_BUDGET": str(self.budget)}
        others = {name: value for name, value in os.environ.items() if not name.startswith("HITHERTO_")}
        return others | own | {"ANTHROPIC_API_KEY": KEY, "ANTHROPIC_BASE_URL": self.api.url}

    @property
    def over_budget(self) -> int:
        return sum(size > self.budget for size in self.api.sizes)

    def restart(self) -> None:
        self.memory.close()
        self.restarts += 1
        self._open(self.home)

    def prompt_for(self, question: str, **when: Any) -> str:
        """What the model is sent for a question. It calls no tool, so this is automatic recall alone."""
        self.api.script.clear()
        self.agent.run(question, **when)
        return " ".join(text_in(self.api.requests[-1]).split())

    def prompt_aside(self, question: str, **when: Any) -> str:
        """The same from a copy of the store, so that the question leaves no trace."""
        self.memory.close()
        with tempfile.TemporaryDirectory() as scratch:
            self._open(shutil.copytree(self.home, Path(scratch, "home")))
            with self.memory:
                prompt = self.prompt_for(question, **when)
        self._open(self.home)
        return prompt

    def _open(self, home: Path) -> None:
        settings = load(home=home, anthropic_api_key=KEY, anthropic_base_url=self.api.url, model="claude-sonnet-5-6")
        self.memory = Memory(settings=settings)
        self.agent = Agent(self.memory, budget=self.budget, tools=[fetch])
