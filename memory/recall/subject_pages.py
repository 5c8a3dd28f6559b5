"""The page of each subject that a turn is about, as hits: what holds now, its open tasks, and its events."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import date, datetime

from hitherto.memory.recall import search
from hitherto.memory.recall.query import DAY, Query
from hitherto.memory.recall.search import Found, Results
from hitherto.memory.records import facts, subjects
from hitherto.memory.records.facts import HOLDS, Fact
from hitherto.memory.storage.database import Database
from hitherto.memory.times import stamp

MOST_SUBJECTS, MOST_FACTS, MOST_EVENTS = 3, 40, 80
# The chance that a line of a page matters. It falls with the line's age, unless the turn wants many things.
FACT, EVENT, FOR_MANY = 0.15, 0.015, 0.3
_ABOUT = f"{HOLDS} AND id IN (SELECT fact FROM subjects WHERE folded = ?2 AND alias_of IS NULL)"
_EVENTS = f"{_ABOUT} AND kind = 'event' AND day BETWEEN ?3 AND ?4"


@dataclass(frozen=True)
class SubjectPage:
    name: str
    chance: float  # that the turn is about this subject
    found: list[Found]
    events: int  # all that it has, in the period if the turn names one


def for_turn(db: Database, results: Results, moment: datetime) -> list[SubjectPage]:
    """The pages of the subjects that a turn names, or that its best hits have in common."""
    if (query := results.query) is None:
        return []
    about: dict[str, float] = defaultdict(float)
    for found in results.found:
        told = [found.stored] if isinstance(found.stored, Fact) else found.told
        for name in {subjects.plain(name) for fact in told for name in fact.about}:
            about[name] += found.hit.chance / 2
    chances = {name: min(chance, results.personal) for name, chance in about.items() if chance > 0.15}
    chances |= dict.fromkeys(query.subjects, results.personal)
    leading = sorted(chances, key=lambda name: -chances[name])[:MOST_SUBJECTS]
    with db.read():
        return [_page(db, name, chances[name], query, results.turn["many"], moment) for name in leading]


def _page(db: Database, folded: str, about: float, query: Query, many: float, moment: datetime) -> SubjectPage:
    def read(chance: float, condition: str, *parameters: object) -> list[Found]:
        found = facts.where(db, condition, stamp(moment), folded, *parameters)
        return [
            search.with_chance(search.read(db, fact, moment), about * (chance / (2 + place) + FOR_MANY * many**3))
            for place, fact in enumerate(found)
        ]

    days = _days(query)
    held = read(FACT, f"{_ABOUT} AND kind != 'event' ORDER BY valid_from DESC LIMIT {MOST_FACTS}")
    events = read(EVENT, f"{_EVENTS} ORDER BY day DESC LIMIT {MOST_EVENTS}", *days)
    total = db.value(f"SELECT count(*) FROM facts WHERE {_EVENTS}", stamp(moment), folded, *days)
    name = db.value("SELECT name FROM subjects WHERE folded = ? AND alias_of IS NULL LIMIT 1", folded)
    return SubjectPage(name or folded, about, [*held, *events], total)


def _days(query: Query) -> tuple[str, str]:
    """From the first day that the question names to the last. "Since March" and "before March" leave an end open."""
    surest = max((span.confidence for span in query.spans), default=0)
    spans = [span for span in query.spans if span.confidence == surest]
    if not spans or query.open_period:
        return str(date.min), str(date.max)
    first, last = min(span.start for span in spans) + DAY / 2, max(span.end for span in spans) - DAY / 2
    return str(date.fromtimestamp(first)), str(date.fromtimestamp(last))
