"""The evaluation sets, loaded into stores through the public API. docs/recall-benchmarks.md gives their format."""

import csv
import json
import random
import shutil
from collections.abc import Iterator
from contextlib import closing
from copy import deepcopy
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from hitherto import Memory

FACTS = Path(__file__).with_name("facts.tsv")
WORDED = {"paraphrase", "paraphrase-zh", "short-zh", "cross-language"}  # the kinds that are not asked by id
INVOICES = 120
History = dict[str, Any]


@dataclass(frozen=True)
class Question:
    text: str
    evidence: frozenset[str]  # ids in the store
    now: datetime
    kind: str


@dataclass(frozen=True)
class Trial:
    home: Path
    questions: list[Question]


def histories(path: Path) -> list[History]:
    return list(json.loads(path.read_text("utf-8")))


def messages(history: History) -> Iterator[tuple[str, datetime, dict[str, str]]]:
    """Each message with its session and its time."""
    for session in history["sessions"]:
        for message in session["messages"]:
            yield str(session["id"]), datetime.fromisoformat(session["at"]), message


def append(memory: Memory, session: str, at: datetime, message: dict[str, str]) -> str:
    speaker = message["speaker"]
    role, name = (speaker, None) if speaker in ("user", "assistant") else ("user", speaker)
    return memory.session(session).append({"role": role, "content": message["text"]}, at=at, speaker=name)


def conversations(path: Path, cache: Path, *, one_session: bool = False, nameless: bool = False) -> list[Trial]:
    """A store for each history in a file. If `nameless`, everybody with a name is just the user, as in the chat."""
    trials = []
    for number, history in enumerate(histories(path)):
        home = cache / f"{path.stem}-{number}{'-one-session' * one_session}{'-nameless' * nameless}"
        for _, _, message in messages(history) if nameless else ():
            message["speaker"] = "assistant" if message["speaker"] == "assistant" else "user"
        ids = _store(home, history, [], one_session=one_session)
        trials.append(Trial(home, _questions(history, ids)))
    return trials


def invented(name: str, history: History, cache: Path) -> Trial:
    """A store for a history that is made in code."""
    return Trial(cache / name, _questions(history, _store(cache / name, history, [])))


def facts(cache: Path, among: History | None = None) -> Trial:
    """The short facts in one store, alone or among a conversation. Its questions are asked too, as a check on them."""
    rows = _labelled()
    for number in range(INVOICES):
        code = f"INV-2024-{number * 7:04}"
        rows.append(("invoice", f"Invoice {code} is paid.", f"Is invoice {code} paid?" if number % 2 else code))
    rows += [("absent", "", "INV-2024-0093"), ("absent", "", "Is invoice INV-2024-0701 paid?")]
    home = cache / ("facts-among-chat" if among else "facts")
    ids = _store(home, among or {"sessions": []}, [fact for _, fact, _ in rows if fact])
    asked = [
        Question(query, frozenset([ids[fact]] if fact else []), datetime.now(), kind) for kind, fact, query in rows
    ]
    return Trial(home, asked + (_questions(among, ids, "conversation") if among else []))


def asides(cache: Path, among: History) -> Trial:
    """The same facts never saved, but each said once in passing, at a random place in a conversation."""
    history, chance = deepcopy(among) | {"questions": []}, random.Random(0)
    for kind, fact, query in _labelled():
        if kind in WORDED:
            said = chance.choice(history["sessions"])["messages"]
            said.insert(chance.randint(0, len(said)), {"id": fact, "speaker": "user", "text": fact})
            history["questions"].append({"question": query, "evidence": [fact], "category": kind, "asked_at": None})
    return Trial(cache / "asides", _questions(history, _store(cache / "asides", history, [])))


def _labelled() -> list[tuple[str, str, str]]:
    with FACTS.open(encoding="utf-8", newline="") as file:
        return [(row["kind"], row["fact"], row["query"]) for row in csv.DictReader(file, delimiter="\t")]


def _questions(history: History, ids: dict[str, str], kind: str | None = None) -> list[Question]:
    return [
        Question(
            question["question"],
            frozenset(ids[label] for label in question["evidence"]),
            datetime.fromisoformat(question["asked_at"] or history["sessions"][-1]["at"]),
            kind or question["category"],
        )
        for question in history["questions"]
    ]


def _store(home: Path, history: History, saved: list[str], *, one_session: bool = False) -> dict[str, str]:
    """Fill and embed a store unless an earlier run did. Returns the stored id for each label and each fact."""
    labels = home / "labels.json"
    if not labels.exists():
        shutil.rmtree(home, ignore_errors=True)
        with closing(Memory(home)) as memory:
            ids = {
                message["id"]: append(memory, "main" if one_session else session, at, message)
                for session, at, message in messages(history)
            }
            ids |= {text: memory.save(text).id for text in saved}
            memory.semantic.catch_up()
        labels.write_text(json.dumps(ids), "utf-8")
    return dict(json.loads(labels.read_text("utf-8")))
