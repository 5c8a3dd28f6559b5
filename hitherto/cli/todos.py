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
    change: Annotated[str | None, typer.Option(metavar="ID", help="Change its --text, --due or --repeat.")] = None,
    text: Annotated[str | None, typer.Option(help="With --change: other words.")] = None,
    due: Annotated[str | None, typer.Option(help="2027-01-12, or 2027-01-12T09:30. '' takes it away.")] = None,
    repeat: Annotated[str | None, typer.Option(help="With --due: daily, weekdays, weekly, 'every 2 months'…")] = None,
    done: Annotated[str | None, typer.Option(metavar="ID", help="Mark a todo done.")] = None,
    last: Annotated[bool, typer.Option("--last", help="With --done: do not repeat it again.")] = False,
    reopen: Annotated[str | None, typer.Option(metavar="ID", help="Undo --done.")] = None,
    remove: Annotated[str | None, typer.Option(metavar="ID", help="Delete a todo.")] = None,
    everything: Annotated[bool, typer.Option("--all", help=f"Also list the last {FINISHED} that were done.")] = False,
    ics: Annotated[bool, typer.Option("--ics", help="Print an iCalendar file, for your own calendar.")] = False,
    as_json: AsJson = False,
) -> None:
    """List the open todos, or add, change, finish, reopen or remove one."""
    has_details = (text, due, repeat) != (None, None, None)
    if [add, change, done, reopen, remove].count(None) < 4:
        raise typer.BadParameter("Give only one of --add, --change, --done, --reopen and --remove.")
    if (not has_details if change else text is not None or (has_details and add is None)) or (last and done is None):
        raise typer.BadParameter(
            "--due and --repeat go with --add or --change, --text with --change, --last with --done."
        )
    kept = open_memory(context).todos
    if add is not None:
        listed = [kept.add(add, due=due, repeat=repeat)]
    elif done is not None:
        finished = kept.complete(done, last=last)
        listed = [finished, *kept.following(finished)]
    elif change is not None:
        listed = [
            kept.update(change, text=text, due=... if due is None else due, repeat=... if repeat is None else repeat)
        ]
    elif reopen is not None:
        listed = [kept.reopen(reopen)]
    elif remove is not None:
        warn(f"Removed: {kept.remove(remove).text}")
        return
    else:
        listed = kept.unfinished() + kept.follow_ups() + (kept.last_finished(FINISHED) if everything else [])
    if ics:
        from hitherto.memory import as_icalendar

        typer.echo(as_icalendar(kept.unfinished()).encode(), nl=False)
    else:
        print_json(listed) if as_json else print_todos(listed)


def print_todos(listed: "Sequence[Todo]") -> None:
    if not listed:
        warn("There are no open todos.")
        return
    rows = [(each.id, _state(each), each.when, each.text) for each in listed]
    print_table(("id", "state", "when", "text"), rows)


def _state(todo: "Todo") -> str:
    return "done" if todo.done_at else "to ask" if todo.follow_up else "due" if todo.rang() else "open"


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
