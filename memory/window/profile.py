"""The profile: a small selection of facts, made by code, with which every request begins."""

from collections.abc import Iterator, Sequence

from hitherto.memory.language import credentials
from hitherto.memory.messages import Copy, joined
from hitherto.memory.records import facts
from hitherto.memory.records.facts import HOLDS, Fact
from hitherto.memory.storage.database import Database
from hitherto.memory.text import as_data, one_line
from hitherto.memory.times import stamp
from hitherto.memory.tokens import estimate

SHARE = 0.1  # of the budget
_MISSES = 20  # facts in a row that do not fit, after which no more are tried
# In order of priority, each newest first. Other learned facts, imports, and what a tool said are left to recall.
_TIERS = (
    "pinned AND {} ORDER BY seq DESC",
    "kind = 'core' AND NOT pinned AND {} ORDER BY valid_from DESC",
    "origin IN ('user', 'assistant') AND kind = 'fact' AND NOT outside AND NOT pinned AND {} ORDER BY valid_from DESC",
)


def select(db: Database, room: float) -> list[Fact]:
    """The facts that fit so many tokens, in order of priority."""
    chosen: list[Fact] = []
    room -= estimate(_framed(""))
    for tier in _TIERS:
        misses = 0
        for fact in _fit_for_it(db, tier):
            if (price := estimate(line(fact).text + "\n")) <= room:
                chosen.append(fact)
                room, misses = room - price, 0
            elif (misses := misses + 1) == _MISSES:
                break
    return chosen


def text(profile: Sequence[Fact]) -> str:
    return _framed(joined(map(line, profile))) if profile else ""


def line(fact: Fact, label: str = "") -> Copy:
    said = f"{fact.key}: {fact.text}" if fact.key else fact.text
    return Copy(fact.id, one_line(f"[{fact.id}] {fact.valid_from:%Y-%m-%d} {label} {said}"))


def ended(fact_id: str) -> Copy:
    return Copy(fact_id, f"[{fact_id}] no longer holds.")


def _fit_for_it(db: Database, tier: str) -> Iterator[Fact]:
    found = facts.where(db, tier.format(HOLDS), stamp())
    return (fact for fact in found if fact.pinned or not credentials.find(fact.text, fact.key or ""))


def _framed(lines: str) -> str:
    return "\n\nWhat is known of the user:\n" + as_data("profile data", lines)
