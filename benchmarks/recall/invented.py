"""Two model-written histories, in the public sets' form: a year of one life, and facts said once among chatter."""

import csv
import random
from collections import defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path

from benchmarks import soak
from benchmarks.recall.sets import History

HERE = Path(__file__).parent
ASKED_AT = datetime(2025, 12, 10, 15)


def year() -> History:
    """Each row of year.tsv is an exchange, and each day has one of small talk. " >> " parts a question's turns."""
    talk, sessions, labelled = soak.chatter([], random.Random(2)), [], defaultdict(list)
    for number, row in enumerate(_rows(HERE / "year.tsv")):
        sessions.append(_exchange(number, row["at"], row["user"], row["assistant"]))
        for label in row["label"].split():
            labelled[label].append(f"{number}:{'assistant' if row['user'].endswith('?') else 'user'}")
    for day in range(1, 340):
        at = ASKED_AT.replace(hour=6) - timedelta(day)
        sessions.append(_exchange(-day, at.isoformat(), next(talk)[:90], "I see."))
    questions = [
        row | {"evidence": labelled[row["labels"]], "asked_at": ASKED_AT.isoformat()}
        for row in _rows(HERE / "year_questions.tsv")
    ]
    return {"sessions": sorted(sessions, key=lambda session: session["at"]), "questions": questions}


def said_once(chatter: Sequence[Path], turns: int = 10_000) -> History:
    """The soak's conversation without its tools and failures, with both files of facts."""
    chance, at, facts = random.Random(1), ASKED_AT.isoformat(), soak.planted_facts()
    talk, said = soak.chatter(chatter, chance), soak.with_facts(turns, facts, chance)
    sessions = [_exchange(number, at, text or next(talk), next(talk)) for number, text in enumerate(said)]
    questions = [
        fact | {"question": fact["asked"], "evidence": [f"{said.index(fact['said'])}:user"], "asked_at": at}
        for fact in facts
    ]
    return {"sessions": sessions, "questions": questions}


def _exchange(number: int, at: str, user: str, assistant: str) -> History:
    said = {"user": user, "assistant": assistant}
    messages = [{"id": f"{number}:{role}", "speaker": role, "text": text} for role, text in said.items()]
    return {"id": "main", "at": at, "messages": messages}


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))
