"""The user's todos. A due date is a day on the local calendar."""

import sqlite3
from dataclasses import dataclass
from datetime import date, datetime

from hitherto.memory.errors import NotFoundError
from hitherto.memory.ids import new_id
from hitherto.memory.storage.database import Database
from hitherto.memory.text import checked, encodable, one_line
from hitherto.memory.times import day_range, local, stamp

_ORDER = "ORDER BY due IS NULL, due, created_at"


@dataclass(frozen=True)
class Todo:
    id: str
    text: str
    due: date | None
    done_at: datetime | None
    source: str | None

    @classmethod
    def from_row(cls, row: sqlite3.Row) -> "Todo":
        due = date.fromisoformat(row["due"]) if row["due"] else None
        return cls(row["id"], row["text"], due, local(row["done_at"]) if row["done_at"] else None, row["source"])

    def __str__(self) -> str:
        state = f"done {self.done_at:%Y-%m-%d}" if self.done_at else f"due {self.due}" if self.due else "open"
        return f"[{self.id}] {state}: {self.text}"


class Todos:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, text: str, *, due: date | None = None, source: str | None = None) -> Todo:
        """Add a todo, unless the same one is open already."""
        text, day = one_line(checked(text, "fact")), due.isoformat() if due else None
        with self._db.write():
            same = "SELECT * FROM todos WHERE text = ? AND due IS ? AND done_at IS NULL"
            if not self._db.row(same, text, day):
                self._db.insert("todos", id=new_id("todo"), text=text, due=day, source=source, created_at=stamp())
            return self._select(same, text, day)[0]

    def complete(self, todo_id: str, *, at: datetime | None = None) -> Todo:
        sql = "UPDATE todos SET done_at = coalesce(done_at, ?) WHERE id = ? RETURNING *"
        if not (found := self._select(sql, stamp(at), encodable(todo_id))):
            raise NotFoundError(f"No todo has the id {todo_id!r}.")
        return found[0]

    def unfinished(self, *, by: date = date.max) -> list[Todo]:
        """The open todos, soonest first, without those that are due after `by`."""
        sql = f"SELECT * FROM todos WHERE done_at IS NULL AND (due IS NULL OR due <= ?) {_ORDER}"
        return self._select(sql, by.isoformat())

    def finished(self, *, on: date) -> list[Todo]:
        return self._select(f"SELECT * FROM todos WHERE done_at BETWEEN ? AND ? {_ORDER}", *day_range(on))

    def _select(self, sql: str, *parameters: object) -> list[Todo]:
        return [Todo.from_row(row) for row in self._db.rows(sql, *parameters)]
