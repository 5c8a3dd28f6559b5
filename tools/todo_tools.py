"""The todo tools: add, change, complete and read."""

import datetime
from typing import Literal

from hitherto.memory import Todo
from hitherto.memory.messages import Copy
from hitherto.tools.registry import Quoted, tool
from hitherto.tools.scope import Scope


@tool(writes=True, stores=True, echoes=True)
def add_todo(scope: Scope, text: str, due: str | None = None, repeat: str | None = None, ask: bool = False) -> Quoted:
    """Add a todo or reminder.

    Args:
        due: local, 2027-01-12 or 2027-01-12T09:30
        repeat: daily, weekdays, every 2 weeks…
        ask: text is a question that you will ask then
    """
    todos = scope.memory.todos
    if ask:
        return _listed(scope, [todos.ask_later(text, due=due or "", source=scope.source)])
    return _listed(scope, [todos.add(text, due=due, repeat=repeat, source=scope.source)])


@tool(writes=True, stores=True, echoes=True)
def change_todo(
    scope: Scope,
    id: str,
    text: str | None = None,
    due: str | None = None,
    repeat: str | None = None,
    action: Literal["remove", "reopen"] | None = None,
) -> Quoted:
    """Edit or move a todo. "" clears a field."""
    todos = scope.memory.todos
    if action == "remove":
        return Quoted([Copy(None, f"Removed {todos.remove(id).id}.")])
    todo = todos.update(id, text=text, due=... if due is None else due, repeat=... if repeat is None else repeat)
    return _listed(scope, [todos.reopen(id) if action else todo])


@tool(writes=True, stores=True, echoes=True)
def complete_todo(scope: Scope, id: str, end_repeat: bool = False) -> Quoted:
    """Mark a todo done."""
    done = scope.memory.todos.complete(id, at=scope.now, last=end_repeat)
    return _listed(scope, [done, *scope.memory.todos.following(done)])


@tool(echoes=True)
def read_todos(scope: Scope, date: datetime.date | None = None) -> Quoted:
    """List open todos, or with a date those due by then or done then."""
    todos = scope.memory.todos
    return _listed(
        scope,
        [*todos.unfinished(by=date), *todos.finished(on=date)] if date else [*todos.unfinished(), *todos.follow_ups()],
    )


def _listed(scope: Scope, todos: list[Todo]) -> Quoted:
    return Quoted(list(map(scope.reader().todo, todos)) or [Copy(None, "No todos.")])


TODO_TOOLS = (add_todo, change_todo, complete_todo, read_todos)
