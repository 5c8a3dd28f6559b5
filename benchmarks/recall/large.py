"""A large store, made by repeating real conversations over the years with their real vectors, perturbed."""

import math
import random
import shutil
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from benchmarks.recall import sets
from hitherto import Memory
from hitherto.memory.erasure import bloom_filters
from hitherto.memory.index import vectors
from hitherto.memory.records import facts, subjects
from hitherto.memory.storage.database import ANY, Database, listed

NOISE = 0.35  # the length of what is added to a unit vector, which leaves a cosine of 0.94
FACT_EVERY = 50  # messages
_SAID = "SELECT id, session, role, speaker, text, at FROM messages ORDER BY seq"
_VECTORS = "SELECT vector FROM vectors JOIN passages ON seq = passage WHERE item = ? ORDER BY seq"
Said = tuple[str, dict[str, str], datetime, list[bytes]]


def material(files: list[Path], cache: Path) -> tuple[list[sets.Trial], list[sets.Question]]:
    """Every set's store, and 500 distinct questions in a fixed random order."""
    trials = [trial for path in files for trial in sets.conversations(path, cache)]
    questions = list({question.text: question for trial in trials for question in trial.questions}.values())
    return trials, random.Random(0).sample(questions, min(len(questions), 500))


def store(cache: Path, trials: list[sets.Trial], size: int, *, only_short: bool = False) -> Path:
    """`size` messages, with the same mix of sets at every size. A tenth are in `main`, which is compacted.

    `only_short` leaves out the messages of more than one passage, so that there is about one vector for each.
    """
    home = cache / f"large-{size}"
    if not (home / "complete").exists():
        shutil.rmtree(home, ignore_errors=True)
        with Memory(home) as memory:
            _fill(memory, [[s for s in _said(trial) if len(s[3]) == 1 or not only_short] for trial in trials], size)
            memory.session().journal.prompter(32_000).compact(None, last_turn_only=True)
        (home / "complete").touch()
    with Memory(home) as memory:
        while memory.semantic.chroma.sync() or bloom_filters.step(memory.db):
            pass
    return home


def _fill(memory: Memory, histories: list[list[Said]], size: int) -> None:
    db, noise = memory.db, np.random.default_rng(size)
    share = min(size / sum(map(len, histories)), 1)
    year = [said for history in histories for said in history[: math.ceil(len(history) * share)]][:size]

    def embed(items: list[str], blobs: list[bytes]) -> None:
        seqs = db.column(f"SELECT seq FROM passages WHERE item IN {ANY} ORDER BY seq", listed(items))
        made = np.frombuffer(b"".join(blobs), np.float32).reshape(len(seqs), -1)
        made = made + noise.normal(0, NOISE / np.sqrt(made.shape[1]), made.shape)
        made = (made / np.linalg.norm(made, axis=1, keepdims=True)).astype("f4")
        db.connection.executemany("INSERT INTO vectors VALUES (?, ?)", zip(seqs, map(bytes, made), strict=True))

    db.run("PRAGMA cache_size = -1000000")
    with db.write():
        vectors.start_over(db, memory.semantic.embedder)
        ids = [
            sets.append(memory, "main" if i % 1000 < 100 else s, at, said) for i, (s, said, at, _) in enumerate(year)
        ]
        db.run("UPDATE messages SET unread = NULL")
    for back, start in enumerate(range(0, size, len(year))):
        part = year[: size - start]
        with db.write():
            items = _repeat(db, len(part), back) if back else ids
            embed(items, [blob for *_, blobs in part for blob in blobs])
            for place in range(0, len(part), FACT_EVERY):  # as if learned, and every other one is a second version
                (_, said, at, blobs), number = part[place], (start + place) // FACT_EVERY
                about = {"key": f"topic_{number // 2}", "valid_from": at - timedelta(365 * back)}
                fact = facts.save(db, f"{said['text'][:100]} ({number})", sources=[items[place]], **about)
                db.run("UPDATE facts SET origin = 'learned' WHERE id = ?", fact.id)
                subjects.add(db, fact.id, [f"Subject {number // 10}"])
                embed([fact.id], blobs[:1])


def _repeat(db: Database, messages: int, back: int) -> list[str]:
    """Copy the first messages to so many years earlier, row by row, which is far quicker than saying them again."""

    def copy(table: str, where: str, **changed: str) -> None:
        names = db.column("SELECT name FROM pragma_table_info(?)", table)
        names += ["rowid"] if "rowid" in changed else []
        values = ", ".join(changed.get(name, name) for name in names)
        db.run(f"INSERT INTO {table} ({', '.join(names)}) SELECT {values} FROM {table} WHERE {where}")

    def earlier(column: str) -> str:
        return f"date(substr({column}, 1, 10), '-{365 * back} days') || substr({column}, 11)"

    mark, after = f"'y{back}'", db.value("SELECT max(seq) FROM passages")
    last = db.value("SELECT max(p.seq) FROM messages m JOIN passages p ON p.item = m.id WHERE m.seq = ?", messages)
    used = f"name != 'main' AND name IN (SELECT session FROM messages WHERE seq <= {messages})"
    copy("sessions", used, name=f"name || {mark}", id=f"id || {mark}", updated_at=earlier("updated_at"))
    session = f"iif(session = 'main', session, session || {mark})"
    copy("messages", f"seq <= {messages}", seq="NULL", id=f"id || {mark}", session=session, at=earlier("at"))
    copy("passages", f"seq <= {last}", seq=f"seq + {after}", item=f"item || {mark}")
    copy("keywords", f"rowid <= {last}", rowid=f"rowid + {after}")
    copy("dates", f"passage <= {last}", passage=f"passage + {after}", first=earlier("first"), last=earlier("last"))
    return db.column("SELECT id FROM messages ORDER BY seq DESC LIMIT ?", messages)[::-1]


def _said(trial: sets.Trial) -> Iterator[Said]:
    with Memory(trial.home) as memory:
        for item, session, role, speaker, text, at in memory.db.rows(_SAID):
            message = {"speaker": speaker or role, "text": text}
            yield f"{trial.home.name}-{session}", message, datetime.fromisoformat(at), memory.db.column(_VECTORS, item)
