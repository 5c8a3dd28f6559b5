"""The todo tools: add, complete and read."""

import datetime

from hitherto.memory.records import todos
from hitherto.tools.registry import tool
from hitherto.tools.scope import Scope


@tool(writes=True, echoes=True)
def add_todo(scope: Scope, text: str, due: datetime.date | None = None) -> str:
    """Add something the user has to do."""
    return str(todos.add(scope.memory.db, text, due=due, source=scope.source))


@tool(writes=True, echoes=True)
def complete_todo(scope: Scope, id: str) -> str:
    """Mark a todo done, by its id from read_todos."""
    return str(todos.complete(scope.memory.db, id, at=scope.now))


@tool(echoes=True)
def read_todos(scope: Scope, date: datetime.date | None = None) -> str:
    """List open todos, or with a date those due by then or done then."""
    db = scope.memory.db
    found = [*todos.unfinished(db, by=date), *todos.finished(db, on=date)] if date else todos.unfinished(db)
    return "\n".join(map(str, found)) or "No todos."


TODO_TOOLS = (add_todo, complete_todo, read_todos)
