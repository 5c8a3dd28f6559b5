"""What hitherto adds to a request, against the bare SDK. Both talk to a fake server that answers at once.

python -m benchmarks.overhead {turn,ask} --cache FOLDER SET.json...
"""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path

import anthropic

from benchmarks.recall import large
from benchmarks.timing import compare
from support.fake_anthropic import KEY, UPDATES_BETA
from support.rig import Rig

SDK_ONLY = """
import sys, anthropic
asked = [{"role": "user", "content": sys.argv[1]}]
with anthropic.Anthropic().messages.stream(model="claude-sonnet-5-6", max_tokens=1000, messages=asked) as stream:
    for text in stream.text_stream:
        print(text, flush=True)
"""


def turn(rig: Rig, texts: list[str]) -> None:
    """A warm turn, against one recall and the same request sent by hand. The server's own time is taken off both."""
    client = anthropic.Anthropic(api_key=KEY, base_url=rig.api.url, default_headers={"anthropic-beta": UPDATES_BETA})

    def by_hand(text: str) -> None:
        rig.memory.recall(text)
        assert list(client.messages.create(**rig.api.requests[-1]))

    def own_time(work: Callable[[str], object], text: str) -> float:
        while rig.memory.semantic.step():  # as the background thread does while a person reads and types
            pass
        started = time.perf_counter() - rig.api.seconds
        work(text)
        return time.perf_counter() - rig.api.seconds - started

    sides = {"hitherto": rig.agent.run, "by hand": by_hand}
    rounds = [{name: own_time(work, text) for name, work in sides.items()} for text in texts[:120]]
    compare({name: [taken[name] for taken in rounds[20:]] for name in sides})
    assert not rig.api.rejected


def ask(rig: Rig, texts: list[str]) -> None:
    """From the start of a process to the first words of its answer."""
    rig.memory.close()
    environment = rig.environment
    environment.pop("PYTHONDONTWRITEBYTECODE", None)

    def first_words(arguments: list[str], text: str) -> float:
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        started = time.perf_counter()
        with subprocess.Popen([sys.executable, *arguments, text], env=environment, **pipes) as process:
            assert os.read(process.stdout.fileno(), 1)
            return time.perf_counter() - started

    sides = {"hitherto": ["-m", "hitherto", "ask", "--"], "the SDK": ["-c", SDK_ONLY]}
    rounds = [{name: first_words(each, text) for name, each in sides.items()} for text in texts[:17]]
    compare({name: [taken[name] for taken in rounds[2:]] for name in sides})


if __name__ == "__main__":
    benchmarks = {work.__name__: work for work in (turn, ask)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="where the embedded stores are kept between runs")
    options = parser.parse_intermixed_args()
    trials, questions = large.material(options.files, options.cache)
    with large.rigs({"": large.store(options.cache, trials, 10_000)}) as rigs:
        benchmarks[options.benchmark](rigs[""], [question.text for question in questions])
