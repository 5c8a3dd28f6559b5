"""The ids of what was erased, with no text, so that nothing brings it back."""

from collections.abc import Iterable

from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.times import stamp


def add(db: Database, items: Iterable[str]) -> None:
    db.run("INSERT OR IGNORE INTO tombstones SELECT value, ? FROM json_each(?)", stamp(), listed(items))


def among(db: Database, items: Iterable[str | None]) -> set[str]:
    return set(db.column(f"SELECT id FROM tombstones WHERE id IN {ANY}", listed(items)))
