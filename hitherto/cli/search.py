"""Commands that search, and that rebuild what searching needs."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from hitherto.cli.terminal import AsJson, err, open_memory, print_json, print_table, say, warn
from hitherto.memory.times import end_of

if TYPE_CHECKING:
    from hitherto.memory import Hit

commands = typer.Typer()
WAIT_SECONDS = 5


@commands.command(rich_help_panel="Remember")
def recall(
    context: typer.Context,
    query: Annotated[str, typer.Argument(help="A question, some words or an exact key.")],
    limit: Annotated[int, typer.Option(min=1, help="The most hits to show.")] = 10,
    as_of: Annotated[str | None, typer.Option(help="What held on this date, as 2026-01-31.")] = None,
    session: Annotated[str | None, typer.Option(help="Search only this conversation, and the facts.")] = None,
    explain: Annotated[bool, typer.Option("--explain", help="Show what each signal adds to each score.")] = False,
    as_json: AsJson = False,
) -> None:
    """Search the facts and everything that was said."""
    from hitherto.memory import absent_ids

    memory = open_memory(context)
    hits = memory.recall(query, limit=limit, as_of=end_of(as_of) if as_of else None, session=session, wait=WAIT_SECONDS)
    if pending := memory.pending():
        warn(
            f"{pending:,} passages are not indexed by meaning yet, and were searched by keyword only. "
            "`hitherto reindex` finishes them."
        )
    if missing := absent_ids(query, hits):
        warn(missing)
    print_json(hits) if as_json else print_hits(hits, explain=explain)


@commands.command(rich_help_panel="Look after the store")
def reindex(context: typer.Context) -> None:
    """Rebuild the indexes, with new vectors if the embedding model has changed. If stopped, it resumes."""
    from rich.progress import MofNCompleteColumn, Progress

    semantic = open_memory(context, announce=True).semantic
    steps = semantic.reindex()
    total = next(steps)
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=err) as progress:
        task = progress.add_task("Embedding", total=total, visible=total > 0)
        for left in steps:
            progress.update(task, completed=total - left)
    say(f"The indexes are rebuilt. {total:,} passages were embedded with {semantic.embedder.name}.")


def print_hits(hits: "Sequence[Hit]", *, explain: bool = False) -> None:
    from hitherto.memory import shown, who

    if not hits:
        warn("Nothing is remembered about that.")
        return
    rows = [
        (
            hit.id,
            f"{hit.at:%Y-%m-%d}",
            who(hit) if hit.kind == "message" else f"event on {hit.on}" if hit.on else hit.kind,
            f"(outdated) {shown(hit)}" if hit.outdated else shown(hit),
            f"{hit.score:.2f} = {', '.join(hit.reasons)}",
        )
        for hit in hits
    ]
    headers = ("id", "date", "from", "text", "score") if explain else ("id", "date", "from", "text")
    print_table(headers, [row[: len(headers)] for row in rows])
