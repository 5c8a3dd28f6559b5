"""Commands that show what is stored, and what the model is sent."""

from typing import TYPE_CHECKING, Annotated

import typer

from hitherto.cli.facts import print_facts, say_what_is_held_back
from hitherto.cli.terminal import AsJson, SessionName, open_memory, print_json, print_table, say

if TYPE_CHECKING:
    from hitherto.memory import FullRequest
    from hitherto.memory.messages import Message

commands = typer.Typer()


@commands.command(rich_help_panel="Inspect")
def show(
    context: typer.Context,
    item: Annotated[
        str, typer.Argument(metavar="ID", help="The id of a fact, message or digest, or a session's name.")
    ],
    as_json: AsJson = False,
) -> None:
    """Show one thing whole, with where it came from."""
    from hitherto.memory import Fact, StoredDigest
    from hitherto.memory.messages import Message

    memory = open_memory(context)
    found = memory.session(memory.views.conversations.name_of(item) or item).messages() or memory.get(item)
    if as_json:
        print_json(vars(found) | {"notes": memory.notes(found.id)} if isinstance(found, StoredDigest) else found)
    elif isinstance(found, Fact):
        print_facts(memory.history(found.id))
        say(f"Saved by: {found.origin}", style="dim")
        for source in filter(None, map(memory.views.messages.find, found.sources)):
            _print_message(source)
    elif isinstance(found, list | Message):
        for message in found if isinstance(found, list) else [found]:
            _print_message(message)
            say_what_is_held_back(memory, message)
    else:
        say(f"{found.id} · {found.session} · up to {found.at:%Y-%m-%d %H:%M} · {found.method} digest", style="dim")
        print_table(("id", "kind", "note"), [(note.id, note.kind, note.text) for note in memory.notes(found.id)])


@commands.command(rich_help_panel="Inspect")
def sessions(context: typer.Context, as_json: AsJson = False) -> None:
    """List the conversations, latest first."""
    found = open_memory(context).views.conversations.latest()
    rows = [(s.name, f"{s.updated_at:%Y-%m-%d %H:%M}", s.messages, s.title) for s in found]
    print_json(found) if as_json else print_table(("session", "last", "messages", "title"), rows)


@commands.command("context", rich_help_panel="Inspect")
def show_context(context: typer.Context, session: SessionName = "main", as_json: AsJson = False) -> None:
    """Show the window that the model sees, and how it spends the budget."""
    from hitherto.memory.messages import text_of

    memory = open_memory(context)
    view = memory.views.requests.in_full(session, memory.settings.budget)
    if as_json:
        print_json(view)
        return
    for message in [{"role": "system", "content": view.system}, *view.messages]:
        if message["content"]:
            say(message["role"], style="dim")
            say(f"{text_of(message['content'])}\n")
    print_context(view)


def print_context(view: "FullRequest") -> None:
    rows = [
        (name, f"{tokens:,}", "█" * min(round(40 * tokens / view.budget), 40)) for name, tokens in view.parts.items()
    ]
    print_table(("part", "tokens", ""), rows)
    say(f"About {view.tokens:,} of {view.budget:,} tokens.")


def _print_message(message: "Message") -> None:
    from hitherto.memory.messages import text_of

    about = (message.id, message.session, f"{message.at:%Y-%m-%d %H:%M}", message.speaker or message.origin)
    say(" · ".join(filter(None, (*about, message.outcome, message.reason))), style="dim")
    say(f"{text_of(message.content)}\n")
