"""The server's speed, as ratios within one run: `python -m benchmarks.serving pages` or `... concurrency`.

`pages` times every view at 100,000 messages against 1,000. `concurrency` times twenty turns at once against one.
"""

import argparse
import random
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path

import httpx2
import numpy as np

from hitherto import Digest, Memory, Note
from hitherto.agent.prompt import SYSTEM
from hitherto.memory.index import vectors
from hitherto.memory.records import frames, log, trace
from hitherto.memory.text import sentences
from hitherto.memory.window.prompter import Prompter
from support import sample_store
from support.fake_anthropic import Say
from support.rig import Rig

SIZES = (1_000, 100_000)
PREVIEW = "Preview of forgetting"  # it reads the whole store, so it is timed only once
MODEL = "claude-sonnet-5-6"
SENTENCES = [each for turn in sample_store.TURNS for each in sentences(f"{turn.said} {turn.answer}")]


def build(home: Path, size: int) -> None:
    """Sixty messages a day. Half are in one endless session, which is compacted, and half in sessions of ten."""
    chance = random.Random(0)
    texts = [" ".join(chance.sample(SENTENCES, 2)) for _ in range(2000)]

    def summarize(_: object) -> Digest:
        names = ["Miso", *(f"Person {chance.randrange(size)}" for _ in range(9))]
        return Digest(summary="A move.", entities=[Note(name, chance.choice(SENTENCES)) for name in names])

    with Memory(home) as memory:
        db = memory.db
        prompter = Prompter(db, "main", 8000, frames.Prefix(MODEL, SYSTEM, []))
        with db.write():
            for turn in range(size // 2):
                name = "main" if turn % 10 >= 5 else f"short-{turn // 10}"
                at = datetime(2026, 9, 1) - timedelta((size // 2 - turn) / 30)
                asked = log.append(db, name, {"role": "user", "content": chance.choice(texts)}, at=at)
                if name == "main":
                    prompter.refresh()
                    if turn % 100 == 55:
                        prompter.compact(summarize, last_turn_only=True)
                request = {"frame": frames.latest(db, name).seq, "through": log.find(db, asked).seq, "budget": 8000}
                step = {"kind": "model", "name": MODEL, "outcome": "end_turn", "seconds": 2, "input_tokens": 4000}
                trace.record(db, trace.Step(session=name, turn=asked, at=at, **step, **request))
                log.append(db, name, {"role": "assistant", "content": chance.choice(texts)}, at=at)
                if turn % 10 == 9:
                    memory.save(chance.choice(texts), key=f"topic_{turn // 15}", valid_from=at, source=asked)
        _embed(memory)


def _embed(memory: Memory) -> None:
    """The texts repeat, so each is embedded once, and its copies are moved a little apart."""
    real, noise = memory.semantic.embedder, np.random.default_rng(0)
    once = cache(lambda text: real.passages([text])[0])

    class Repeating:
        name, identity = real.name, real.identity

        def passages(self, texts: list[str]) -> np.ndarray:
            made = np.array([once(text) for text in texts])
            made += noise.normal(0, 0.35 / np.sqrt(made.shape[1]), made.shape)
            return made / np.linalg.norm(made, axis=1, keepdims=True)

    while vectors.embed_next(memory.db, Repeating(), 2000) or memory.semantic.chroma.sync():
        pass


def views(memory: Memory) -> dict[str, str]:
    """Those that take a place get one in the middle of the store."""
    db = memory.db
    middle = db.value("SELECT max(seq) / 2 FROM messages")
    message = db.value("SELECT id FROM messages WHERE session = 'main' AND role = 'user' AND seq > ?", middle)
    note = db.value("SELECT seq FROM notes WHERE subject = 'Miso'")
    return {
        "Facts": "/ui/facts",
        "Facts, searched in vain": "/ui/facts?q=zeppelin",
        "One fact": f"/ui/facts/{memory.facts()[0].id}",
        "Conversations": "/ui/conversations",
        "Transcript": "/ui/conversations/main",
        "Transcript, from a link": f"/ui/find/{message}",
        "Entities": "/ui/names",
        "An entity of every digest": f"/ui/names/{note}",
        "Context": "/ui/context?session=main",
        "Context of an old turn": f"/ui/context?turn={message}",
        "Recall": "/ui/recall?q=how+much+did+the+movers+quote",
        "Usage by day": "/ui/usage",
        "Turns": "/ui/usage/turns",
        "Indexes": "/ui/usage/health",
        "Chat": "/ui/chat",
        PREVIEW: f"/ui/forget?target={message}",
    }


@contextmanager
def served(rig: Rig) -> Iterator[httpx2.Client]:
    command = [sys.executable, "-m", "hitherto", "serve", "--port", "0"]
    environment = rig.environment | {"HITHERTO_TOKEN": "benchmark"}
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        try:
            url, headers = server.stdout.readline().decode().partition("/?")[0], {"authorization": "Bearer benchmark"}
            with httpx2.Client(base_url=url, headers=headers, follow_redirects=True, timeout=300) as client:
                client.post("/agent", json={"message": "Hello", "session": "warm-up"}).raise_for_status()
                yield client
        finally:
            server.send_signal(signal.SIGINT)


def pages(folder: Path) -> None:
    homes = [folder / str(size) for size in SIZES]
    for home, size in zip(homes, SIZES, strict=True):
        if not (home / "complete").exists():
            build(home, size)
            (home / "complete").touch()
    with Rig(homes[0], 8000) as small, Rig(homes[1], 8000) as large:
        addresses = [views(rig.memory) for rig in (small, large)]
        for rig in (small, large):
            rig.memory.close()  # only its fake model is needed
        with served(small) as one, served(large) as other:
            print("| View | 1,000 messages | 100,000 | Ratio |\n|---|--:|--:|--:|")
            for name in addresses[0]:
                rounds = range(1 if name == PREVIEW else 41)
                pairs = [(_get(one, addresses[0][name]), _get(other, addresses[1][name])) for _ in rounds]
                few, many = (statistics.median(times) * 1000 for times in zip(*pairs, strict=True))
                print(f"| {name} | {few:,.1f} ms | {many:,.1f} ms | {many / few:.2f} |")


def concurrency(folder: Path, delay: float) -> None:
    with Rig(folder / "concurrency", 32_000) as rig:
        rig.memory.save("My cat is called Miso")
        rig.memory.close()
        rig.api.respond = lambda body: Say("Miso.", delay=delay)
        with served(rig) as client, ThreadPoolExecutor(20) as pool:

            def ask(i: int) -> None:
                client.post("/agent", json={"message": f"What is my cat called, I ask at {i}?"}).raise_for_status()

            def at_once(count: int) -> float:
                started = time.perf_counter()
                list(pool.map(ask, range(count)))
                return time.perf_counter() - started

            one, twenty = map(statistics.median, zip(*[(at_once(1), at_once(20)) for _ in range(5)], strict=True))
    print(
        f"With a model that takes {delay:g} s: one in {one:.2f} s, twenty in {twenty:.2f} s, ratio {twenty / one:.2f}"
    )


def _get(client: httpx2.Client, address: str) -> float:
    started = time.perf_counter()
    client.get(address).raise_for_status()
    return time.perf_counter() - started


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["pages", "concurrency"])
    parser.add_argument("--keep", type=Path, help="Keep the stores of `pages` in this folder, for the next run.")
    parser.add_argument("--delay", type=float, default=3, help="Seconds that the fake model takes.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        if options.what == "pages":
            pages(options.keep or Path(scratch))
        else:
            concurrency(Path(scratch), options.delay)
