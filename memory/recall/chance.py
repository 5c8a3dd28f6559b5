"""The one number: the chance that a hit matters. `python -m benchmarks.recall.calibrate` fits these two tables.

It is the chance that the query is about the user's own life at all, times the chance that this hit matters if it is.
"""

from collections.abc import Mapping

import numpy as np

from hitherto.memory.index.catalog import Scores
from hitherto.memory.recall import signals
from hitherto.memory.recall.signals import Candidates

PERSONAL = {"constant": -4.89, "sounds": 0.9, "meaning": 8.15, "keywords": 2.64, "names": 4.99, "time": 0.75}
MATTERS = {
    "constant": -0.14,
    "share": 0.77,
    "rank": -0.25,
    "match": 1.67,
    "best match": 0.05,
    "many": -0.03,
    "rank among many": 0.29,
    "in the period": 0.42,
}
LEAST_PERSONAL = 0.03  # however general a turn sounds, its best hits keep a chance
RELEVANT, LIKELY = 0.03, 0.1  # the chances behind `Hit.relevant` and `Hit.weak`


def personal(found: Candidates) -> float:
    names_a_subject = bool(found.query.subjects) * (1 - found.turn["general"]) ** 2
    least = LEAST_PERSONAL * (1 - found.turn["courtesy"])
    return max(float(_logistic(PERSONAL, of_query(found))), names_a_subject, least)


def matters(found: Candidates, scores: Scores) -> Scores:
    chance: Scores = _logistic(MATTERS, of_hits(found, scores)) * (1 - signals.filler(found)) * ~signals.idle(found)
    return np.where(found.exact > 0, 1.0, chance)


def of_query(found: Candidates) -> dict[str, float]:
    """The features for whether a query is personal: how it sounds, and how well the user's statements match it."""
    query, passages = found.query, found.passages
    own = (passages["user"] | passages["fact"]) & ~passages["question"]
    return {
        "constant": 1,
        "sounds": _logit(1 - found.turn["general"] - found.turn["courtesy"]),
        "meaning": float((found.closeness * own).max()),
        "keywords": float((found.coverage.clip(max=1) * ~passages["question"]).max()),
        "names": float(bool(query.speakers or found.exact.any())),
        "time": float(bool(query.spans)),
    }


def of_hits(found: Candidates, scores: Scores) -> dict[str, Scores | float]:
    """The features for whether each hit matters: its rank and score, and whether the query wants one hit or many."""
    scores = np.where(signals.idle(found), scores.min(), scores)
    share = scores - scores.max() - np.log(np.exp(scores - scores.max()).sum())
    rank = np.log1p(np.argsort(np.argsort(-scores)))
    many = 1.0 if found.query.open_ended else found.turn["many"]
    match = signals.match(found).clip(max=1.2)
    return {
        "constant": 1,
        "share": share,
        "rank": rank,
        "match": match,
        "best match": float(match.max()),
        "many": many,
        "rank among many": many * rank,
        "in the period": found.query.open_ended
        * np.minimum(signals.during(found.query, found.passages, found.happens), 1),
    }


def _logistic(weights: Mapping[str, float], features: Mapping[str, Scores | float]) -> Scores:
    odds: Scores = np.exp(
        np.clip(sum(weight * np.asarray(features[name]) for name, weight in weights.items()), -30, 30)
    )
    return odds / (1 + odds)


def _logit(chance: float) -> float:
    chance = min(max(chance, 0.002), 0.998)
    return float(np.log(chance / (1 - chance)))
