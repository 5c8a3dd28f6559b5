"""A large store: real conversations, and then the same for each earlier year with every short message made anew.

A new message is the first half of one real message and the second half of another. Embedding a million would take
hours, so its vector is the mean of their two real vectors, with noise.
"""

import math
import random
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from typing import TypeVar

import numpy as np

from benchmarks.recall import sets
from hitherto import Memory
from hitherto.memory.embedding.encoders import Vectors
from hitherto.memory.erasure import bloom_filters
from hitherto.memory.index import passages, vectors
from hitherto.memory.records import facts, subjects
from hitherto.memory.storage.database import ANY, Database, listed
from support.rig import Rig

NOISE = 0.35  # the length of what is added to a unit vector, which leaves a cosine of 0.94
FACT_EVERY = 50  # messages
STRIDE = 3  # each year, a message takes its second half from so many messages further on
_SAID = "SELECT id, session, role, speaker, text, at FROM messages ORDER BY seq"
_VECTORS = "SELECT vector FROM vectors JOIN passages ON seq = passage WHERE item = ? ORDER BY seq"
_FIRST_PASSAGES = """SELECT m.seq AS message, min(p.seq) AS passage, m.text, k.terms FROM messages m
JOIN passages p ON p.item = m.id JOIN keywords k ON k.rowid = p.seq WHERE m.seq <= ? GROUP BY m.seq"""
Said = tuple[str, dict[str, str], datetime, Vectors]
Parts = TypeVar("Parts", str, list[str])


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


@contextmanager
def rigs(homes: Mapping[str, Path | None]) -> Iterator[dict[str, Rig]]:
    """An assistant on a copy of each store, or on an empty one."""
    with tempfile.TemporaryDirectory() as scratch, ExitStack() as stack:
        for name, home in homes.items():
            if home:
                shutil.copytree(home, Path(scratch, name, "home"))
        yield {name: stack.enter_context(Rig(Path(scratch, name, "home"), 32_000)) for name in homes}


def _fill(memory: Memory, histories: list[list[Said]], size: int) -> None:
    db, noise = memory.db, np.random.default_rng(size)
    share = min(size / sum(map(len, histories)), 1)
    year = [said for history in histories for said in history[: math.ceil(len(history) * share)]][:size]
    short = [place for place, (*_, made) in enumerate(year) if len(made) == 1]

    def embed(items: list[str], made: Vectors) -> None:
        seqs = db.column(f"SELECT seq FROM passages WHERE item IN {ANY} ORDER BY seq", listed(items))
        made = _unit(_unit(made) + noise.normal(0, NOISE / np.sqrt(made.shape[1]), made.shape))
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
        partners = dict(zip(short, np.roll(short, -STRIDE * back).tolist(), strict=True))
        made = [own + year[partners.get(place, place)][3] for place, (*_, own) in enumerate(part)]
        with db.write():
            items = _repeat(db, len(part), back, partners) if back else ids
            embed(items, np.concatenate(made))
            for place in range(0, len(part), FACT_EVERY):  # as if learned, and every other one is a second version
                text, number = passages.text_of(db, items[place]), (start + place) // FACT_EVERY
                about = {"key": f"topic_{number // 2}", "valid_from": part[place][2] - timedelta(365 * back)}
                fact = facts.save(db, f"{text[:100]} ({number})", sources=[items[place]], **about)
                db.run("UPDATE facts SET origin = 'learned' WHERE id = ?", fact.id)
                subjects.add(db, fact.id, [f"Subject {number // 10}"])
                embed([fact.id], made[place][:1])


def _repeat(db: Database, messages: int, back: int, partners: dict[int, int]) -> list[str]:
    """Copy the first messages to so many years earlier, row by row, which is far quicker than saying them again.

    `partners` has the place of each short message, and of the one that gives it its second half.
    """

    def copy(table: str, where: str, **changed: str) -> None:
        names = db.column("SELECT name FROM pragma_table_info(?)", table)
        names += ["rowid"] if "rowid" in changed else []
        values = ", ".join(changed.get(name, name) for name in names)
        db.run(f"INSERT INTO {table} ({', '.join(names)}) SELECT {values} FROM {table} WHERE {where}")

    def earlier(column: str) -> str:
        return f"date(substr({column}, 1, 10), '-{365 * back} days') || substr({column}, 11)"

    rows = db.rows(_FIRST_PASSAGES, max(partners) + 1)
    pairs = [(rows[place], rows[other]) for place, other in partners.items()]
    texts = {own["message"]: spliced(own["text"], other["text"]) for own, other in pairs}
    stops = {own["passage"]: len(texts[own["message"]]) for own, _ in pairs}
    words = {own["passage"]: " ".join(spliced(own["terms"].split(), other["terms"].split())) for own, other in pairs}
    for name, values in {"new_text": texts, "new_stop": stops, "new_terms": words}.items():
        db.connection.create_function(name, 2, values.get)

    mark, after = f"'y{back}'", db.value("SELECT max(seq) FROM passages")
    last = db.value("SELECT max(p.seq) FROM messages m JOIN passages p ON p.item = m.id WHERE m.seq = ?", messages)
    used = f"name != 'main' AND name IN (SELECT session FROM messages WHERE seq <= {messages})"
    copy("sessions", used, name=f"name || {mark}", id=f"id || {mark}", updated_at=earlier("updated_at"))
    said = {"session": f"iif(session = 'main', session, session || {mark})", "text": "new_text(seq, text)"}
    copy("messages", f"seq <= {messages}", seq="NULL", id=f"id || {mark}", at=earlier("at"), **said)
    copy("passages", f"seq <= {last}", seq=f"seq + {after}", item=f"item || {mark}", stop="new_stop(seq, stop)")
    copy("keywords", f"rowid <= {last}", rowid=f"rowid + {after}", terms="new_terms(rowid, terms)")
    copy("dates", f"passage <= {last}", passage=f"passage + {after}", first=earlier("first"), last=earlier("last"))
    return db.column("SELECT id FROM messages ORDER BY seq DESC LIMIT ?", messages)[::-1]


def spliced(one: Parts, other: Parts) -> Parts:
    return one[: (len(one) + 1) // 2] + other[len(other) // 2 :]


def _unit(made: Vectors) -> Vectors:
    return (made / np.linalg.norm(made, axis=1, keepdims=True)).astype("f4")


def _said(trial: sets.Trial) -> Iterator[Said]:
    with Memory(trial.home) as memory:
        for item, session, role, speaker, text, at in memory.db.rows(_SAID):
            message = {"speaker": speaker or role, "text": text}
            made = np.stack([np.frombuffer(blob, "f4") for blob in memory.db.column(_VECTORS, item)])
            yield f"{trial.home.name}-{session}", message, datetime.fromisoformat(at), made
