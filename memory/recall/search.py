"""Recall: gather candidates, weigh their signals, and read the best from the store."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from datetime import datetime
from difflib import SequenceMatcher
from itertools import islice

import numpy as np

from hitherto.memory.index.semantic import Semantic
from hitherto.memory.language.terms import identifiers, query_terms
from hitherto.memory.recall import filed, hits, signals
from hitherto.memory.recall.candidates import Bounds, gather
from hitherto.memory.recall.hits import Hit as Hit
from hitherto.memory.recall.signals import Candidates
from hitherto.memory.storage.database import Database
from hitherto.memory.times import stamp

OUTDATED = 1.0  # what a message loses when a fact from it has been replaced
_LEAST_REASON = 0.005


def recall(
    db: Database,
    semantic: Semantic,
    query: str,
    *,
    limit: int,
    as_of: datetime | None,
    now: datetime,
    session: str | None,
    without: str | None = None,
    weights: Mapping[str, float] = signals.WEIGHTS,
) -> list[Hit]:
    """The best hits, best first, leaving out the item `without`."""
    for moment in (now, as_of):
        stamp(moment)  # refuses what is no time
    bounds = Bounds(now, as_of, session, without)
    found = gather(db, semantic, query, bounds, limit)
    if found is None or _asks_only_for_absent_ids(found):
        return []
    with db.read():
        ranked = _ranked(db, found, weights, bounds.moment)
        fitting = (hit for hit in ranked if not _is_lookalike(hit, found))
        best = islice(filed.marked(db, fitting, bounds.moment, limit=limit), limit)
        return _with_successors(db, best, bounds.moment)[:limit]


def _ranked(db: Database, found: Candidates, weights: Mapping[str, float], moment: datetime) -> Iterator[Hit]:
    measured = signals.measure(found, weights)
    parts = {name: weights[name] * measured[name] for name in weights} | {"exact": signals.EXACT * found.exact}
    table = np.column_stack(list(parts.values()))
    scores, relevant = table.sum(axis=1), signals.relevant(found)
    for row in np.lexsort((-found.passages["at"], -scores)):
        shares = sorted(zip(table[row].tolist(), parts, strict=True), reverse=True)
        reasons = tuple(f"{name} {share:+.2f}" for share, name in shares if abs(share) >= _LEAST_REASON)
        if hit := hits.load(db, int(found.passages["seq"][row]), moment):
            score, closeness = float(scores[row]), float(found.closeness[row])
            yield replace(hit, score=score, reasons=reasons, relevant=bool(relevant[row]), closeness=closeness)


def _with_successors(db: Database, best: Iterable[Hit], moment: datetime) -> list[Hit]:
    """Mark each message that is behind a replaced fact, and give its place to the current fact."""
    everything = []
    for hit in best:
        if hit.kind == "message" and (current := hits.successors(db, hit.id, hit.text, moment)):
            for fact in current:
                lifted, reason = hits.of(fact, moment, fact.text), f"replaces {hit.id} {hit.score:+.2f}"
                everything.append(replace(lifted, score=hit.score, reasons=(reason,), relevant=hit.relevant))
            reasons = (*hit.reasons, f"outdated {-OUTDATED:+.2f}")
            hit = replace(hit, outdated=True, score=hit.score - OUTDATED, reasons=reasons)
        everything.append(hit)
    relevant = {hit.id for hit in everything if hit.relevant}
    distinct: dict[str, Hit] = {}
    for hit in sorted(everything, key=lambda hit: -hit.score):
        distinct.setdefault(hit.id, hit)
    return [replace(hit, relevant=hit.id in relevant) for hit in distinct.values()]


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
