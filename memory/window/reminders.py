"""What is due, as the lines that travel with a turn."""

from collections.abc import Callable, Container
from contextlib import suppress
from datetime import datetime

from hitherto.memory.embedding.embedder import Embedder
from hitherto.memory.errors import EmbedderError
from hitherto.memory.messages import Copy
from hitherto.memory.recall import classification, render
from hitherto.memory.records.recurrence import begins, on_the_clock
from hitherto.memory.records.todos import Todo, Todos

MOST = 5
SHARE = 0.12  # of the room
_LENGTH = 160


def due_lines(
    todos: Todos, model: Embedder, now: datetime, room: float, cost: Callable[[str], int], told: Callable[[Todo], bool]
) -> list[Copy]:
    """What has fallen due, latest first, and then the rest of today's, but none that the model was `told` of."""
    dated = [todo for todo in todos.unfinished(by=now.date()) if todo.due and not told(todo)]
    dated.sort(
        key=lambda todo: (not todo.rang(now), abs((todo.rang(now) or begins(todo.due or now)) - on_the_clock(now)))
    )
    private: Container[str] = ()
    with suppress(EmbedderError):  # a reminder must get through
        marks = classification.sound_sensitive(model, [todo.text for todo in dated[:MOST]])
        private = {todo.id for todo, sensitive in zip(dated, marks, strict=False) if sensitive}
    lines: list[Copy] = []
    for line in (_line(todo, now, todo.id in private) for todo in dated[:MOST]):
        room -= cost(line.text)
        if room >= 0 or not lines:
            lines.append(line)
    if len(lines) < len(dated):
        lines.append(Copy(None, f"{len(dated) - len(lines)} more todos are due."))
    return lines


def _line(todo: Todo, now: datetime, private: bool) -> Copy:
    rang = todo.rang(now)
    state = "later today" if rang is None else "due" if rang.date() == now.date() else "overdue"
    again = f", again on {rang:%Y-%m-%d}" if rang and todo.due and rang != begins(todo.due) else ""
    if private:
        return Copy(
            todo.id, f"[{todo.id}] todo, {state} ({todo.when}{again}): a private matter, which read_todos shows"
        )
    return render.todo_line(todo, f"{state} ({todo.when}{again})", length=_LENGTH)
