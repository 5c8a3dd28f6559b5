"""What is due, as the lines that travel with a turn."""

from hitherto.agent.turn import Turn
from hitherto.memory.language import credentials
from hitherto.memory.messages import Copy
from hitherto.memory.records.repeats import begins
from hitherto.memory.records.todos import Todo
from hitherto.memory.text import clip
from hitherto.memory.window.layout import Window, attached_to

MOST = 5
_SHARE = 0.12  # of the room
_LENGTH = 160


def due_lines(turn: Turn, view: Window) -> list[Copy]:
    """Today's todos and the overdue ones, latest first, but none that the window shows already."""
    if turn.role.backstage:
        return []
    dated = [todo for todo in turn.memory.todos.unfinished(by=turn.now.date()) if todo.due]
    dated.sort(key=lambda todo: todo.rang(turn.now) or begins(todo.due or turn.now), reverse=True)
    lines: list[Copy] = []
    room = turn.prompter.room() * _SHARE
    for line in (_line(todo, turn) for todo in dated[:MOST]):
        room -= turn.cost(line.text)
        if room >= 0 or not lines:
            lines.append(line)
    if len(lines) < len(dated):
        lines.append(Copy(None, f"{len(dated) - len(lines)} more todos are due."))
    shown = {copy for message in view.verbatim for copy in attached_to(message, view.frame)}
    return [line for line in lines if line not in shown]


def _line(todo: Todo, turn: Turn) -> Copy:
    rang = todo.rang(turn.now)
    state = "later today" if rang is None else "due" if rang.date() == turn.now.date() else "overdue"
    again = f", again on {rang:%Y-%m-%d}" if rang and todo.due and rang != begins(todo.due) else ""
    return Copy(
        todo.id, f"[{todo.id}] todo, {state} ({todo.when}{again}): {clip(credentials.mask(todo.text), _LENGTH)}"
    )
