"""Keeping the leading places for hits that each say something new."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np

from hitherto.memory.embedding.encoders import Vectors
from hitherto.memory.language.spelling import plain
from hitherto.memory.recall.hits import Hit, lowered
from hitherto.memory.recall.query import Query
from hitherto.memory.text import gist

REPEAT = 50.0  # what a near-duplicate loses, which puts it after all that is new
SAME, SIMILAR = 0.9, 0.7  # closeness of two hits
CROWD = 2  # better hits that a hit is similar to, which make it a near-duplicate too
_PARTICULAR = re.compile(
    r"\d+|(?<=[a-z,] )[A-Z]\w+|\b(?:not|no|never|\w+n['’]t)\b|[不没一二两三四五六七八九十百千万]"
    r"|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|\w+teen|\w+ty(?<!party))\b"
)


def varied(ranked: Iterable[Hit], vectors: Mapping[str, Vectors], query: Query, floor: float) -> Iterator[Hit]:
    """The hits in order, with near-duplicates marked and moved to the end. `floor` is the cosine of unrelated texts.

    A number, a name or a denial sets a statement apart, and so does its day when the query counts or names a time.
    """
    kept: dict[object, list[tuple[Hit, str, Vectors]]] = {}
    repeats = []
    for hit in ranked:
        vector = vectors[hit.id]
        day = hit.day if hit.on or query.wants_all or query.spans or query.asks_when else None
        particulars = frozenset(map(plain, _PARTICULAR.findall(hit.excerpt)))
        peers = kept.setdefault(
            (hit.kind, hit.key, hit.speaker, hit.role, hit.outdated, hit.file, day, particulars), []
        )
        words = gist(hit.excerpt)
        alike = [
            1.0 if words == said else (float(np.dot(vector, other)) - floor) / (1 - floor) for _, said, other in peers
        ]
        crowded = not query.wants_all and hit.kind != "fact" and sum(each >= SIMILAR for each in alike) >= CROWD
        if crowded or max(alike, default=0) >= (1 if query.wants_all or hit.kind == "fact" else SAME):
            repeats.append(replace(lowered(hit, "repeat", REPEAT), repeats=peers[alike.index(max(alike))][0].id))
        else:
            peers.append((hit, words, vector))
            yield hit
    yield from repeats
