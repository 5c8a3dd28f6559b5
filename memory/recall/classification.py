"""What the classifiers make of stored things: which facts matter most, and what is sensitive or only filler."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from hitherto.memory.classifiers.classify import classify
from hitherto.memory.embedding.embedder import Embedder, Vectors
from hitherto.memory.index import vectors
from hitherto.memory.language import chunks
from hitherto.memory.messages import Message
from hitherto.memory.records.facts import Fact
from hitherto.memory.storage.database import ANY, Database, listed

# A fact's importance. A vital one has its chance added, so that the surest come first.
VITAL, IDENTITY, ORDINARY, DELICATE = 2, 1, 0, -1
DOUBT = 0.3  # the chance of being sensitive from which a text stays out of what every request carries
_MARK = 0.6  # and from which a fact is marked so
_OVERRULE = 0.8  # or a learned one, which its learner did not call sensitive
_BATCH = 500
_UNJUDGED = """SELECT f.id, f.key, f.text, v.vector, f.kind, f.origin FROM facts f
LEFT JOIN vectors v ON v.passage = (SELECT min(seq) FROM passages WHERE item = f.id)
WHERE f.importance IS NULL
AND (v.vector IS NOT NULL OR (? AND (? OR f.origin != 'import' OR f.kind = 'core'))) LIMIT ?"""
_SAME_MATTER = 0.45  # closeness
_SAID_SINCE = """SELECT vector FROM passages p JOIN vectors v ON v.passage = p.seq
WHERE p.item IN (SELECT id FROM messages WHERE seq > ? AND origin = 'user' ORDER BY seq DESC LIMIT 300)"""
_MARKED = """SELECT 1 FROM provenance p JOIN facts f ON f.id = p.item
WHERE p.source = ? AND f.sensitive AND NOT f.pinned"""


def judge_facts(db: Database, model: Embedder, *, embed: bool, imports: bool = False) -> None:
    """Give each new fact its importance, and mark it sensitive unless somebody has said whether it is.

    A save never waits for this. With `embed`, the facts that could enter the profile do not wait for their vectors.
    """
    while rows := db.rows(_UNJUDGED, embed, imports, _BATCH):
        vectors.check_model(db, model)
        made = [
            np.frombuffer(vector, np.float32) if vector and len(text) > 30 else vector_of(model, _told(key, text))
            for _, key, text, vector, *_ in rows
        ]
        kinds = classify(model, "content", np.array(made))
        with db.write():
            for place, row in enumerate(rows):
                vital, identity, sensitive = (kinds[kind][place] for kind in ("vital", "identity", "sensitive"))
                rank: float = DELICATE if sensitive > DOUBT else IDENTITY if identity > 0.5 else ORDINARY
                rank = VITAL + float(vital) if vital > max(DOUBT, sensitive) else rank
                least = _OVERRULE if row["origin"] == "learned" else _MARK
                sql = "UPDATE facts SET importance = ?, sensitive = coalesce(sensitive, nullif(?, 0)) WHERE id = ?"
                db.run(sql, rank, bool(sensitive > least and row["kind"] != "instruction"), row["id"])


def content_of(db: Database, model: Embedder, message: Message) -> dict[str, float]:
    """The chance of each class of classifiers/content.toml, for whichever part of a message has it most."""
    sql = "SELECT vector FROM passages p JOIN vectors v ON v.passage = p.seq WHERE p.item = ? LIMIT 8"
    made = [np.frombuffer(vector, np.float32) for vector in db.column(sql, message.id)]
    kinds = classify(model, "content", np.array(made or [vector_of(model, message.text)]))
    found = {kind: float(chances.max()) for kind, chances in kinds.items()}
    found["filler"] *= chunks.width(message.text) < 120
    return found | {"sensitive": 1.0} if is_marked(db, message.id) else found


def was_changed(db: Database, model: Embedder, message: Message) -> bool:
    """Whether the user has since said something on the same matter that sounds like a change or a cancellation."""
    later = [np.frombuffer(vector, np.float32) for vector in db.column(_SAID_SINCE, message.seq)]
    if not later:
        return False
    kinds = classify(model, "change", made := np.array(later))
    close = model.closeness(made @ vector_of(model, message.text)) >= _SAME_MATTER
    return bool((close & (kinds["change"] + kinds["correction"] > 0.5)).any())


def is_marked(db: Database, message_id: str) -> bool:
    """Whether a sensitive fact came from a message."""
    return bool(db.value(_MARKED, message_id))


def seems_sensitive(db: Database, fact: Fact) -> bool:
    """Whether the classifier suspects a fact of being sensitive, and the user has not pinned or cleared it."""
    return not fact.pinned and db.value("SELECT importance FROM facts WHERE id = ?", fact.id) == DELICATE


def sound_sensitive(model: Embedder, texts: Sequence[str]) -> list[bool]:
    """Whether each text seems sensitive. It is for text that has no stored vector, such as a todo."""
    if not texts:
        return []
    chances = classify(model, "content", np.array([vector_of(model, text) for text in texts]))["sensitive"]
    return [bool(chance > 0.4) for chance in chances]


def vectors_of_facts(db: Database, model: Embedder, known: Sequence[Fact]) -> Vectors:
    sql = f"SELECT item, vector FROM passages p JOIN vectors v ON v.passage = p.seq WHERE item IN {ANY} AND start = 0"
    stored = {item: np.frombuffer(vector, np.float32) for item, vector in db.rows(sql, listed(f.id for f in known))}
    vectors.check_model(db, model)
    return np.array([stored[fact.id] if fact.id in stored else vector_of(model, fact.text) for fact in known])


def closeness(model: Embedder, one: str, other: str) -> float:
    return float(model.closeness(vector_of(model, one) @ vector_of(model, other)))


def vector_of(model: Embedder, text: str) -> Vectors:
    return _embedded(model, text[: chunks.LENGTH])


@lru_cache(maxsize=1024)
def _embedded(model: Embedder, text: str) -> Vectors:
    vector: Vectors = model.passages([text])[0]
    return vector


def _told(key: str | None, text: str) -> str:
    """The text to classify. A short value gets its key in front, as in "allergy: sesame"."""
    return f"{key.replace('_', ' ')}: {text}" if key and len(text) <= 30 else text
