"""Paging by key and not by offset, so that a page costs the same wherever it is and however much is stored."""

import sqlite3
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from hitherto.memory.storage.database import Database

T = TypeVar("T")
U = TypeVar("U")
Seek = Callable[[bool, str | None, int], list[sqlite3.Row]]  # forward or back, from beyond a key, so many rows


@dataclass(frozen=True)
class Cursor:
    """Where a page is: just before a key, or just after one."""

    before: str | None = None
    after: str | None = None


@dataclass(frozen=True)
class Page(Generic[T]):
    """Items in the order of their keys. `before` and `after` lead to the next pages, where there are any."""

    items: list[T]
    before: str | None = None
    after: str | None = None

    def map(self, make: Callable[[T], U]) -> "Page[U]":
        return Page([make(item) for item in self.items], self.before, self.after)


def select(
    db: Database, sql: str, *parameters: object, cursor: Cursor, size: int, key: str = "seq", from_start: bool = False
) -> Page[sqlite3.Row]:
    """A page of a query that ends in a WHERE clause, by a column that is unique in it."""

    def seek(forward: bool, beyond: str | None, limit: int) -> list[sqlite3.Row]:
        bound, values = ("", []) if beyond is None else (f"AND {key} {'>' if forward else '<'} ?", [beyond])
        order = f"ORDER BY {key} {'ASC' if forward else 'DESC'} LIMIT ?"
        return db.rows(f"{sql} {bound} {order}", *parameters, *values, limit)

    return page(seek, key, cursor, size, from_start=from_start)


def page(seek: Seek, key: str, cursor: Cursor, size: int, *, from_start: bool = False) -> Page[sqlite3.Row]:
    """One page. Without a cursor it is the last page, or with `from_start` the first."""
    forward = cursor.after is not None or (from_start and cursor.before is None)
    beyond = cursor.after if forward else cursor.before
    found = seek(forward, beyond, size + 1)
    if not (rows := found[:size]):
        return Page([])
    near, far = str(rows[0][key]), str(rows[-1][key])
    back = near if beyond is not None and seek(not forward, near, 1) else None
    onward = far if len(found) > size else None
    return Page(rows, back, onward) if forward else Page(rows[::-1], onward, back)
