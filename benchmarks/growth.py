"""What must not grow with the store, as ratios within one run.

python -m benchmarks.growth {store,facts,forget} --cache FOLDER SET.json...
"""

import argparse
import json
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import TypeVar

from benchmarks.recall import large, sets
from benchmarks.soak import planted_facts
from benchmarks.timing import compare, in_turns, timed
from hitherto import Text
from hitherto.memory.erasure import bloom_filters
from support.rig import Rig

T = TypeVar("T")


def store(options: argparse.Namespace) -> None:
    """At 100,000 messages against 10,000, on copies of the large stores."""
    trials, questions = large.material(options.files, options.cache)
    texts, own = [question.text for question in questions], [fact["said"] for fact in planted_facts()[:45]]
    with large.rigs({f"{size:,}": large.store(options.cache, trials, size) for size in (100_000, 10_000)}) as rigs:
        for rig in rigs.values():
            for number, text in enumerate(own):  # halves of the store's other texts recur as it grows
                said = rig.memory.session("own").append({"role": "user", "content": text})
                rig.memory.save(text, key=f"own_{number}", source=said)
            bloom_filters.complete(rig.memory.db)
        _report("A turn", rigs, lambda rig, text: rig.agent.run(text), texts[:40])
        _report("A fact's forget preview", rigs, _preview, range(len(own)))
        _report("A preview of --matching", rigs, lambda rig, text: rig.memory.forget(matching=text, dry_run=True), own)
        _report("A page of browse", rigs, _browse, [{}, {"since": "2023-01-01"}, {"speaker": "user"}] * 20)
        _report("A page about a subject", rigs, _browse, [{"about": f"Subject {i}"} for i in range(20)])
        print("Reopening to the first reply")
        rounds = [{name: _reopened(rig, text) for name, rig in rigs.items()} for text in texts[40:56]]
        compare({name: [taken[name] for taken in rounds[1:]] for name in rigs})
        print("A turn at 100,000 while Chroma is rebuilt, as after an erasure")
        (rig := rigs["100,000"]).restart()
        usual = _unhurried(rig, texts[56:66])
        rig.memory.semantic.chroma.discard()
        compare({"rebuilding": _unhurried(rig, texts[66:76]), "usual": usual})
        assert rig.memory.semantic.chroma.behind()


def facts(_: argparse.Namespace) -> None:
    """With 5,000 versions of one fact, and as many pinned facts, against 500."""
    with large.rigs({"5000": None, "500": None}) as rigs:
        for count, rig in rigs.items():
            with rig.memory.db.write():
                for i in range(int(count)):
                    rig.memory.save(f"My weight is {i} units", key="weight")
                    rig.memory.save(f"Shelf {i} holds my maps", pinned=True)
            rig.memory.semantic.catch_up()
            while rig.memory.semantic.chroma.behind():
                time.sleep(0.2)
        _report("A turn with many pinned facts", rigs, lambda rig, i: rig.agent.run(f"Where is my map {i}?"), range(30))
        _report("Saving a version", rigs, lambda rig, i: rig.memory.save(f"It is {i} now", key="weight"), range(200))


def forget(options: argparse.Namespace) -> None:
    """Previews by single commands, straight after an import of 100,000 messages and of 10,000."""
    said = [m for path in options.files for history in sets.histories(path) for _, _, m in sets.messages(history)]
    own = [fact["said"] for fact in planted_facts()[:9]]
    with tempfile.TemporaryDirectory() as scratch:
        homes = {f"{size:,}": Path(scratch, str(size)) for size in (100_000, 10_000)}

        def command(*arguments: str) -> Callable[[Path], None]:
            def run(home: Path) -> None:
                done = subprocess.run(
                    [sys.executable, "-m", "hitherto", "--home", home, *arguments], capture_output=True
                )
                assert done.stdout and not done.returncode, done.stderr

            return run

        for home in homes.values():
            for number, text in enumerate(own):
                command("save", f"{text} (ticket {_ticket(number)})", "--key", f"own_{number}")(home)
            _write_chats(file := home.with_suffix(".jsonl"), [m["text"] for m in said], int(home.name))
            print(f"Importing {home.name}: {timed(command('import', str(file), '--no-embed'), home):.0f} s")
        previews = {
            "The first preview": [["own_0"]],
            "A fact's preview": [[f"own_{number}"] for number in range(1, 9)],
            "--matching a sentence": [["--matching", text] for text in own],
            "--matching six digits": [["--matching", _ticket(number)] for number in range(9)],
        }
        for title, targets in previews.items():
            print(title)
            sides = {
                name: lambda target, h=home: command("forget", *target, "--dry-run")(h) for name, home in homes.items()
            }
            compare(in_turns(sides, targets, warm_up=0))


def _ticket(number: int) -> str:
    return str(731_903 + 20_011 * number)


def _write_chats(path: Path, texts: list[str], size: int) -> None:
    """Conversations of forty messages, each of which is two halves of real ones."""
    chance, start = random.Random(0), datetime(2020, 1, 1)
    with path.open("w", encoding="utf-8") as file:
        for number in range(size):
            row = {
                "conversation": f"chat {number // 40}",
                "role": ("user", "assistant")[number % 2],
                "content": large.spliced(*(text[:600] for text in chance.sample(texts, 2))),
                "timestamp": (start + timedelta(hours=number // 40 * 12, minutes=number % 40)).isoformat(),
            }
            print(json.dumps(row), file=file)


def _report(title: str, rigs: Mapping[str, Rig], work: Callable[[Rig, T], object], jobs: Sequence[T]) -> None:
    print(title)
    compare(in_turns({name: partial(work, rig) for name, rig in rigs.items()}, jobs, warm_up=5))


def _preview(rig: Rig, number: int) -> None:
    assert rig.memory.forget(f"own_{number}", dry_run=True).facts


def _browse(rig: Rig, what: dict[str, str]) -> None:
    assert rig.memory.browse(**what).items


def _unhurried(rig: Rig, texts: list[str]) -> list[float]:
    seconds = []
    for text in texts:
        time.sleep(1.3)  # so that the background work has resumed
        seconds.append(timed(rig.agent.run, text))
    return seconds


def _reopened(rig: Rig, text: str) -> float:
    rig.memory.close()
    started = time.perf_counter()
    rig.restart()
    with closing(rig.agent.stream(text)) as events:
        next(event for event in events if isinstance(event, Text))
        taken = time.perf_counter() - started
        list(events)
    rig.memory.close()  # or its background work would slow the other side
    return taken


if __name__ == "__main__":
    benchmarks = {work.__name__: work for work in (store, facts, forget)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--cache", type=Path, help="where the embedded stores are kept between runs")
    arguments = parser.parse_intermixed_args()
    benchmarks[arguments.benchmark](arguments)
