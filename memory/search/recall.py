"""Recall: the union of keyword and vector candidates, ranked."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from hitherto.memory import digests, facts, log
from hitherto.memory.database import ANY, Database, listed
from hitherto.memory.ids import kind_of
from hitherto.memory.messages import Origin
from hitherto.memory.search import vectors
from hitherto.memory.search.semantic import Semantic
from hitherto.memory.search.terms import query_terms

CANDIDATES = 200


@dataclass(frozen=True)
class Hit:
    id: str
    kind: Literal["fact", "message", "digest"]
    text: str
    excerpt: str
    at: datetime
    score: float
    session: str | None
    speaker: str | None
    outdated: bool
    reasons: tuple[str, ...]
    origin: Origin
    key: str | None = None
    relevant: bool = True  # whether it has enough in common with the query to be offered unasked


def recall(
    db: Database,
    semantic: Semantic,
    query: str,
    *,
    limit: int,
    as_of: datetime | None,
    now: datetime,
    session: str | None,
) -> list[Hit]:
    match = " OR ".join(f'"{term}"' for term in query_terms(query)[:32]) or '""'
    sql = "SELECT rowid, -rank FROM keywords WHERE keywords MATCH ? ORDER BY rank LIMIT ?"
    words = {row[0]: row[1] for row in db.rows(sql, match, CANDIDATES)}
    vector = semantic.embedder.query(query)
    near = semantic.search(vector, CANDIDATES) | vectors.similarities(db, vector, list(words))
    top = max(words.values(), default=1)
    moment = (as_of or datetime.now()).astimezone()
    hits: dict[str, Hit] = {}
    with db.read():
        for seq, item, start, stop in db.rows(f"SELECT * FROM passages WHERE seq IN {ANY}", listed({*words, *near})):
            score = near.get(seq, 0) + 0.5 * math.sqrt(words.get(seq, 0) / top)
            if item in hits and hits[item].score >= score:
                continue
            why, close = ("keywords",) * (seq in words) + ("meaning",), score > 0.35
            if kind_of(item) == "fact":
                f = facts.get(db, item)
                if f.valid_from <= moment and not (f.valid_to and f.valid_to <= moment):
                    score += 10 * (f.key == query.strip()) + 0.1
                    hits[item] = Hit(
                        item,
                        "fact",
                        f.text,
                        f.text,
                        f.valid_from,
                        score,
                        None,
                        None,
                        False,
                        why,
                        f.origin,
                        f.key,
                        close,
                    )
            elif m := log.find(db, item):
                score += 0.1 * (m.origin == "user")
                hits[item] = Hit(
                    item,
                    "message",
                    m.text,
                    m.text[start:stop],
                    m.at,
                    score,
                    m.session,
                    m.speaker,
                    False,
                    why,
                    m.origin,
                    None,
                    close,
                )
            elif d := digests.find(db, item):
                hits[item] = Hit(
                    item,
                    "digest",
                    d.text,
                    d.text[start:stop],
                    d.at,
                    score,
                    d.session,
                    None,
                    False,
                    why,
                    "assistant",
                    None,
                    close,
                )
    kept = [h for h in hits.values() if (not as_of or h.at <= moment) and (not session or h.session in (None, session))]
    return sorted(kept, key=lambda hit: -hit.score)[:limit]
