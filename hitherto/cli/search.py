"""Commands that search."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from hitherto.cli.terminal import AsJson, open_memory, print_json, print_table, warn
from hitherto.memory.times import end_of

if TYPE_CHECKING:
    from hitherto.memory.search.recall import Hit

commands = typer.Typer()
WAIT_SECONDS = 5


@commands.command(rich_help_panel="Remember")
def recall(
    context: typer.Context,
    query: Annotated[str, typer.Argument(help="A question, some words or an exact key.")],
    limit: Annotated[int, typer.Option(min=1, help="The most hits to show.")] = 10,
    as_of: Annotated[str | None, typer.Option(help="What held on this date, as 2026-01-31.")] = None,
    session: Annotated[str | None, typer.Option(help="Search only this conversation, and the facts.")] = None,
    as_json: AsJson = False,
) -> None:
    """Search the facts and everything that was said."""
    memory = open_memory(context)
    hits = memory.recall(query, limit=limit, as_of=end_of(as_of) if as_of else None, session=session, wait=WAIT_SECONDS)
    if pending := memory.semantic.catch_up(0):
        warn(f"{pending:,} passages are not indexed by meaning yet, and were searched by keyword only.")
    print_json(hits) if as_json else print_hits(hits)


def print_hits(hits: "Sequence[Hit]") -> None:
    if not hits:
        warn("Nothing is remembered about that.")
        return
    rows = [
        (
            h.id,
            f"{h.at:%Y-%m-%d}",
            h.speaker or (h.origin if h.kind == "message" else h.kind),
            "(outdated) " * h.outdated + h.excerpt,
        )
        for h in hits
    ]
    print_table(("id", "date", "from", "text"), rows)
