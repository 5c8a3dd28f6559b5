"""Commands that keep the facts by hand."""

from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hitherto.cli.terminal import AsJson, open_memory, print_json, print_table, say, warn
from hitherto.memory.errors import NotFoundError
from hitherto.memory.text import clip

if TYPE_CHECKING:
    from hitherto.memory import Fact
    from hitherto.memory.messages import Message
    from hitherto.memory.store import Memory

commands = typer.Typer()
Project = Annotated[
    Path | None, typer.Option(exists=True, file_okay=False, help="A folder, for its project's fact and not yours.")
]


@commands.command(rich_help_panel="Remember")
def save(
    context: typer.Context,
    text: str,
    key: Annotated[
        str | None, typer.Option(help="A name such as home_city. Saving under it again replaces the fact.")
    ] = None,
    replaces: Annotated[str | None, typer.Option(help="The id of the fact that this corrects.")] = None,
    pinned: Annotated[bool | None, typer.Option("--pin/--unpin", help="Keep it in every prompt, or stop.")] = None,
    on: Annotated[datetime | None, typer.Option(formats=["%Y-%m-%d"], help="The day of an event.")] = None,
    instruction: Annotated[bool, typer.Option("--instruction", help="Have it followed in every conversation.")] = False,
    sensitive: Annotated[bool | None, typer.Option(help="Send it only with a turn that is about it.")] = None,
    project: Project = None,
    as_json: AsJson = False,
) -> None:
    """Remember a fact, and print its id."""
    memory = open_memory(context)
    fact = memory.save(
        text,
        key=key,
        replaces=replaces,
        pinned=pinned,
        on=on and on.date(),
        instruction=instruction,
        sensitive=sensitive,
        project=project,
    )
    print_json(fact) if as_json else say(fact.id)
    say_what_is_held_back(memory, fact)


@commands.command(rich_help_panel="Remember")
def unmask(
    context: typer.Context,
    item: Annotated[str, typer.Argument(metavar="ID", help="The id of a fact or a message.")],
    undo: Annotated[bool, typer.Option("--undo", help="Hold it back again.")] = False,
) -> None:
    """Let models have something that is held back as a secret. A fact is pinned for that."""
    open_memory(context).unmask(item, undo=undo)
    warn("Its secrets are held back." if undo else "Models now get all of it.")


@commands.command("list", rich_help_panel="Remember")
def list_facts(context: typer.Context, as_json: AsJson = False) -> None:
    """Show all the facts that hold now."""
    facts = open_memory(context).facts()
    if as_json:
        print_json(facts)
    elif facts:
        print_facts(facts)
    else:
        warn('No facts yet. Try: hitherto save "My cat is called Miso"')


@commands.command(rich_help_panel="Remember")
def history(
    context: typer.Context,
    key: Annotated[str, typer.Argument(help="A fact's key or id.")],
    project: Project = None,
    as_json: AsJson = False,
) -> None:
    """Show every version of a fact, oldest first."""
    versions = open_memory(context).history(key, project=project)
    if not versions:
        raise NotFoundError(f"No fact has the key or id {key!r}. `hitherto list` shows them.")
    print_json(versions) if as_json else print_facts(versions)


@commands.command(rich_help_panel="Remember")
def note(
    context: typer.Context,
    item: Annotated[str, typer.Argument(metavar="ID", help="A note's id, as `show` lists them for a digest.")],
    text: Annotated[str | None, typer.Argument(help="What it should say.")] = None,
    strike: Annotated[bool, typer.Option("--strike", help="Take it out of its digest instead.")] = False,
) -> None:
    """Correct a digest's note, or strike it out. The messages under it stay."""
    if (text is not None) == strike:
        raise typer.BadParameter("Give either the new text or --strike.")
    memory = open_memory(context)
    if text is None:
        memory.strike_note(item)
        warn("Struck out.")
    else:
        say(memory.correct_note(item, text).text)


def say_what_is_held_back(memory: "Memory", item: "Fact | Message") -> None:
    if secrets := memory.held_back(item):
        words = clip(", ".join(secrets), 200)
        warn(f"Held back from models unless you ask for it: {words}. `hitherto unmask {item.id}` overrules that.")


def print_facts(facts: "Sequence[Fact]") -> None:
    from hitherto.memory import secrets_of

    def marked(fact: "Fact") -> str:
        marks = {"pinned": fact.pinned, "secret, held back": secrets_of(fact), "sensitive": fact.sensitive}
        marks |= {"instruction": fact.kind == "instruction", f"event on {fact.when}": fact.when}
        marks[f"in {fact.folder}"] = fact.project
        return fact.text + "".join(f" ({mark})" for mark, applies in marks.items() if applies)

    def held(fact: "Fact") -> str:
        return f"{fact.valid_from:%Y-%m-%d}" + (f" to {fact.valid_to:%Y-%m-%d}" if fact.valid_to else "")

    rows = [(fact.id, held(fact), fact.key, marked(fact)) for fact in facts]
    print_table(("id", "since", "key", "fact"), rows)
