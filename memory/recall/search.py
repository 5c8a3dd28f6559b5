"""Recall: gather candidates, weigh their signals, and read the best from the store."""

import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from difflib import SequenceMatcher
from itertools import islice

import numpy as np

from hitherto.memory.embedding.encoders import Vectors
from hitherto.memory.index.semantic import Semantic
from hitherto.memory.language.terms import identifiers, query_terms
from hitherto.memory.recall import filed, hits, signals, standing, variety
from hitherto.memory.recall.candidates import Bounds, gather
from hitherto.memory.recall.hits import Hit as Hit
from hitherto.memory.recall.query import Query
from hitherto.memory.recall.signals import Candidates
from hitherto.memory.storage.database import Database
from hitherto.memory.times import stamp

_SPARE = 5
_LEAST_REASON = 0.005


def recall(db: Database, semantic: Semantic, query: str, bounds: Bounds, limit: int) -> tuple[Query | None, list[Hit]]:
    """The query as it was understood, and the best hits, best first."""
    for moment in (bounds.now, bounds.as_of):
        stamp(moment)  # refuses what is no time
    found = gather(db, semantic, query, bounds, limit)
    if found is None or _asks_only_for_absent_ids(found):
        return None, []
    with db.read():
        vectors: dict[str, Vectors] = {}
        fitting = (hit for hit in _ranked(db, found, bounds.moment, vectors) if not _is_lookalike(hit, found))
        ranked = filed.marked(db, fitting, bounds.moment, limit=limit)
        # A few more than are wanted, since some will lose their places.
        best = list(islice(variety.varied(ranked, vectors, found.query, semantic.embedder.unrelated), limit + _SPARE))
        best = [_as_echo(db, hit, found.query) for hit in best]
        best = standing.with_successors(db, best, bounds.moment)
        return found.query, standing.with_corrections(db, best, bounds.moment, bounds.without)[:limit]


def _ranked(db: Database, found: Candidates, moment: datetime, vectors: dict[str, Vectors]) -> Iterator[Hit]:
    """Each hit is read only when it is wanted, and its vector is then in `vectors`."""
    measured, passages = signals.measure(found), found.passages
    parts = {name: weight * measured[name] for name, weight in signals.WEIGHTS.items()} | signals.fixed(found)
    table = np.column_stack(list(parts.values()))
    scores, strength = table.sum(axis=1), signals.strength(found)
    relevant = strength >= np.where(passages["fact"], signals.RELEVANT_FACT, signals.RELEVANT)
    during = measured["during"] >= next((span.confidence / 3 for span in found.query.spans), np.inf)
    for row in np.lexsort((-passages["at"], -scores)):
        if hit := hits.load(db, int(passages["seq"][row]), moment):
            shares = sorted(zip(table[row].tolist(), parts, strict=True), reverse=True)
            vectors[hit.id] = found.vectors[row]
            yield replace(
                hit,
                score=float(scores[row]),
                reasons=tuple(f"{name} {share:+.2f}" for share, name in shares if abs(share) >= _LEAST_REASON),
                relevant=bool(relevant[row]),
                closeness=float(found.closeness[row]),
                strength=float(strength[row]),
                weak=bool(strength[row] < signals.FIRM),
                during=bool(during[row]),
                question=bool(passages["question"][row]),
                idle=bool(parts["idle"][row]),
            )


def _as_echo(db: Database, hit: Hit, query: Query) -> Hit:
    if hit.role != "assistant" or not standing.is_echo(db, hit.id, hit.excerpt):
        return hit
    return replace(hit if query.asks_assistant else hits.lowered(hit, "echo", standing.ECHO), echo=True)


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
