"""The todo tools: add, complete and read."""

import datetime

from hitherto.memory import Todo
from hitherto.memory.messages import Copy
from hitherto.tools.registry import Quoted, tool
from hitherto.tools.scope import Scope


@tool(writes=True, stores=True, echoes=True)
def add_todo(scope: Scope, text: str, due: str | None = None, repeat: str | None = None) -> Quoted:
    """Add a todo or reminder.

    Args:
        due: local, 2027-01-12 or 2027-01-12T09:30
        repeat: daily, weekdays, every 2 weeks…
    """
    return _listed(scope, [scope.memory.todos.add(text, due=due, repeat=repeat, source=scope.source)])


@tool(writes=True, stores=True, echoes=True)
def complete_todo(scope: Scope, id: str, end_repeat: bool = False) -> Quoted:
    """Mark a todo done."""
    done = scope.memory.todos.complete(id, at=scope.now, last=end_repeat)
    return _listed(scope, [done, *scope.memory.todos.following(done)])


@tool(echoes=True)
def read_todos(scope: Scope, date: datetime.date | None = None) -> Quoted:
    """List open todos, or with a date those due by then or done then."""
    todos = scope.memory.todos
    return _listed(scope, [*todos.unfinished(by=date), *todos.finished(on=date)] if date else todos.unfinished())


def _listed(scope: Scope, todos: list[Todo]) -> Quoted:
    return Quoted(list(map(scope.reader().todo, todos)) or [Copy(None, "No todos.")])


TODO_TOOLS = (add_todo, complete_todo, read_todos)
