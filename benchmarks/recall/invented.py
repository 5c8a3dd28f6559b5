"""Model-written histories in the public sets' form: a year of one life, facts said once, and facts that change."""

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
REPLIES = ("Noted.", "I'll keep that in mind.", "Thanks for letting me know!", "好，我记下了。", "Oh, interesting.")


def year(days_of_small_talk: int = 339) -> History:
    """Each row of year.tsv is an exchange, and each day has one of small talk. " >> " parts a question's turns."""
    talk, sessions, labelled = soak.chatter([], random.Random(2)), [], defaultdict(list)
    for number, row in enumerate(_rows(HERE / "year.tsv")):
        sessions.append(_exchange(number, row["at"], row["user"], row["assistant"]))
        for label in row["label"].split():
            labelled[label].append(f"{number}:{'assistant' if row['user'].endswith('?') else 'user'}")
    for day in range(1, days_of_small_talk + 1):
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


def one_at_a_time() -> History:
    """The soak's first file of facts, each told in a sitting of its own."""
    chance, facts = random.Random(1), _rows(HERE.parent / "soak_facts.tsv")
    days = [(ASKED_AT - timedelta(3 * number + 1)).isoformat() for number in range(len(facts))]
    sessions = [_exchange(i, days[i], fact["said"], chance.choice(REPLIES)) for i, fact in enumerate(facts)]
    questions = [_question(fact["asked"], f"{i}:user") for i, fact in enumerate(facts)]
    return {"sessions": sessions[::-1], "questions": questions}


def changes(among: History) -> History:
    """Each row of changes.tsv is a statement and a later one that revises it, which is the one to find."""
    chance, rows = random.Random(1), _rows(HERE / "changes.tsv")
    sessions = [*among["sessions"][:5]]
    for number, row in enumerate(rows):
        earlier = ASKED_AT - timedelta(300 - 2 * number, hours=number % 7)
        later = earlier + timedelta(int(row["days"]), minutes=3)
        pair = _exchange(-number - 1, earlier.isoformat(), row["earlier"], chance.choice(REPLIES))
        sessions += [pair, _exchange(number, later.isoformat(), row["later"], chance.choice(REPLIES))]
    questions = [_question(row["query"], f"{number}:user") for number, row in enumerate(rows)]
    return {"sessions": sorted(sessions, key=lambda session: session["at"]), "questions": questions}


def _question(text: str, evidence: str) -> dict[str, object]:
    return {"question": text, "evidence": [evidence], "category": "single", "asked_at": ASKED_AT.isoformat()}


def _exchange(number: int, at: str, user: str, assistant: str) -> History:
    said = {"user": user, "assistant": assistant}
    messages = [{"id": f"{number}:{role}", "speaker": role, "text": text} for role, text in said.items()]
    return {"id": "main", "at": at, "messages": messages}


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))
