"""How far each index has got, read in a time that does not grow with the store. `health` has the thorough checks."""

from hitherto.memory.errors import EmbedderError
from hitherto.memory.index import vectors
from hitherto.memory.store import Memory
from hitherto.memory.views import health
from hitherto.memory.views.health import Check

_COUNTED = 1000
_LATEST_INDEXED = """SELECT NOT EXISTS (SELECT 1 FROM passages)
    OR EXISTS (SELECT 1 FROM keywords WHERE rowid = (SELECT max(seq) FROM passages))"""
_BACKLOG = """SELECT count(*) FROM (SELECT 1 FROM passages
    WHERE seq > (SELECT coalesce(max(passage), 0) FROM vectors) LIMIT ?)"""


def at_a_glance(memory: Memory) -> list[Check]:
    return [_keywords(memory), _vectors(memory), _chroma(memory), health.erasure(memory.db)]


def in_full(memory: Memory) -> list[Check]:
    """It reads the whole store. The indexes of a damaged database are not looked at."""
    if not (database := health.database(memory.db)).ok:
        return [database]
    checks = [database, keywords := health.keywords(memory.db), health.vector_index(memory), health.erasure(memory.db)]
    return [*checks, health.embedder(memory)] if keywords.ok else checks


def _keywords(memory: Memory) -> Check:
    if memory.db.value(_LATEST_INDEXED):
        return Check("keyword index", "it has the latest text")
    return Check("keyword index", "the latest text is not in it", health.REINDEX)


def _vectors(memory: Memory) -> Check:
    try:
        vectors.check_model(memory.db, memory.semantic.embedder)
    except EmbedderError as error:
        return Check("vectors", "they cannot be used", str(error))
    if not (waiting := memory.db.value(_BACKLOG, _COUNTED + 1)):
        return Check("vectors", "every passage has one")
    amount = f"over {_COUNTED:,}" if waiting > _COUNTED else waiting
    return Check("vectors", f"passages still to embed, and found by keyword only: {amount}")


def _chroma(memory: Memory) -> Check:
    behind = memory.semantic.chroma.behind()
    return Check("vector index", "it is behind, and SQLite answers for the rest" if behind else "it has every vector")
