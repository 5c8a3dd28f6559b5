"""Commands that account for the assistant's work."""

import typer

from hitherto.cli.terminal import AsJson, open_memory, print_json, print_table

commands = typer.Typer()


@commands.command(rich_help_panel="Inspect")
def stats(context: typer.Context, as_json: AsJson = False) -> None:
    """Count what is stored."""
    from hitherto.memory import overview

    counts = overview.counts(open_memory(context).db)
    print_json(counts) if as_json else print_table(("", ""), counts.items())
