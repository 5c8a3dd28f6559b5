"""The todos in a terminal: the command, and the reminders of a running chat."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Annotated

import typer

from hitherto.cli.terminal import AsJson, open_memory, print_json, print_table, say, warn

if TYPE_CHECKING:
    from hitherto.memory import Todo, Todos

commands = typer.Typer()
FINISHED = 50


@commands.command(rich_help_panel="Remember")
def todos(
    context: typer.Context,
    add: Annotated[str | None, typer.Option(metavar="TEXT", help="Add a todo.")] = None,
    due: Annotated[str | None, typer.Option(help="With --add: 2027-01-12, or 2027-01-12T09:30.")] = None,
    repeat: Annotated[str | None, typer.Option(help="With --due: daily, weekdays, weekly, 'every 2 months'…")] = None,
    done: Annotated[str | None, typer.Option(metavar="ID", help="Mark a todo done.")] = None,
    last: Annotated[bool, typer.Option("--last", help="With --done: do not repeat it again.")] = False,
    everything: Annotated[bool, typer.Option("--all", help=f"Also list the last {FINISHED} that were done.")] = False,
    ics: Annotated[bool, typer.Option("--ics", help="Print an iCalendar file, for your own calendar.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the open todos, add one or mark one done."""
    if ((due or repeat) and add is None) or (last and done is None) or None not in (add, done):
        raise typer.BadParameter("Give --add with its --due and --repeat, or --done with its --last.")
    kept = open_memory(context).todos
    if add is not None:
        listed = [kept.add(add, due=due, repeat=repeat)]
    elif done is not None:
        finished = kept.complete(done, last=last)
        listed = [finished, *kept.following(finished)]
    else:
        listed = kept.unfinished() + (kept.last_finished(FINISHED) if everything else [])
    if ics:
        from hitherto.memory import as_icalendar

        typer.echo(as_icalendar(kept.unfinished()).encode(), nl=False)
    else:
        print_json(listed) if as_json else print_todos(listed)


def print_todos(listed: "Sequence[Todo]") -> None:
    if not listed:
        warn("There are no open todos.")
        return
    rows = [
        (each.id, "done" if each.done_at else "due" if each.rang() else "open", each.when, each.text) for each in listed
    ]
    print_table(("id", "state", "when", "text"), rows)


class Bell:
    """Tells of each todo once, each time that it falls due."""

    def __init__(self, kept: "Todos") -> None:
        self._kept = kept
        self._told: set[tuple[str, datetime | None]] = set()

    def waiting(self) -> "list[Todo]":
        return [todo for todo in self._kept.due() if (todo.id, todo.rang()) not in self._told]

    def ring(self) -> None:
        for todo in self.waiting():
            self._told.add((todo.id, rang := todo.rang()))
            day = "today" if rang and rang.date() == datetime.now().date() else f"since {rang:%Y-%m-%d}"
            say(
                f"Due {day}{f' at {rang:%H:%M}' if isinstance(todo.due, datetime) else ''}: {todo.text}", style="yellow"
            )
