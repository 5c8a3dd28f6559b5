"""Fits the table of weights, and measures what each signal adds and how the table does on a set that it never saw.

python -m benchmarks.recall.fit --cache FOLDER SET.json...
"""

import argparse
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from benchmarks.recall import invented, sets
from hitherto import Memory
from hitherto.memory.index import passages
from hitherto.memory.recall import signals
from hitherto.memory.recall.candidates import Bounds, gather

LIMIT = 10
SHRINKAGE = 1e-4
# The sets seldom tell of the same thing on days running, where the named day must win.
LEAST = {"during": 2.0}
REVISES = 1.0  # the weight at which a sure correction passes what it corrects. The fit alone stops half way
SAVED, ASIDES = ("facts", "facts among chat", "changes"), "facts in passing"
ASIDES_SAY = 0.5  # they are placed at random, so with a full say they would teach that context counts for little
Weights = Mapping[str, float]
Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class Case:
    found: signals.Candidates
    credit: Numbers  # each candidate's share of the question's evidence


class Sample:
    """The signals of every candidate for every question of one set, end to end."""

    def __init__(self, cases: list[Case], weights: Weights, top: int, say: float) -> None:
        measured = [signals.measure(case.found, weights) for case in cases]
        self.signals = np.column_stack([np.concatenate([each[name] for each in measured]) for name in signals.WEIGHTS])
        self.credit = np.concatenate([case.credit for case in cases])
        self.exact = np.concatenate([1000 * signals.tiers(case.found) for case in cases])
        self.sizes = np.array([len(case.credit) for case in cases])
        self.starts = np.cumsum(self.sizes) - self.sizes
        self.top = top
        self.say = say / (60 * np.sqrt(len(cases)))  # a set with four times the questions has twice the say

    def loss(self, weights: Numbers) -> tuple[float, Numbers]:
        """The cross-entropy of a softmax over each question's candidates, and its gradient."""
        scores = self.signals @ weights
        scores -= self._by_question(np.maximum, scores)
        log_chances = scores - np.log(self._by_question(np.add, np.exp(scores)))
        slope = np.exp(log_chances) * self._by_question(np.add, self.credit) - self.credit
        return -self.say * float(self.credit @ log_chances), self.say * slope @ self.signals

    def recall(self, weights: Weights) -> float:
        scores = self.signals @ np.array(list(weights.values())) + self.exact
        questions = zip(np.split(scores, self.starts[1:]), np.split(self.credit, self.starts[1:]), strict=True)
        return float(np.mean([credit[np.argsort(-score)[: self.top]].sum() for score, credit in questions]))

    def _by_question(self, combine: np.ufunc, values: Numbers) -> Numbers:
        return np.repeat(combine.reduceat(values, self.starts), self.sizes)


def cases_of(trials: Iterable[sets.Trial], kinds: set[str] | None = None, limit: int = LIMIT) -> list[Case]:
    cases = []
    for trial in trials:
        with Memory(trial.home, one_shot=True) as memory:
            passages.refresh(memory.db)  # an earlier release may have made the store
            item = {row[0]: row[1] for row in memory.db.rows("SELECT seq, item FROM passages")}
            for question in trial.questions:
                if (kinds is None or question.kind in kinds) and " >> " not in question.text:
                    found = gather(memory.db, memory.semantic, question.text, Bounds(question.now), limit)
                    assert found
                    right = [item[seq] in question.evidence for seq in found.passages["seq"].tolist()]
                    cases.append(Case(found, np.array(right) / len(question.evidence)))
    return cases


def samples(groups: Mapping[str, list[Case]], weights: Weights) -> dict[str, Sample]:
    return {
        name: Sample(cases, weights, top=1 if name in SAVED else LIMIT, say=ASIDES_SAY if name == ASIDES else 1)
        for name, cases in groups.items()
    }


def fit(groups: Mapping[str, list[Case]], without: str | None = None) -> dict[str, float]:
    """Weights from these sets alone. It takes a few rounds, since two signals depend on the other weights."""
    weights = dict.fromkeys(signals.WEIGHTS, 0.0)
    bounds = [(0, 0) if name == without else (LEAST.get(name, 0), None) for name in weights]
    for _ in range(3):
        data = list(samples(groups, weights).values())
        best = minimize(_loss, list(weights.values()), args=(data,), jac=True, bounds=bounds, tol=1e-7)
        weights = dict(zip(weights, best.x.round(2).tolist(), strict=True))
    return weights if without == "revises" else weights | {"revises": REVISES}


def _loss(weights: Numbers, data: list[Sample]) -> tuple[float, Numbers]:
    losses, slopes = zip(*(sample.loss(weights) for sample in data), strict=True)
    return sum(losses) + SHRINKAGE * float(weights @ weights), sum(slopes) + 2 * SHRINKAGE * weights


def recalls(groups: Mapping[str, list[Case]], weights: Weights) -> Numbers:
    return np.array([sample.recall(weights) for sample in samples(groups, weights).values()])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, help="the first history of the first also hosts the facts")
    parser.add_argument("--cache", type=Path, required=True, help="where the embedded stores are kept between runs")
    parser.add_argument("--quick", action="store_true", help="print only the weights and their scores")
    parser.add_argument("--nameless", nargs="*", type=Path, default=[], help="sets to score without names as well")
    options = parser.parse_args()
    groups = {path.stem: cases_of(sets.conversations(path, options.cache)) for path in options.files}
    host = sets.histories(options.files[0])[0]
    mixed = sets.facts(options.cache, among=host)
    groups["facts"] = cases_of([sets.facts(options.cache)], sets.WORDED)
    groups["facts among chat"] = cases_of([mixed], sets.WORDED)
    groups[ASIDES] = cases_of([sets.asides(options.cache, host)])
    groups["changes"] = cases_of([sets.invented("changes", invented.changes(host), options.cache)])
    groups["year"] = cases_of([sets.invented("year", invented.year(), options.cache)], {"single", "spelling"})
    groups["chat among facts"] = cases_of([mixed], {"conversation"})

    weights = fit(groups)
    fitted = recalls(groups, weights)
    sizes = [len(groups[path.stem]) for path in options.files]
    print(f"WEIGHTS = {weights}\n\n| | all conversations | {' | '.join(groups)} |")
    _row("fitted", fitted, sizes, ".3f")
    if options.quick:
        return
    _row("held out", np.array([_held_out(groups, name, options.files[0].stem) for name in groups]), sizes, ".3f")
    for path in options.nameless:
        unnamed = {path.stem: cases_of(sets.conversations(path, options.cache, nameless=True))}
        score = _held_out(groups | unnamed, path.stem, options.files[0].stem)
        print(f"{path.stem}, held out, without names: {score:.3f}", flush=True)
    for name in weights:
        _row(f"`{name}` adds", fitted - recalls(groups, fit(groups, without=name)), sizes, "+.3f")


def _held_out(groups: Mapping[str, list[Case]], name: str, host: str) -> float:
    """A set's score under weights that were fitted without it. The facts are held out by halves."""
    if not name.startswith("facts"):
        unseen = {host, "chat among facts"} if name in (host, "chat among facts") else {name}
        weights = fit({other: cases for other, cases in groups.items() if other not in unseen})
        return float(recalls({name: groups[name]}, weights)[0])
    scores = []
    for half in (0, 1):
        weights = fit(
            {other: cases[half::2] if other.startswith("facts") else cases for other, cases in groups.items()}
        )
        scores.append(recalls({name: groups[name][1 - half :: 2]}, weights)[0])
    return float(np.mean(scores))


def _row(label: str, values: Numbers, sizes: list[int], style: str) -> None:
    """The values, after the mean over the questions of the first sets, which have these sizes."""
    pooled = np.average(values[: len(sizes)], weights=sizes)
    print(f"| {label} | {' | '.join(format(value, style) for value in (pooled, *values))} |", flush=True)


if __name__ == "__main__":
    main()
