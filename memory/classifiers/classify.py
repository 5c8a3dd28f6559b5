"""The chance that a text belongs to each class of a classifier. The classes are the sections of its TOML file."""

import json
import os
from contextlib import suppress
from functools import cache

import numpy as np

from hitherto.memory.classifiers import fitting
from hitherto.memory.embedding.embedder import DEFAULT, Embedder, Vectors, export_folder


def classify(model: Embedder, name: fitting.Name, vectors: Vectors) -> dict[str, Vectors]:
    """For each class, the probability of each row. A row of zeros has no vector yet, and gets 0 for every class."""
    labels, weights = _weights(model, name)
    logits = np.einsum("td,cd->ct", vectors, weights[:, :-1]) + weights[:, -1:]  # `@` would wake BLAS's threads
    odds = np.exp(logits - logits.max(axis=0))
    return dict(zip(labels, odds / odds.sum(axis=0) * vectors.any(axis=1), strict=True))


@cache
def _weights(model: Embedder, name: fitting.Name) -> tuple[list[str], Vectors]:
    classes = _table(model)[name]
    return list(classes), np.array(list(classes.values()), np.float32)


@cache
def _table(model: Embedder) -> fitting.Table:
    """Another embedding model gets a table of its own, fitted once from the same examples and kept beside it."""
    if model.name == DEFAULT:
        return dict(json.loads(fitting.SHIPPED.read_bytes()))
    path = export_folder(model.name) / f"classifiers-{fitting.SHIPPED.stat().st_size}.json"
    if path.exists():
        return dict(json.loads(path.read_bytes()))
    table = fitting.fit(model)
    with suppress(OSError):  # a cache that cannot be written only costs the next start a few seconds
        (partial := path.with_suffix(f".{os.getpid()}")).write_text(json.dumps(table), "utf-8")
        partial.replace(path)
    return table
