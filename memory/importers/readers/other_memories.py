"""The memories of mem0, and of the reference memory server of MCP, as facts."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

from hitherto.memory.importers.parsing.timestamps import exported
from hitherto.memory.importers.records import Record, Stated, guarded

Rows = Callable[[], Iterable[tuple[str, Any]]]


def is_mem0(first: dict[str, Any]) -> bool:
    return isinstance(first.get("memory"), str) and not first.keys().isdisjoint({"id", "hash", "created_at", "user_id"})


def read_mem0(rows: Rows) -> Iterator[Record]:
    """If the memories are of several people, each says whose it is."""
    several = len({str(row["user_id"]) for _, row in rows() if isinstance(row, dict) and row.get("user_id")}) > 1

    def stated(row: dict[str, Any], where: str) -> list[Record]:
        whose = f"{row['user_id']}: " if several and row.get("user_id") else ""
        return [Stated(whose + row["memory"], None, exported(row.get("updated_at"), row.get("created_at")), where)]

    for where, row in rows():
        yield from guarded(partial(stated, row, where), where)


def is_graph(first: dict[str, Any]) -> bool:
    return {"name", "observations"} <= first.keys() or {"from", "to", "relationType"} <= first.keys()


def read_graph(rows: Iterable[tuple[str, Any]]) -> Iterator[Record]:
    def stated(row: dict[str, Any], where: str) -> list[Record]:
        if "relationType" in row:
            return [Stated(f"{row['from']} {row['relationType'].replace('_', ' ')} {row['to']}", None, None, where)]
        name = f"{row['name']} ({row['entityType']})" if row.get("entityType") else row["name"]
        observations = [row["observations"]] if isinstance(row["observations"], str) else row["observations"]
        return [Stated(text, None, None, where) for text in [f"{name}: " + each for each in observations] or [name]]

    for where, row in rows:
        yield from guarded(partial(stated, row, where), where)
