"""The HTTP API's routes for todos."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from hitherto.memory import Todo, as_icalendar
from hitherto.web import bodies
from hitherto.web.dependencies import TheMemory

router = APIRouter()


@router.get("/todos")
def list_todos(
    memory: TheMemory, due: Annotated[bool, Query(description="Only those whose time has come.")] = False
) -> list[Todo]:
    """List the open todos, soonest first."""
    return memory.todos.due() if due else memory.todos.unfinished()


@router.post("/todos")
def add_todo(todo: bodies.NewTodo, memory: TheMemory) -> Todo:
    """Add a todo, unless the same one is open."""
    return memory.todos.add(todo.text, due=todo.due, repeat=todo.repeat)


@router.post("/todos/{id}/done")
def complete_todo(
    id: str, memory: TheMemory, last: Annotated[bool, Query(description="Do not repeat it again.")] = False
) -> Todo:
    """Mark a todo done. One that repeats is followed by a new one."""
    return memory.todos.complete(id, last=last)


@router.patch("/todos/{id}")
def change_todo(id: str, change: bodies.TodoChange, memory: TheMemory) -> Todo:
    """Change or move a todo. What is left out stays as it is."""
    return memory.todos.update(id, **change.model_dump(exclude_unset=True))


@router.delete("/todos/{id}", status_code=204)
def remove_todo(id: str, memory: TheMemory) -> None:
    """Delete a todo."""
    memory.todos.remove(id)


@router.post("/todos/{id}/reopen")
def reopen_todo(id: str, memory: TheMemory) -> Todo:
    """Undo marking a todo done."""
    return memory.todos.reopen(id)


@router.get("/todos.ics", response_class=Response)
def todos_calendar(memory: TheMemory) -> Response:
    """The open todos that have a date, as an iCalendar file."""
    saved_as = {"content-disposition": 'attachment; filename="todos.ics"'}
    return Response(as_icalendar(memory.todos.unfinished()), media_type="text/calendar", headers=saved_as)
