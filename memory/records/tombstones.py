"""The ids of what was erased, with no text, so that nothing brings it back."""

from collections.abc import Iterable

from hitherto.memory.ids import derived_id
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.times import stamp


def add(db: Database, items: Iterable[str]) -> None:
    db.run("INSERT OR IGNORE INTO tombstones SELECT value, ? FROM json_each(?)", stamp(), listed(items))


def among(db: Database, items: Iterable[str | None]) -> set[str]:
    return set(db.column(f"SELECT id FROM tombstones WHERE id IN {ANY}", listed(items)))


def of_learning(message_id: str) -> str:
    """The id that keeps a message from being read again, once a fact that was learned from it is erased."""
    return derived_id("message", "learned from", message_id)
