"""Ranking: weigh the candidates' signals, give each its chance, and read the best from the store."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from difflib import SequenceMatcher
from itertools import islice
from typing import Any

import numpy as np

from hitherto.memory.index.catalog import Scores
from hitherto.memory.index.semantic import Semantic
from hitherto.memory.language.terms import identifiers, query_terms
from hitherto.memory.recall import chance, hits, redundancy, replacement, signals
from hitherto.memory.recall.candidates import Bounds, gather
from hitherto.memory.recall.hits import Hit as Hit
from hitherto.memory.recall.hits import Stored
from hitherto.memory.recall.query import Query
from hitherto.memory.recall.replacement import Replacement
from hitherto.memory.recall.signals import Candidates
from hitherto.memory.records.facts import Fact
from hitherto.memory.storage.database import Database
from hitherto.memory.times import stamp

_LEAST_REASON = 0.005


@dataclass(frozen=True)
class Found:
    """A hit, with what selecting and rendering need to know of it."""

    hit: Hit
    stored: Stored
    start: int  # of the excerpt in the stored text
    stop: int
    match: float = 1  # how much it has in common with the query, on a fixed scale
    filler: bool = False
    sensitive: float = 0  # the chance that it is, by the classifier. `Hit.sensitive` says whether it is marked so
    told: list[Fact] = field(default_factory=list)  # the facts that came from it, or from the messages under it
    replaced: list[Replacement] = field(default_factory=list)


@dataclass(frozen=True)
class Results:
    query: Query | None = None  # as it was understood, unless there was nothing to search
    found: list[Found] = field(default_factory=list)  # best first
    turn: dict[str, float] = field(default_factory=dict)  # the chance of each kind of turn
    personal: float = 1


def search(db: Database, semantic: Semantic, text: str, bounds: Bounds, limit: int, *, least: float = 0) -> Results:
    """The best hits. Those whose chance is under `least` are not read."""
    for moment in (bounds.now, bounds.as_of):
        stamp(moment)  # refuses what is no time
    found = gather(db, semantic, text, bounds, limit)
    if found is None or _asks_only_for_absent_ids(found):
        return Results()
    personal = chance.personal(found)
    with db.read():
        ranked = _ranked(db, found, bounds.moment, personal, least, semantic.embedder.unrelated, limit)
        return Results(found.query, list(islice(ranked, limit)), found.turn, personal)


def read(db: Database, stored: Stored, moment: datetime, start: int = 0, stop: int | None = None) -> Found:
    """A stretch of a stored item, marked if it is sensitive or has been replaced."""
    stop = len(stored.text) if stop is None else stop
    hit = hits.of(db, stored, moment, stored.text[start:stop].strip())
    if isinstance(stored, Fact):
        return Found(hit, stored, start, stop)
    if not (told := replacement.facts_from(db, stored)):
        return Found(hit, stored, start, stop)
    replaced = [
        each for each in replacement.replaced_in(db, stored, told, moment) if each.start < stop and each.stop > start
    ]
    whole = replacement.covers(replaced, stored.text, start, stop) and not any(fact.holds(moment) for fact in told)
    sensitive = any(fact.sensitive and not fact.pinned for fact in told)
    hit = replace(hit, outdated=hit.outdated or whole, sensitive=sensitive)
    return Found(hit, stored, start, stop, told=told, replaced=replaced)


def judged(found: Found, sensitive: float, filler: float, match: float, hit: Hit | None = None) -> Found:
    """Add the classifiers' results, and the `hit` as it was scored. A fact has its stored `sensitive` mark instead."""
    guess = 0 if isinstance(found.stored, Fact) or any(fact.pinned for fact in found.told) else float(sensitive)
    return replace(found, hit=hit or found.hit, filler=bool(filler > 0.5), match=float(match), sensitive=guess)


def with_chance(found: Found, value: float) -> Found:
    return replace(found, hit=replace(found.hit, **_by_chance(value)))


def absent_ids(query: str, found: list[Hit]) -> str:
    """A sentence that names the query's ids which no hit has, or nothing. Whatever has one would have come first."""
    held = {code for hit in found for code in identifiers(f"{hit.key or ''} {hit.speaker or ''} {hit.text}")}
    missing = [written for code, written in identifiers(query).items() if code not in held]
    return f"Nothing found has the id {' or '.join(missing)}." if missing else ""


def _ranked(
    db: Database, found: Candidates, moment: datetime, personal: float, least: float, unrelated: float, limit: int
) -> Iterator[Found]:
    """Yield hits best first, each replaced one after its successor. Duplicates and echoes come last."""
    query, seen, last = found.query, set(), []
    duplicates = redundancy.Duplicates(
        unrelated, listing=found.turn["many"] > 0.3, dated=bool(query.spans) or query.asks_when
    )
    lowest = np.inf
    for row, each in _scored(db, found, moment, personal, least):
        hit, lowest = each.hit, min(lowest, each.hit.score)
        if hit.id in seen or _is_lookalike(hit, found):
            continue
        for new in (change.successor for change in each.replaced if change.successor.id not in seen):
            seen.add(new.id)
            yield _in_place_of(each, read(db, new, moment))
        seen.add(hit.id)
        echo, repeats = (
            redundancy.is_echo(db, each.stored, hit.excerpt),
            duplicates.repeated_by(hit, found.vectors[row]),
        )
        if echo or repeats:
            each = replace(each, hit=replace(hit, echo=echo, repeats=repeats))
        if rule := _why_last(each, query):
            last.append((rule, each))
        else:
            yield each
    for place, (rule, each) in enumerate(last[:limit], 1):
        score = min(each.hit.score, lowest) - place / 100
        reasons = (*each.hit.reasons, f"{rule} {score - each.hit.score:+.2f}")
        lowest, spare = score, each.hit.chance if rule == "outdated" else 0
        yield with_chance(replace(each, hit=replace(each.hit, score=score, reasons=reasons)), spare / 10)


def _scored(
    db: Database, found: Candidates, moment: datetime, personal: float, least: float
) -> Iterator[tuple[int, Found]]:
    measured, passages = signals.measure(found), found.passages
    parts = {name: weight * measured[name] for name, weight in signals.WEIGHTS.items()}
    fitted: Scores = np.sum(list(parts.values()), axis=0)
    chances = np.where(found.exact > 0, 1, personal * chance.matters(found, fitted))
    match = signals.match(found, by_time=found.query.open_ended)
    idle, filler = signals.idle(found), signals.filler(found)
    # A tier is worth more than any difference in the fitted scores.
    parts |= {"exact": found.exact * (np.ptp(fitted) + 1), "idle": idle * -(np.ptp(fitted) + 1)}
    table = np.column_stack(list(parts.values()))
    scores = table.sum(axis=1)
    for row in np.lexsort((-passages["at"], -scores)).tolist():
        passage = chances[row] >= least and db.row("SELECT * FROM passages WHERE seq = ?", int(passages["seq"][row]))
        if passage and (stored := hits.find(db, passage["item"])):  # it may have been erased meanwhile
            each = read(db, stored, moment, passage["start"], passage["stop"])
            shares = sorted(zip(table[row].tolist(), parts, strict=True), reverse=True)
            hit = replace(
                each.hit,
                score=float(scores[row]),
                reasons=tuple(f"{name} {share:+.2f}" for share, name in shares if abs(share) >= _LEAST_REASON),
                closeness=float(found.closeness[row]),
                idle=bool(idle[row]),
                **_by_chance(float(chances[row])),
            )
            yield row, judged(each, found.sensitive[row], filler[row], match[row], hit)


def _by_chance(value: float) -> dict[str, Any]:
    return {"chance": value, "strength": value, "relevant": value >= chance.RELEVANT, "weak": value < chance.LIKELY}


def _why_last(found: Found, query: Query) -> str | None:
    hit = found.hit
    if hit.repeats:
        return "repeat"
    if hit.echo and not query.asks_assistant:
        return "echo"
    return "outdated" if hit.outdated and hit.file else None  # a paragraph that its note no longer has


def _in_place_of(old: Found, new: Found) -> Found:
    hit = replace(new.hit, score=old.hit.score, reasons=(f"replaces {old.hit.id} {old.hit.score:+.2f}",))
    return with_chance(replace(new, hit=hit, match=old.match), old.hit.chance)


def _asks_only_for_absent_ids(found: Candidates) -> bool:
    absent = " ".join(found.query.ids[code] for code in found.absent)
    return bool(absent) and not found.exact.any() and set(found.query.terms) <= set(query_terms(absent))


def _is_lookalike(hit: Hit, found: Candidates) -> bool:
    """Whether the hit has an id that could be mistaken for one that is asked for and absent."""
    if not found.absent:
        return False
    held = identifiers(hit.excerpt)
    return held.keys().isdisjoint(found.query.ids) and any(_alike(one, other) for one in held for other in found.absent)


def _alike(one: str, other: str) -> bool:
    return re.sub(r"\d+", "0", one) == re.sub(r"\d+", "0", other) or SequenceMatcher(None, one, other).ratio() > 0.7
