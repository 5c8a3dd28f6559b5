"""Todos: the list, adding one and marking one done."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from hitherto.memory.errors import InputError
from hitherto.memory.text import clip
from hitherto.web.dependencies import TheMemory
from hitherto.web.rendering import redirect, render

router = APIRouter(prefix="/ui/todos")
FINISHED = 10
Field = Annotated[str, Form()]


@router.get("")
def listing(memory: TheMemory) -> Response:
    return render("todos.html", unfinished=memory.todos.unfinished(), finished=memory.todos.last_finished(FINISHED))


@router.get("/due")
def due(memory: TheMemory) -> list[str]:
    """For the banner on every page, latest first."""
    return [
        clip(todo.text, 100) for todo in sorted(memory.todos.due(), key=lambda todo: str(todo.rang()), reverse=True)
    ]


@router.post("")
def add(memory: TheMemory, text: Field = "", day: Field = "", time: Field = "", repeat: Field = "") -> Response:
    if time and not day:
        raise InputError("A time needs a day. Go back, and choose one.")
    memory.todos.add(text, due=f"{day}T{time}" if time else day, repeat=repeat)
    return redirect("/ui/todos")


@router.post("/{todo_id}/done")
def complete(memory: TheMemory, todo_id: str, last: Annotated[bool, Form()] = False) -> Response:
    memory.todos.complete(todo_id, last=last)
    return redirect("/ui/todos")
