"""Speed, as ratios within one run. The two sides take turns, so that a busy machine slows both.

python -m benchmarks.recall.speed {cold,mem0,load} --cache FOLDER SET.json...
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.recall import plain, sets
from benchmarks.timing import compare, in_turns, timed
from hitherto import Memory
from hitherto.memory.embedding.embedder import DEFAULT, embedder
from hitherto.memory.index import vectors


def cold(options: argparse.Namespace) -> None:
    """From process start to printed hits."""
    trial = sets.conversations(options.files[0], options.cache)[0]
    with tempfile.TemporaryDirectory() as folder, Memory(trial.home) as memory:
        sql = "SELECT substr(text, start + 1, stop - start) FROM passages p JOIN messages ON id = item ORDER BY p.seq"
        texts = memory.db.column(sql)
        plain.add(plain.collection_in(Path(folder)), texts, vectors.after(memory.db, 0, len(texts))[1])
        commands = {
            "hitherto": ["-m", "hitherto", "--home", str(trial.home), "recall"],
            "plain": ["-m", "benchmarks.recall.plain", folder, DEFAULT],
        }
        sides = {name: partial(_run, arguments) for name, arguments in commands.items()}
        compare(in_turns(sides, [question.text for question in trial.questions[:6]], warm_up=1))


def mem0(options: argparse.Namespace) -> None:
    """A warm recall, against mem0's hybrid search with the same model and no language model."""
    trial, history = sets.conversations(options.files[0], options.cache)[0], sets.histories(options.files[0])[0]
    command = [
        options.mem0,
        Path(__file__).with_name("mem0_side.py"),
        options.cache / f"mem0-{trial.home.name}",
        DEFAULT,
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as rival:
        assert rival.stdin and rival.stdout
        texts = {said["id"]: f"{said['speaker']}: {said['text']}" for _, _, said in sets.messages(history)}
        print(json.dumps(list(texts.values())), file=rival.stdin, flush=True)
        found = []
        seconds: dict[str, list[float]] = {"hitherto": [], "mem0": []}
        with _served(trial.home) as memory:
            for start in range(0, len(trial.questions), 10):  # by tens, as torch's threads spin on after a search
                for question in trial.questions[start : start + 10]:
                    print(json.dumps(question.text), file=rival.stdin, flush=True)
                    answer = json.loads(rival.stdout.readline())
                    assert answer["hits"]
                    seconds["mem0"].append(answer["seconds"])
                    found.append(answer["hits"])
                time.sleep(0.2)
                for question in trial.questions[start : start + 10]:
                    seconds["hitherto"].append(timed(partial(_recall, memory), question))
    compare({name: taken[10:] for name, taken in seconds.items()})
    asked = zip(history["questions"], found, strict=True)
    shares = [np.mean([texts[label] in hits for label in question["evidence"]]) for question, hits in asked]
    print(f"mem0's hits held {np.mean(shares):.3f} of the evidence")


def load(options: argparse.Namespace) -> None:
    """From an empty store and a loaded model to the first search over all of a history."""
    model = plain.model_named(DEFAULT)
    embedder(DEFAULT).load()

    def ours(history: sets.History) -> None:
        with tempfile.TemporaryDirectory() as folder, Memory(folder) as memory:
            for session, at, message in sets.messages(history):
                sets.append(memory, session, at, message)
            assert memory.recall("holiday") and not vectors.pending(memory.db)
            while memory.semantic.chroma.behind():
                memory.semantic.chroma.sync()

    def theirs(history: sets.History) -> None:
        texts = [message["text"] for _, _, message in sets.messages(history)]
        with tempfile.TemporaryDirectory() as folder:
            plain.add(collection := plain.collection_in(Path(folder)), texts, model.encode(texts, batch_size=32))
            assert plain.search(collection, model, "holiday")

    for path in options.files:
        histories = sets.histories(path)
        brief = {"sessions": histories[0]["sessions"][:1]}
        taken = in_turns({"hitherto": ours, "plain": theirs}, [brief, *histories], warm_up=1)
        size = sum(1 for history in histories for _ in sets.messages(history))
        rates = ", ".join(f"{name} {size / sum(seconds):.0f}" for name, seconds in taken.items())
        print(f"{path.stem}: messages a second: {rates}; {sum(taken['plain']) / sum(taken['hitherto']):.2f}× as fast")


def _served(home: Path) -> Memory:
    opened = Memory(home)
    while opened.semantic.chroma.sync():
        pass
    return opened


def _recall(memory: Memory, question: sets.Question) -> None:
    memory.recall(question.text, now=question.now)


def _run(arguments: list[str], query: str) -> None:
    assert subprocess.run([sys.executable, *arguments, query], check=True, capture_output=True).stdout


if __name__ == "__main__":
    benchmarks = {work.__name__: work for work in (cold, mem0, load)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("benchmark", choices=benchmarks)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="where the embedded stores are kept between runs")
    parser.add_argument("--mem0", default="python", help="the Python of an environment that has mem0")
    arguments = parser.parse_args()
    benchmarks[arguments.benchmark](arguments)
