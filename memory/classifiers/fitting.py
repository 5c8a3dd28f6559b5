"""Fitting the classifiers to their examples. As a script, it writes the table for the default embedding model."""

import json
import tomllib
from pathlib import Path
from typing import Literal, get_args

from hitherto.memory.embedding.embedder import DEFAULT, Embedder, embedder

Name = Literal["turn", "content", "change", "ties"]
Table = dict[str, dict[str, list[float]]]  # by classifier and class: a weight for each dimension, and then a constant
HERE = Path(__file__).parent
SHIPPED = HERE / "weights.json"
_FREEDOM = 20  # scikit-learn's C, chosen by the cross-validation that the script prints


def examples(name: Name) -> dict[str, list[str]]:
    classes = tomllib.loads((HERE / f"{name}.toml").read_text("utf-8"))
    return {label: lines.splitlines() for label, lines in classes.items()}


def fit(model: Embedder, *, report: bool = False) -> Table:
    """A multinomial logistic regression for each classifier."""
    import numpy as np
    from sklearn.linear_model import LogisticRegression
    from sklearn.model_selection import StratifiedKFold, cross_val_score

    table: Table = {}
    for name in get_args(Name):
        labels, texts = zip(*((label, text) for label, some in examples(name).items() for text in some), strict=True)
        vectors = model.load().encode(texts, "query" if name == "turn" else "passage")
        fitted = LogisticRegression(
            C=_FREEDOM, max_iter=1000, class_weight="balanced" if name == "content" else None
        ).fit(vectors, labels)
        rows = np.column_stack([fitted.coef_, fitted.intercept_]).astype(float).round(2)
        if len(rows) == 1:  # with two classes, scikit-learn gives only the second
            rows = np.vstack([np.zeros_like(rows), rows])
        table[name] = dict(zip(fitted.classes_.tolist(), rows.tolist(), strict=True))
        if report:
            scores = cross_val_score(fitted, vectors, labels, cv=StratifiedKFold(10, shuffle=True, random_state=0))
            print(f"{name}: {len(texts)} examples, {scores.mean():.0%} right when held out")
    return table


if __name__ == "__main__":
    SHIPPED.write_text(json.dumps(fit(embedder(DEFAULT), report=True), separators=(",", ":")) + "\n", "utf-8")
