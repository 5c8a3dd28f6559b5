"""Todos: the list, and adding, changing, finishing, reopening and removing one."""

from typing import Annotated, Any

from fastapi import APIRouter, Body, Form, Response

from hitherto.library.memory import Memory
from hitherto.memory.errors import InputError
from hitherto.memory.text import clip
from hitherto.web import clock
from hitherto.web.dependencies import TheMemory
from hitherto.web.rendering import redirect, render

router = APIRouter(prefix="/ui/todos")
FINISHED = 10
Field = Annotated[str, Form()]


@router.get("")
def listing(memory: TheMemory) -> Response:
    return _page(memory)


@router.get("/due")
def due(memory: TheMemory) -> list[dict[str, str]]:
    """For the banner on every page, latest first. The key changes each time that a todo falls due."""
    latest = sorted(memory.todos.due(), key=lambda todo: str(todo.rang()), reverse=True)
    return [{"key": f"{todo.id} {todo.rang()}", "text": clip(todo.text, 100)} for todo in latest]


@router.post("/clock", status_code=204)
def follow_clock(memory: TheMemory, zone: Annotated[str, Body(embed=True)]) -> None:
    clock.follow(memory.settings.home, zone)


@router.post("")
def save(
    memory: TheMemory, todo: Field = "", text: Field = "", day: Field = "", time: Field = "", repeat: Field = ""
) -> Response:
    """Add a todo, or change the one that is named."""
    try:
        if time and not day:
            raise InputError("A time needs a day.")
        when = f"{day}T{time}" if time else day
        if todo:
            memory.todos.update(todo, text=text, due=when, repeat=repeat)
        else:
            memory.todos.add(text, due=when, repeat=repeat)
    except InputError as error:
        typed = {"todo": todo, "text": text, "day": day, "time": time, "repeat": repeat, "fault": str(error)}
        return _page(memory, status=422, typed=typed)
    return redirect("/ui/todos")


@router.post("/{todo_id}/done")
def complete(memory: TheMemory, todo_id: str, last: Annotated[bool, Form()] = False) -> Response:
    memory.todos.complete(todo_id, last=last)
    return redirect("/ui/todos")


@router.post("/{todo_id}/reopen")
def reopen(memory: TheMemory, todo_id: str) -> Response:
    memory.todos.reopen(todo_id)
    return redirect("/ui/todos")


@router.post("/{todo_id}/remove")
def remove(memory: TheMemory, todo_id: str) -> Response:
    memory.todos.remove(todo_id)
    return redirect("/ui/todos")


def _page(memory: Memory, *, status: int = 200, typed: dict[str, Any] | None = None) -> Response:
    todos = memory.todos
    lists = {"unfinished": todos.unfinished(), "questions": todos.follow_ups()}
    return render("todos.html", status=status, typed=typed, finished=todos.last_finished(FINISHED), **lists)
