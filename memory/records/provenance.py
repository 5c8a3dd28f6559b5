"""Which item came from which. A row is written in the same transaction as its item, and erasure follows the rows."""

from collections.abc import Iterable

from hitherto.memory.storage.database import ANY, Database, listed


def add(db: Database, item: str, sources: Iterable[str | None]) -> None:
    for source in filter(None, sources):
        db.run("INSERT OR IGNORE INTO provenance (item, source) VALUES (?, ?)", item, source)


def set_span(db: Database, item: str, source: str, span: tuple[int, int]) -> None:
    """Record which characters of a source an item is based on. Only positions are stored, not the text."""
    db.run("UPDATE provenance SET start = ?, stop = ? WHERE item = ? AND source = ?", *span, item, source)


def spans(db: Database, item: str) -> dict[str, tuple[int, int]]:
    rows = db.rows("SELECT source, start, stop FROM provenance WHERE item = ? AND start IS NOT NULL ORDER BY seq", item)
    return {source: (start, stop) for source, start, stop in rows}


def set_sources(db: Database, item: str, sources: Iterable[str | None]) -> None:
    db.run("DELETE FROM provenance WHERE item = ?", item)
    add(db, item, sources)


def sources(db: Database, item: str) -> list[str]:
    return db.column("SELECT source FROM provenance WHERE item = ? ORDER BY seq", item)


def derived(db: Database, items: Iterable[str]) -> list[str]:
    """All that came from any of these."""
    return db.column(f"SELECT DISTINCT item FROM provenance WHERE source IN {ANY}", listed(items))


def remove(db: Database, items: Iterable[str]) -> None:
    """Drop the rows of items that are gone, on either side."""
    gone = listed(items)
    for side in ("item", "source"):
        db.run(f"DELETE FROM provenance WHERE {side} IN {ANY}", gone)


def sources_of(column: str) -> str:
    """SQL for the sources of the item in a column, as a JSON list."""
    return f"(SELECT json_group_array(source) FROM (SELECT source FROM provenance WHERE item = {column} ORDER BY seq))"
