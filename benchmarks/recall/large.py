"""A large store, made by repeating real conversations over the years with their real vectors, perturbed."""

import shutil
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count, islice
from pathlib import Path

import numpy as np

from benchmarks.recall import sets
from hitherto import Memory
from hitherto.memory.index import vectors

NOISE = 0.35  # the length of what is added to a unit vector, which leaves a cosine of 0.94
_SAID = "SELECT id, role, speaker, text, at FROM messages ORDER BY seq"
_VECTORS = "SELECT vector FROM vectors JOIN passages ON seq = passage WHERE item = ? ORDER BY seq"
Said = tuple[dict[str, str], datetime, list[bytes]]


def store(cache: Path, trials: list[sets.Trial], size: int) -> Path:
    """One endless session of `size` messages, with the same mix of sets at every size."""
    home = cache / f"large-{size}"
    if (home / "complete").exists():
        return home
    shutil.rmtree(home, ignore_errors=True)
    random = np.random.default_rng(size)
    with Memory(home) as memory:
        with memory.db.write():
            vectors.start_over(memory.db, memory.semantic.embedder)
            for message, at, blobs in islice(_endless(trials, size), size):
                item = sets.append(memory, "main", at, message)
                seqs = memory.db.column("SELECT seq FROM passages WHERE item = ? ORDER BY seq", item)
                for seq, blob in zip(seqs, blobs, strict=True):
                    vector = np.frombuffer(blob, np.float32)
                    vector = vector + random.normal(0, NOISE / np.sqrt(len(vector)), len(vector))
                    memory.db.insert(
                        "vectors", passage=seq, vector=(vector / np.linalg.norm(vector)).astype("f4").tobytes()
                    )
        while memory.semantic.chroma.sync():
            pass
    (home / "complete").touch()
    return home


def _endless(trials: list[sets.Trial], size: int) -> Iterator[Said]:
    histories = [list(_said(trial)) for trial in trials]
    share = min(size / sum(map(len, histories)), 1)
    for years in count():
        for history in histories:
            for message, at, blobs in history[: round(len(history) * share)]:
                yield message, at - timedelta(365 * years), blobs


def _said(trial: sets.Trial) -> Iterator[Said]:
    with Memory(trial.home) as memory:
        for item, role, speaker, text, at in memory.db.rows(_SAID):
            yield (
                {"speaker": speaker or role, "text": text},
                datetime.fromisoformat(at),
                memory.db.column(_VECTORS, item),
            )
