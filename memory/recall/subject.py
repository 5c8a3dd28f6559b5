"""The known subjects that a question names, and what is on record of each."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime

from hitherto.memory.language import irregular
from hitherto.memory.recall import hits
from hitherto.memory.recall.hits import Hit
from hitherto.memory.recall.query import DAY, Query
from hitherto.memory.records import facts, subjects
from hitherto.memory.records.facts import HOLDS
from hitherto.memory.storage.database import Database
from hitherto.memory.times import stamp

MOST_SUBJECTS, MOST_FACTS, MOST_EVENTS = 3, 5, 80
_ABOUT = f"{HOLDS} AND id IN (SELECT fact FROM subjects WHERE folded = ?2 AND alias_of IS NULL)"
_EVENTS = f"{_ABOUT} AND kind = 'event' AND day BETWEEN ?3 AND ?4"


@dataclass(frozen=True)
class Record:
    name: str
    proper: bool  # a person or a place, and not a topic that anybody might ask about
    facts: list[Hit]  # the latest
    events: list[Hit]  # the latest, and only for a list or a count
    total: int  # of its events, in the period if the question names one


def names_in(db: Database, text: str) -> list[str]:
    """The subjects of a text, by their own names even where it has an alias. A longer name is the more telling."""
    meant = {name for written in subjects.named_in(db, text) for name in subjects.meant_by(db, written) or [written]}
    return sorted(meant, key=lambda name: (-len(name), name))[:MOST_SUBJECTS]


def records(db: Database, query: Query, moment: datetime) -> list[Record]:
    with db.read():
        activities = names_in(db, " ".join(_as_activities(query.terms))) if query.wants_all else []
        names = list(dict.fromkeys([*query.subjects, *activities]))
        return [_record(db, name, query, moment) for name in names[:MOST_SUBJECTS]]


def _as_activities(terms: Iterable[str]) -> Iterator[str]:
    """An event goes by "swimming" or "hiking", where a question says "swam" or "hiked"."""
    for term in filter(str.isascii, terms):
        if stem := irregular.forms(term)[0].removesuffix("ed").removesuffix("e"):
            yield from (f"{stem}ing", f"{stem}{stem[-1]}ing")


def _record(db: Database, folded: str, query: Query, moment: datetime) -> Record:
    def read(condition: str, *parameters: object) -> list[Hit]:
        found = facts.where(db, condition, stamp(moment), folded, *parameters)
        return [hits.of(fact, moment, fact.text) for fact in found]

    name = db.value("SELECT name FROM subjects WHERE folded = ? AND alias_of IS NULL LIMIT 1", folded) or folded
    proper = name[0].isupper() or bool(db.value("SELECT 1 FROM subjects WHERE alias_of = ?", folded))
    latest = read(f"{_ABOUT} AND kind != 'event' ORDER BY valid_from DESC LIMIT {MOST_FACTS}")
    if not query.wants_all:
        return Record(name, proper, latest, [], 0)
    days = _days(query)
    total = db.value(f"SELECT count(*) FROM facts WHERE {_EVENTS}", stamp(moment), folded, *days)
    return Record(name, proper, latest, read(f"{_EVENTS} ORDER BY day DESC LIMIT {MOST_EVENTS}", *days), total)


def _days(query: Query) -> tuple[str, str]:
    """From the first day that the question names to the last. "Since March" and "before March" leave an end open."""
    surest = max((span.confidence for span in query.spans), default=0)
    spans = [span for span in query.spans if span.confidence == surest]
    if not spans or query.open_period:
        return str(date.min), str(date.max)
    first, last = min(span.start for span in spans) + DAY / 2, max(span.end for span in spans) - DAY / 2
    return str(date.fromtimestamp(first)), str(date.fromtimestamp(last))
