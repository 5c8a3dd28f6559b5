"""The todo tools: add, complete and read."""

import datetime

from hitherto.memory.messages import Copy
from hitherto.memory.records.todos import Todo
from hitherto.tools.registry import Quoted, tool
from hitherto.tools.scope import Scope


@tool(writes=True, stores=True, echoes=True)
def add_todo(scope: Scope, text: str, due: datetime.date | None = None) -> Quoted:
    """Add something the user has to do."""
    return _listed([scope.memory.todos.add(text, due=due, source=scope.source)])


@tool(writes=True, stores=True, echoes=True)
def complete_todo(scope: Scope, id: str) -> Quoted:
    """Mark a todo done, by its id from read_todos."""
    return _listed([scope.memory.todos.complete(id, at=scope.now)])


@tool(echoes=True)
def read_todos(scope: Scope, date: datetime.date | None = None) -> Quoted:
    """List open todos, or with a date those due by then or done then."""
    todos = scope.memory.todos
    return _listed([*todos.unfinished(by=date), *todos.finished(on=date)] if date else todos.unfinished())


def _listed(todos: list[Todo]) -> Quoted:
    return Quoted([Copy(todo.id, str(todo)) for todo in todos] or [Copy(None, "No todos.")])


TODO_TOOLS = (add_todo, complete_todo, read_todos)
