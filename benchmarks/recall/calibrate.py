"""Fits the two tables of memory/recall/chance.py. Run it after `fit`, since it builds on the ranking's weights.

python -m benchmarks.recall.calibrate --cache FOLDER SET.json...
"""

import argparse
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from benchmarks.recall import invented, sets
from benchmarks.recall.fit import Case, cases_of
from hitherto.memory.recall import chance, retrieval, signals

GENERAL = Path(__file__).with_name("impersonal.txt").read_text("utf-8").splitlines()


def trials(files: Iterable[Path], cache: Path) -> dict[str, list[sets.Trial]]:
    """The public sets, and model-written lives of several sizes."""
    lives = {"year": invented.year(), "bare-year": invented.year(0), "one-at-a-time": invented.one_at_a_time()}
    found = {name: [sets.invented(name, history, cache)] for name, history in lives.items()}
    found["facts"] = [sets.facts(cache)]
    return found | {path.stem: sets.conversations(path, cache) for path in files}


def general(trial: sets.Trial) -> sets.Trial:
    asked = trial.questions[0]
    return replace(trial, questions=[replace(asked, text=text, evidence=frozenset("-")) for text in GENERAL])


def table(groups: Mapping[str, list[tuple[dict, np.ndarray]]]) -> dict[str, float]:
    """A logistic regression. A group with four times the questions has twice the say."""
    rows, labels, say = [], [], []
    for cases in groups.values():
        for features, right in cases:
            rows.append(np.column_stack([np.broadcast_to(value, len(right)) for value in features.values()]))
            labels.append(right)
            say.append(np.full(len(right), 10 / len(cases) ** 0.5))
    rows, labels, say = np.concatenate(rows), np.concatenate(labels), np.concatenate(say)
    model = LogisticRegression(fit_intercept=False, C=3, max_iter=1000).fit(rows, labels, sample_weight=say)
    print(f"# area under the ROC curve, as fitted: {roc_auc_score(labels, model.decision_function(rows)):.3f}")
    return dict(zip(features, model.coef_[0].round(2).tolist(), strict=True))


def of_hits(case: Case) -> tuple[dict, np.ndarray]:
    scores = sum(signals.WEIGHTS[name] * signal for name, signal in signals.measure(case.found).items())
    return chance.of_hits(case.found, scores), case.credit > 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="where the embedded stores are kept between runs")
    options = parser.parse_args()
    personal, queries = {}, {}
    for name, some in trials(options.files, options.cache).items():
        personal[name] = cases_of(some, sets.WORDED if name == "facts" else None, limit=retrieval.SEARCHED)
        others = cases_of([general(some[0])], limit=retrieval.SEARCHED)
        queries[name] = [(chance.of_query(case.found), np.array([True])) for case in personal[name]]
        queries[f"{name}, general"] = [(chance.of_query(case.found), np.array([False])) for case in others]
    print("PERSONAL =", table(queries))
    print("MATTERS =", table({name: list(map(of_hits, cases)) for name, cases in personal.items()}))


if __name__ == "__main__":
    main()
