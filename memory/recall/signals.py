"""Ranking: named signals and one table of weights, which `python -m benchmarks.recall.fit` makes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from hitherto.memory.embedding.encoders import Vectors
from hitherto.memory.index.catalog import Mask, Rows, Scores, Table
from hitherto.memory.language.terms import terms
from hitherto.memory.recall.query import DAY, Query

WEIGHTS = {
    "meaning": 0.95,
    "keywords": 1.71,
    "answer": 0.99,
    "nearby": 1.13,
    "sitting": 1.75,
    "theme": 1.09,
    "speaker": 3.06,
    "period": 3.08,
    "during": 2.0,
    "when": 2.25,
    "user": 3.41,
    "personal": 0.56,
    "opening": 0.83,
    "language": 1.96,
    "tells": 0.95,
    "fact": 12.87,
    "filler": 2.68,
    "revises": 1.0,
}
_LEADERS = 10
_CLEARLY = 0.2  # closeness


@dataclass(frozen=True)
class Candidates:
    """Passages, and what was measured of each."""

    query: Query
    turn: dict[str, float]  # the chance of each kind of turn, by the classes of classifiers/turn.toml
    absent: list[str]  # the query's ids that nothing has
    passages: Table
    vectors: Vectors  # zero for a passage that is not embedded yet
    closeness: Scores  # in meaning, from 0 to 1
    coverage: Scores  # BM25, as a share of the whole query's
    named: Scores  # said by, or a fact about, someone whom the query names
    happens: Scores  # how well a date in it fits a period that the query names
    exact: Rows  # how many of the query's ids and keys it has
    filler: Scores  # this and the next three are chances, from the classifiers
    sensitive: Scores
    change: Scores
    correction: Scores

    @property
    def keywords(self) -> Scores:
        relative: Scores = self.coverage / (self.coverage.max() or 1)
        return relative

    def best_of_each(self) -> "Candidates":
        """One passage for each item, in the order of the items."""
        order = np.lexsort((-(self.closeness + self.keywords), -self.exact))
        kept = order[np.unique(self.passages["item"][order], return_index=True)[1]]
        columns: dict[str, Any] = {
            name: value[kept] for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(self, **columns)

    def of_neighbour(self, side: str, values: Scores) -> Scores:
        """For each candidate, the value of the message "before" or "after" it, or 0 if that is no candidate."""
        items, wanted = self.passages["item"], self.passages[side]
        rows = np.minimum(items.searchsorted(wanted), len(items) - 1)
        theirs: Scores = values[rows] * (items[rows] == wanted)
        return theirs


def measure(found: Candidates, weights: Mapping[str, float] = WEIGHTS) -> dict[str, Scores]:
    """Every signal, for every candidate."""
    query, passages = found.query, found.passages
    fact, said = passages["fact"], ~passages["fact"]
    meaning = (found.closeness - found.closeness.mean()) / (found.closeness.std() + 0.02)
    fit = np.maximum(found.keywords + meaning / 6, 0)
    signals = {
        "meaning": np.maximum(meaning, -1.5),  # among many alike, a small difference would count for too much
        "keywords": found.keywords * said,
        "answer": found.of_neighbour("before", fit * passages["asks"]),  # it rarely repeats the question's words
        "nearby": _best_within_two(found, fit),
        "sitting": _best_in_sitting(passages, fit) * said,
        "speaker": found.named,
        "period": np.maximum(_period(query, passages), found.happens),
        "during": during(query, passages, found.happens),
        "when": passages["dated"] * float(query.asks_when),
        "user": _user(query, passages),
        "personal": passages["personal"] * said,
        "opening": said / (1 + passages["turn"]),  # news is told first
        "language": _language(found),
        "tells": -1.0 * passages["question"],
        "filler": -filler(found),
        # A fact has no surroundings and few words, so a chance keyword counts for little, and all of them for much.
        "fact": (found.closeness + 0.75 * np.minimum(found.coverage, 1) ** 2) * fact,
    }
    so_far = np.sum([weights[name] * signal for name, signal in signals.items()], axis=0)
    return signals | {"theme": _theme(found.vectors, so_far) * said, "revises": _revises(found, so_far)}


def promise(query: Query, passages: Table, keywords: Scores, named: Scores, happens: Scores) -> Scores:
    """A first guess at the score, to choose whose vectors are worth reading."""
    guess: Scores = 2 * keywords + named + (_user(query, passages) + passages["fact"]) / 2
    guess += np.maximum(_period(query, passages), happens) + 0.01 / (1 + passages["turn"])
    return np.where(passages["question"] | passages["call"], 0.8 * guess, guess)


def during(query: Query, passages: Table, happens: Scores) -> Scores:
    """How well each passage fits the query's period: said within it, or mentioning a day in it."""
    for span in query.spans:
        if not span.ahead:
            happens = np.maximum(
                happens, span.confidence * (passages["at"] >= span.start) * (passages["at"] < span.end)
            )
    return happens


def filler(found: Candidates) -> Scores:
    """The chance that a message only acknowledges. A bare yes from the user is an answer, if a question came first."""
    passages = found.passages
    answers = found.of_neighbour("before", passages["asks"] * 1.0) * passages["user"]
    chance: Scores = found.filler * ~passages["fact"] * (1 - answers) * np.clip((30 - passages["terms"]) / 18, 0, 1)
    return chance


def tiers(found: Candidates) -> Rows:
    """The rules that no score overrides: an id or a key that is asked for comes first, and what is idle comes last."""
    return found.exact - idle(found)


def idle(found: Candidates) -> Mask:
    """Tool calls, and the user's questions that add nothing to the query. Their answers count instead."""
    passages, length = found.passages, len(terms(found.query.text))
    same = (found.closeness >= 0.8) | ((found.coverage >= 0.95) & (passages["terms"] <= length + 2))
    marked: Mask = passages["call"] | (passages["question"] & passages["user"] & same & (found.exact == 0))
    return marked


def match(found: Candidates, *, by_time: bool = True) -> Scores:
    """How much each candidate, or the question that it answers, has in common with the query, on a fixed scale."""
    time = np.maximum(_period(found.query, found.passages), found.happens)
    evidence = found.closeness + found.coverage / 2 + time * (0.25 if by_time else 0.0) + (found.exact > 0)
    if found.query.about_self:
        evidence += found.passages["fact"] / 2
    return np.maximum(evidence, found.of_neighbour("before", evidence * found.passages["asks"]))


def _best_within_two(found: Candidates, match: Scores) -> Scores:
    best = np.zeros(len(match))
    for side in ("before", "after"):
        adjacent = found.of_neighbour(side, match)
        best = np.maximum.reduce([best, adjacent, found.of_neighbour(side, adjacent)])
    return best


def _best_in_sitting(passages: Table, match: Scores) -> Scores:
    sittings = np.unique(passages["sitting"], return_inverse=True)[1]
    best = np.zeros(len(passages))
    np.maximum.at(best, sittings, match)
    return best[sittings]


def _language(found: Candidates) -> Scores:
    """1 for the query's own language, and for a passage in the other that is clearly closer in meaning than those."""
    same = found.passages["chinese"] == found.query.chinese
    return np.where(same | (found.closeness > found.closeness[same].max(initial=0) + _CLEARLY), 1.0, 0.0)


def _user(query: Query, passages: Table) -> Scores:
    """The user's own words count for more, unless the query asks what the assistant said."""
    own = passages["user"] | passages["fact"]
    return np.where(own, 0.75, 1.0) if query.asks_assistant else np.where(own, 1.0, 0.0)


def _period(query: Query, passages: Table) -> Scores:
    """1 within a period that the query names. It fades outside, more slowly afterwards: people tell of things later."""
    first = passages["at"]
    last = np.where(np.isfinite(passages["until"]), passages["until"], first)  # a replaced fact spans its validity
    nearness = np.zeros(len(passages))
    for span in query.spans:
        early, late = np.maximum(span.start - last, 0), np.maximum(first - span.end, 0)
        near = early + late == 0 if span.exact else np.exp(-early / (2 * DAY) - late / (6 * DAY))
        nearness = np.maximum(nearness, span.confidence * near * (not span.ahead))
    return nearness


def _theme(vectors: Vectors, scores: Scores) -> Scores:
    """How close each candidate is in meaning to the others that lead so far."""
    leaders = np.argsort(-scores)[:_LEADERS]
    shares = np.exp(scores[leaders] - scores[leaders[0]])
    centred = vectors - vectors.mean(axis=0) / 2  # less of what they all have in common
    centred /= np.linalg.norm(centred, axis=1, keepdims=True) + 1e-9
    # einsum, as a matrix product would wake BLAS's threads for less work than that takes.
    alike = np.einsum("cd,ld->cl", centred, centred[leaders])
    alike[leaders, np.arange(len(leaders))] = 0
    theme: Scores = alike @ (shares / shares.sum())
    return theme


def _revises(found: Candidates, scores: Scores) -> Scores:
    """A boost that lifts a later correction above the top hit that it corrects, scaled by the chance that it does."""
    passages = found.passages
    told = passages["user"] & ~passages["question"]
    leaders = np.argsort(-scores)[:2]
    leaders = leaders[told[leaders]]
    if not len(leaders) or found.query.spans:  # a query that names a time wants what held then
        return np.zeros(len(scores))
    earlier, later = passages[leaders], passages[:, None]
    apart = later["item"] - earlier["item"]
    after = (later["at"] > earlier["at"]) | ((later["at"] == earlier["at"]) & (apart > 0))
    follows = (apart > 0) & (apart <= 2) & (later["session"] == earlier["session"])
    alike = np.clip(np.einsum("cd,ld->cl", found.vectors, found.vectors[leaders]) * 4 - 0.8, 0, 1)
    chance = np.maximum(alike * (found.change + found.correction)[:, None], follows * found.correction[:, None])
    chance = np.clip(3 * chance - 0.8, 0, 1) * (after & told[:, None] & (later["speaker"] == earlier["speaker"]))
    chance *= np.clip((30 - later["terms"]) / 12, 0, 1)  # a long message has a change of something in it anyway
    chance *= chance == chance.max(axis=0)
    leading = np.exp((scores[leaders] - scores.max()) / 2)
    revises: Scores = (chance * leading * np.maximum(scores[leaders] + 2 - scores[:, None], 0)).max(axis=1)
    return revises
