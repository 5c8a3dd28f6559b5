"""The profile: the facts with which every request begins, in the order of what it would cost to lack them."""

from collections.abc import Iterable
from contextlib import suppress

from hitherto.memory.embedding.embedder import Embedder
from hitherto.memory.errors import EmbedderError
from hitherto.memory.recall import classification, render
from hitherto.memory.recall.classification import IDENTITY, ORDINARY, VITAL
from hitherto.memory.records import facts, subjects
from hitherto.memory.records.facts import HOLDS, Fact
from hitherto.memory.storage.database import Database
from hitherto.memory.times import stamp
from hitherto.memory.tokens import estimate

SHARE = 0.1  # of the budget
STRETCH = 2  # times that share, which what makes advice unsafe may take
_HEADINGS = 40  # tokens
_MISSES = 20  # facts in a row that do not fit, after which no more are tried
_PERSONAL = f"{HOLDS} AND project IS NULL"
# Imports, and what was saved after reading outside text, wait until the learner or the user calls them core.
_OPEN = f"""{_PERSONAL} AND NOT pinned AND sensitive IS NOT 1 AND kind NOT IN ('event', 'instruction')
AND (kind = 'core' OR (origin IN ('user', 'assistant', 'learned') AND NOT outside))"""
_PINNED = f"pinned AND {_PERSONAL} ORDER BY seq DESC"
_INSTRUCTIONS = f"kind = 'instruction' AND NOT pinned AND sensitive IS NOT 1 AND {_PERSONAL} ORDER BY valid_from DESC"
_VITAL = f"importance >= {VITAL} AND {_OPEN} ORDER BY importance DESC"
_IDENTITY = f"(importance = {IDENTITY} OR kind = 'core') AND {_OPEN} ORDER BY valid_from DESC LIMIT 300"
_REST = (
    f"(importance = {ORDINARY} OR importance IS NULL) AND {_OPEN} AND origin {{}} 'learned' ORDER BY valid_from DESC"
)


def select(db: Database, model: Embedder, room: float, most: float | None = None) -> list[Fact]:
    """The facts that fit `room` tokens, most important first. For vital ones it stretches, but never past `most`."""
    with suppress(EmbedderError):  # then the newest come first
        classification.judge_facts(db, model, embed=True)
    chosen: dict[str, Fact] = {}
    spent = _HEADINGS

    def fill(tier: Iterable[Fact], limit: float) -> None:
        nonlocal spent
        misses = 0
        for fact in (fact for fact in tier if fact.id not in chosen and not _has_secret(fact)):
            if spent + (price := estimate(render.fact_line(fact, plain=True).text + "\n")) <= limit:
                chosen[fact.id], spent, misses = fact, spent + price, 0
            elif (misses := misses + 1) == _MISSES:
                break

    now, most = stamp(), room * STRETCH if most is None else most
    room = min(room, most)
    fill(facts.where(db, _PINNED, now), room)
    fill(facts.where(db, _INSTRUCTIONS, now), min(room * (1 + STRETCH) / 2, most))
    fill(facts.where(db, _VITAL, now), min(room * STRETCH, most))
    fill(sorted(facts.where(db, _IDENTITY, now), key=lambda fact: subjects.is_told_of(fact.text, fact.about)), room)
    for learned in ("!=", "="):
        fill(facts.where(db, _REST.format(learned), now), room)
    return list(chosen.values())


def _has_secret(fact: Fact) -> bool:
    return not fact.pinned and render.masked(fact.text, fact.key or "") != fact.text
