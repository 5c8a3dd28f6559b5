"""Commands that keep the facts by hand."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from hitherto.cli.forgetting import forget_with_preview
from hitherto.cli.terminal import AsJson, open_memory, print_json, print_table, say, warn
from hitherto.memory.errors import NotFoundError

if TYPE_CHECKING:
    from hitherto.memory.records.facts import Fact

commands = typer.Typer()


@commands.command(rich_help_panel="Remember")
def save(
    context: typer.Context,
    text: str,
    key: Annotated[
        str | None, typer.Option(help="A name such as home_city. Saving under it again replaces the fact.")
    ] = None,
    replaces: Annotated[str | None, typer.Option(help="The id of the fact that this corrects.")] = None,
    pinned: Annotated[bool | None, typer.Option("--pin/--unpin", help="Keep it in every prompt, or stop.")] = None,
    as_json: AsJson = False,
) -> None:
    """Remember a fact, and print its id."""
    fact = open_memory(context).save(text, key=key, replaces=replaces, pinned=pinned)
    print_json(fact) if as_json else say(fact.id)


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
    context: typer.Context, key: Annotated[str, typer.Argument(help="A fact's key or id.")], as_json: AsJson = False
) -> None:
    """Show every version of a fact, oldest first."""
    versions = open_memory(context).history(key)
    if not versions:
        raise NotFoundError(f"No fact has the key or id {key!r}. `hitherto list` shows them.")
    print_json(versions) if as_json else print_facts(versions)


@commands.command(rich_help_panel="Remember")
def forget(
    context: typer.Context,
    target: Annotated[
        str | None, typer.Argument(help="A fact's id or key, a message's id, or a session's name.")
    ] = None,
    matching: Annotated[str | None, typer.Option(help="Erase whatever contains this text instead.")] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
    as_json: AsJson = False,
) -> None:
    """Erase something for good, with every copy of it. It previews and asks first."""
    if (target is None) == (matching is None):
        raise typer.BadParameter("Give either an id or --matching TEXT.")
    memory = open_memory(context)
    if dry_run:
        preview = memory.forget(target, matching=matching, dry_run=True)
        print_json(preview) if as_json else say(preview.describe())
    elif not (erasure := forget_with_preview(memory, target, matching, ask=not yes)):
        raise typer.Exit(1)
    elif as_json:
        print_json(erasure)


def print_facts(facts: "Sequence[Fact]") -> None:
    def held(fact: "Fact") -> str:
        return f"{fact.valid_from:%Y-%m-%d}" + (f" to {fact.valid_to:%Y-%m-%d}" if fact.valid_to else "")

    rows = [(fact.id, held(fact), fact.key, fact.text + " (pinned)" * fact.pinned) for fact in facts]
    print_table(("id", "since", "key", "fact"), rows)
