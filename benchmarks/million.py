"""A store of a million messages. Each part is a process of its own, so that its peak memory is its own.

python -m benchmarks.million {build,embedded,server,paths,erasure} --cache FOLDER [--size N] SET.json...
"""

import argparse
import logging
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from statistics import mean

import chromadb
import numpy as np

from benchmarks.recall import large
from benchmarks.recall.sets import Question
from benchmarks.timing import compare, in_turns
from hitherto import Memory
from hitherto.memory.embedding.encoders import Vectors
from hitherto.memory.index import chroma_state, keywords, vectors
from hitherto.memory.index.chroma import COLLECTION, client_settings
from hitherto.memory.language.terms import query_terms
from hitherto.memory.recall.candidates import BY_KEYWORD, BY_MEANING
from hitherto.settings import load
from support.chroma_server import Server
from support.rig import Rig

_FTS5_BM25 = "SELECT rowid FROM keywords WHERE keywords MATCH ? ORDER BY rank LIMIT ?"


def embedded(home: Path, questions: list[Question]) -> None:
    with Memory(home) as memory:
        memory.semantic.chroma.sync()
        _against_the_floor(memory, questions)


def server(home: Path, questions: list[Question]) -> None:
    """The server is given a copy of the embedded index, which has the same format and takes long to build."""
    with _copy(home) as copy:
        running = Server(shutil.move(copy / "chroma", copy.parent / "served"))
        try:
            with closing(chromadb.HttpClient(running.url, settings=client_settings())) as client:
                collection = client.get_collection(COLLECTION, embedding_function=None)
                collection.query(query_embeddings=[np.ones(collection.get_model().dimension)])  # loads the index
                count = collection.count()
            with Memory(settings=load(home=copy, chroma_url=running.url)) as memory:
                held = {"name": COLLECTION, "watermark": memory.db.get(chroma_state.STATE)["watermark"], "count": count}
                memory.db.put(chroma_state.SERVER_STATE, memory.semantic.chroma._begin() | held)
                _against_the_floor(memory, questions)
            status = Path(f"/proc/{running.process.pid}/status").read_text().splitlines()
            print("The server's", next(line for line in status if line.startswith("VmHWM")))
        finally:
            running.kill()


def paths(home: Path, questions: list[Question]) -> None:
    """What each way to search costs, and how many of the true ten nearest vectors it finds."""
    with Memory(home) as memory, Memory(home, one_shot=True) as brief:
        db, semantic = memory.db, memory.semantic
        semantic.chroma.sync()
        queries = np.stack([semantic.query([question.text]) for question in questions[:200]])
        ways = {
            "both": lambda query: semantic.search(query, BY_MEANING),
            "Chroma": lambda query: semantic.chroma.search(query, BY_MEANING)[0],
            "bits": lambda query: brief.semantic.search(query, BY_MEANING),
        }
        truths = _scan(memory, queries)
        for name, way in ways.items():
            share = mean(len(truth.intersection(way(query))) / 10 for truth, query in zip(truths, queries, strict=True))
            print(f"{name} finds {share:.1%} of the vectors")
        compare(in_turns(ways, queries, warm_up=5))
        compare(in_turns({"both": ways["both"], "exact scan": lambda q: _scan(memory, q[None])}, queries[:4], 1))

        def ours(words: list[str]) -> None:
            with keywords.current(db) as index:
                np.argpartition(-index.scores(db, words), BY_KEYWORD)

        def fts5(words: list[str]) -> None:
            db.column(_FTS5_BM25, " OR ".join(f'"{word}"' for word in words), BY_KEYWORD)

        asked = [query_terms(question.text) for question in questions[:60]]
        compare(in_turns({"our BM25": ours, "FTS5's": fts5}, asked, warm_up=10))


def erasure(home: Path, _: list[Question]) -> None:
    """A chat goes on in this process while another forgets one fact."""
    logging.basicConfig(format="The chat says: %(message)s")
    with _copy(home) as copy, Rig(copy, 4000) as rig:
        rig.memory.save("My locker's code is quince-4471", key="locker")
        rig.agent.run("Where was I last spring?")
        forget = [sys.executable, "-m", "hitherto", "forget", "locker", "--yes"]
        started, seconds = time.perf_counter(), {}
        with subprocess.Popen(forget, env=rig.environment, stdout=subprocess.DEVNULL) as other:
            while other.poll() is None:
                asked = time.perf_counter()
                rig.agent.run(text := f"Are you there? ({len(seconds)})")
                seconds[text] = time.perf_counter() - asked
                time.sleep(1)
        assert not other.returncode and not rig.memory.db.value("SELECT 1 FROM facts WHERE key = 'locker'")
        lost = seconds.keys() - set(rig.memory.db.column("SELECT text FROM messages ORDER BY seq DESC LIMIT 5000"))
        print(f"The erasure took {time.perf_counter() - started:.0f} s. Of {len(seconds)} turns, {len(lost)} were lost")
        print("The longest took", *(f"{taken:.1f}" for taken in sorted(seconds.values())[:-4:-1]), "s")


def _against_the_floor(memory: Memory, questions: list[Question]) -> None:
    def floor(question: Question) -> None:
        assert memory.semantic.chroma.search(memory.semantic.embedder.query(question.text), 10)[0]

    while keywords.preload(memory.db):  # as the background thread does after a start
        pass
    sides = {"hitherto": lambda question: memory.recall(question.text, now=question.now), "the floor": floor}
    compare(in_turns(sides, questions, warm_up=50), percentile=95)
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024:,.0f} MB")


def _scan(memory: Memory, queries: Vectors) -> list[set[int]]:
    seqs, scores = zip(*((seqs, queries @ page.T) for seqs, page in vectors.pages(memory.db, 0)), strict=True)
    every = np.concatenate(seqs)
    return [set(every[np.argpartition(-row, 10)[:10]].tolist()) for row in np.hstack(scores)]


@contextmanager
def _copy(home: Path) -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as scratch:
        copy = shutil.copytree(home, Path(scratch, "home"))
        os.sync()  # or writing it out would slow what is timed
        yield copy


if __name__ == "__main__":
    parts = {work.__name__: work for work in (embedded, server, paths, erasure)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["build", *parts])
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="where the embedded stores are kept between runs")
    parser.add_argument("--size", type=int, default=1_000_000)
    options = parser.parse_intermixed_args()
    trials, questions = large.material(options.files, options.cache)
    if options.part == "build":
        large.store(options.cache, trials, options.size, only_short=True)
    else:
        parts[options.part](options.cache / f"large-{options.size}", questions)
