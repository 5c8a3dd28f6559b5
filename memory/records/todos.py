"""The user's todos. One is due on a day of the local calendar or at a time of the local clock, and can repeat."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from itertools import takewhile

from hitherto.memory.errors import InputError, NotFoundError
from hitherto.memory.ids import new_id
from hitherto.memory.records.recurrence import Repeat, begins, on_the_clock, read_due, written
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.text import checked, encodable, one_line
from hitherto.memory.times import day_range, local, stamp

_ORDER = "ORDER BY due IS NULL, due, created_at"


@dataclass(frozen=True)
class Todo:
    id: str
    text: str
    due: datetime | date | None  # a time has no zone
    done_at: datetime | None
    source: str | None
    repeat: str | None = None
    first_due: datetime | date | None = None  # of one that repeats

    @classmethod
    def from_row(cls, row: sqlite3.Row) -> "Todo":
        due, first = (_stored(row[name]) for name in ("due", "first_due"))
        done = local(row["done_at"]) if row["done_at"] else None
        return cls(row["id"], row["text"], due, done, row["source"], row["repeat"], first)

    @property
    def when(self) -> str:
        return ", ".join(filter(None, (written(self.due).replace("T", " ") if self.due else "", self.repeat)))

    def rang(self, now: datetime | None = None) -> datetime | None:
        """When it last fell due, if it has. One that repeats falls due again even if it was not done."""
        moment = on_the_clock(now)
        if self.done_at or self.due is None or begins(self.due) > moment:
            return None
        dates = Repeat.read(self.repeat).dates(self.first_due or self.due) if self.repeat else ()
        return max([begins(self.due), *takewhile(lambda each: each <= moment, map(begins, dates))])

    def __str__(self) -> str:
        state = f"done {self.done_at:%Y-%m-%d}" if self.done_at else f"due {self.when}" if self.due else "open"
        return f"[{self.id}] {state}: {self.text}"


class Todos:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(
        self, text: str, *, due: date | str | None = None, repeat: str | None = None, source: str | None = None
    ) -> Todo:
        """Add a todo, unless the same one is open already."""
        text, first = one_line(checked(text, "fact")), read_due(due) if due else None
        if not repeat:
            return self._add(text, first, None, None, source)
        if first is None:
            raise InputError("A todo that repeats needs the date when it is first due.")
        first = next((rule := Repeat.read(repeat)).dates(first))
        return self._add(text, first, str(rule), first, source)

    def complete(self, todo_id: str, *, at: datetime | None = None, last: bool = False) -> Todo:
        """Mark a todo done. One that repeats is followed by a new one for its next date, unless it is the `last`."""
        with self._db.write():
            if not (found := self._select("SELECT * FROM todos WHERE id = ?", encodable(todo_id.strip()))):
                raise NotFoundError(f"No todo has the id {todo_id!r}.")
            if (todo := found[0]).done_at:
                return todo
            [done] = self._select("UPDATE todos SET done_at = ? WHERE id = ? RETURNING *", stamp(at), todo.id)
            if todo.repeat and todo.due and not last:
                passed, dates = max(begins(todo.due), on_the_clock(at)), Repeat.read(todo.repeat).dates
                if due := next((each for each in dates(todo.first_due or todo.due) if begins(each) > passed), None):
                    self._add(todo.text, due, todo.repeat, todo.first_due, todo.source)
            return done

    def by_ids(self, ids: Iterable[str]) -> list[Todo]:
        return self._select(f"SELECT * FROM todos WHERE id IN {ANY} {_ORDER}", listed(ids))

    def following(self, done: Todo) -> list[Todo]:
        """The open todo that continues one that repeats."""
        sql = "SELECT * FROM todos WHERE done_at IS NULL AND text = ? AND repeat = ? AND first_due = ?"
        return self._select(sql, done.text, done.repeat, done.first_due and written(done.first_due))

    def unfinished(self, *, by: date = date.max) -> list[Todo]:
        """The open todos, soonest first, without those that are due after the day `by`."""
        sql = f"SELECT * FROM todos WHERE done_at IS NULL AND (due IS NULL OR substr(due, 1, 10) <= ?) {_ORDER}"
        return self._select(sql, by.isoformat())

    def due(self, now: datetime | None = None) -> list[Todo]:
        """The open todos whose time has come."""
        return [todo for todo in self.unfinished(by=on_the_clock(now).date()) if todo.rang(now)]

    def finished(self, *, on: date) -> list[Todo]:
        return self._select(f"SELECT * FROM todos WHERE done_at BETWEEN ? AND ? {_ORDER}", *day_range(on))

    def last_finished(self, limit: int) -> list[Todo]:
        return self._select("SELECT * FROM todos WHERE done_at IS NOT NULL ORDER BY done_at DESC LIMIT ?", limit)

    def _add(self, text: str, due: date | None, repeat: str | None, first: date | None, source: str | None) -> Todo:
        row = {"text": text, "due": due and written(due), "repeat": repeat}
        same = "SELECT * FROM todos WHERE text = ? AND due IS ? AND repeat IS ? AND done_at IS NULL"
        with self._db.write():
            if not self._db.row(same, *row.values()):
                made = {"id": new_id("todo"), "first_due": first and written(first), "created_at": stamp()}
                self._db.insert("todos", **row, **made, source=source)
            return self._select(same, *row.values())[0]

    def _select(self, sql: str, *parameters: object) -> list[Todo]:
        return [Todo.from_row(row) for row in self._db.rows(sql, *parameters)]


def _stored(due: str | None) -> date | None:
    return None if not due else datetime.fromisoformat(due) if "T" in due else date.fromisoformat(due)
