"""The user's todos. One is due on a day of the local calendar or at a time of the local clock, and can repeat."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date, datetime
from itertools import takewhile
from types import EllipsisType

from hitherto.memory.errors import InputError, NotFoundError
from hitherto.memory.ids import new_id
from hitherto.memory.records import facts, tombstones
from hitherto.memory.records.recurrence import Repeat, begins, on_the_clock, read_due, written
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.text import checked, encodable, one_line
from hitherto.memory.times import day_range, local, stamp

_NOTIFIED = "notified"  # a meta key: by todo, the last of its times that was sent
_CHORES = "SELECT * FROM todos WHERE NOT follow_up"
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
    follow_up: bool = False  # a question that the assistant asks once, and no chore of the user's

    @classmethod
    def from_row(cls, row: sqlite3.Row) -> "Todo":
        due, first = (_stored(row[name]) for name in ("due", "first_due"))
        done = local(row["done_at"]) if row["done_at"] else None
        return cls(row["id"], row["text"], due, done, row["source"], row["repeat"], first, bool(row["follow_up"]))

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
        return self._add(one_line(checked(text, "todo")), *_schedule(due, repeat), source)

    def ask_later(self, question: str, *, due: date | str, source: str | None = None) -> Todo:
        """Have the assistant ask the user something, once, when that time has come."""
        if not due:
            raise InputError("A question for later needs the day when it is to be asked.")
        return self._add(one_line(checked(question, "todo")), read_due(due), None, None, source, follow_up=True)

    def get(self, todo_id: str) -> Todo:
        if not (found := self._select("SELECT * FROM todos WHERE id = ?", encodable(todo_id.strip()))):
            raise NotFoundError(f"No todo has the id {todo_id!r}.")
        return found[0]

    def update(
        self,
        todo_id: str,
        *,
        text: str | None = None,
        due: date | str | EllipsisType | None = ...,
        repeat: str | EllipsisType | None = ...,
    ) -> Todo:
        """Change what is given, and keep the rest. `None` takes the date or the repeat away."""
        with self._db.write():
            old = self.get(todo_id)
            day = old.due if due is ... else read_due(due) if due else None
            rule = (old.repeat if day else None) if repeat is ... else repeat or None
            if old.follow_up and (rule or not day):
                raise InputError("A question for later is asked once, and needs its day.")
            is_moved = (day, rule) != (old.due, old.repeat)
            day, rule, first = _schedule(day, rule) if is_moved else (old.due, old.repeat, old.first_due)
            words = old.text if text is None else one_line(checked(text, "todo"))
            sql = "UPDATE todos SET text = ?, due = ?, repeat = ?, first_due = ? WHERE id = ? RETURNING *"
            facts.renew_profile(self._db)  # the standing layer may show it
            return self._select(sql, words, day and written(day), rule, first and written(first), old.id)[0]

    def remove(self, todo_id: str) -> Todo:
        """Delete a todo. What was said about it stays."""
        with self._db.write():
            self._db.run("DELETE FROM todos WHERE id = ?", (todo := self.get(todo_id)).id)
            tombstones.add(self._db, [todo.id])
            facts.renew_profile(self._db)
            return todo

    def reopen(self, todo_id: str) -> Todo:
        """Undo `complete`. If the todo repeats, the one that followed it goes."""
        with self._db.write():
            if (todo := self.get(todo_id)).done_at:
                for later in self.following(todo):
                    self.remove(later.id)
                facts.renew_profile(self._db)
            return self._select("UPDATE todos SET done_at = NULL WHERE id = ? RETURNING *", todo.id)[0]

    def complete(self, todo_id: str, *, at: datetime | None = None, last: bool = False) -> Todo:
        """Mark a todo done. One that repeats is followed by a new one for its next date, unless it is the `last`."""
        with self._db.write():
            if (todo := self.get(todo_id)).done_at:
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
        sql = f"{_CHORES} AND done_at IS NULL AND (due IS NULL OR substr(due, 1, 10) <= ?) {_ORDER}"
        return self._select(sql, by.isoformat())

    def follow_ups(self) -> list[Todo]:
        """The questions that the assistant has yet to ask, soonest first."""
        return self._select(f"SELECT * FROM todos WHERE follow_up AND done_at IS NULL {_ORDER}")

    def was_notified(self, todo: Todo, rang: datetime) -> bool:
        """When the clock goes back, an earlier date of a repeat is the latest again, and is not sent again."""
        sent: str = self._db.get(_NOTIFIED, {}).get(todo.id, "")
        return sent >= written(rang) if todo.repeat else sent == written(rang)

    def mark_notified(self, todo: Todo, rang: datetime) -> None:
        with self._db.write():
            sent = self._db.get(_NOTIFIED, {}) | {todo.id: written(rang)}
            self._db.put(_NOTIFIED, {each.id: sent[each.id] for each in self.by_ids(sent)})

    def due(self, now: datetime | None = None) -> list[Todo]:
        """The open todos whose time has come."""
        return [todo for todo in self.unfinished(by=on_the_clock(now).date()) if todo.rang(now)]

    def finished(self, *, on: date) -> list[Todo]:
        return self._select(f"{_CHORES} AND done_at BETWEEN ? AND ? {_ORDER}", *day_range(on))

    def last_finished(self, limit: int) -> list[Todo]:
        return self._select(f"{_CHORES} AND done_at IS NOT NULL ORDER BY done_at DESC LIMIT ?", limit)

    def _add(
        self,
        text: str,
        due: date | None,
        repeat: str | None,
        first: date | None,
        source: str | None,
        *,
        follow_up: bool = False,
    ) -> Todo:
        row = {"text": text, "due": due and written(due), "repeat": repeat, "follow_up": follow_up}
        same = "SELECT * FROM todos WHERE text = ? AND due IS ? AND repeat IS ? AND follow_up = ? AND done_at IS NULL"
        with self._db.write():
            if not self._db.row(same, *row.values()):
                made = {"id": new_id("todo"), "first_due": first and written(first), "created_at": stamp()}
                self._db.insert("todos", **row, **made, source=source)
            return self._select(same, *row.values())[0]

    def _select(self, sql: str, *parameters: object) -> list[Todo]:
        return [Todo.from_row(row) for row in self._db.rows(sql, *parameters)]


def _schedule(due: date | str | None, repeat: str | None) -> tuple[date | None, str | None, date | None]:
    """When it is next due, how it repeats, and the date that the repeats count from."""
    first = read_due(due) if due else None
    if not repeat:
        return first, None, None
    if first is None:
        raise InputError("A todo that repeats needs the date when it is first due.")
    first = next((rule := Repeat.read(repeat)).dates(first))
    return first, str(rule), first


def _stored(due: str | None) -> date | None:
    return None if not due else datetime.fromisoformat(due) if "T" in due else date.fromisoformat(due)
