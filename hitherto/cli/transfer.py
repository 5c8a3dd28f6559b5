"""Commands that bring history in and take it out."""

import io
import sys
import tempfile
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer
from rich.text import Text

from hitherto.cli.maintenance import PANEL
from hitherto.cli.terminal import AsJson, ask, err, inert, on_screen, open_memory, out, print_json, say, warn
from hitherto.memory import Tally
from hitherto.memory.errors import EmbedderError, InputError

if TYPE_CHECKING:
    from hitherto.memory.store import Memory

if TYPE_CHECKING:
    from hitherto.memory import ExportFormat

commands = typer.Typer()
Format = Literal["jsonl", "markdown", "md", "csv"]


@commands.command("import", rich_help_panel=PANEL)
def import_(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="A file, a zip or a folder.")],
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Count what would be added, and add nothing.")] = False,
    date_order: Annotated[Literal["dmy", "mdy"] | None, typer.Option(help="How to read 01/02/2026.")] = None,
    me: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Your name or address in a chat or mail. Repeat for more.")
    ] = None,
    embed: Annotated[bool, typer.Option(help="Index by meaning now, instead of at the next chat.")] = True,
    as_json: AsJson = False,
) -> None:
    """Add other assistants' history, chats, mail, notes, documents, facts or an export. Running it again is safe."""
    memory, tally = open_memory(context, announce=True), Tally()

    def load(tally: Tally, names: list[str]) -> None:
        with err.status("Reading") as status:
            for name in memory.transfers.load(path, tally, dry_run=dry_run, date_order=date_order, me=names):
                status.update(Text(inert(f"{tally.added.total():,} new, {tally.present.total():,} known: {name}")))

    try:
        load(tally, me or [])
        if sys.stdin.isatty() and not (dry_run or as_json) and (chosen := _asked_who(tally)):
            load(again := Tally(), [*(me or []), *chosen])
            tally.unclear = again.unclear
        print_json(tally) if as_json else _report(tally, dry_run=dry_run)
        for name, cause in tally.refused.items():
            warn(f"{name}: {cause}")
        for name in tally.unmet:
            warn(f"No speaker is called {name}.")
        for product, names in tally.unclear.items():
            warn(
                f"Which of these is you ({product}): {', '.join(names)}? Until you say, all count as other people, and "
                "nothing is learned from them. Run this again with --me NAME."
            )
        if embed and not dry_run and (tally.added or tally.present):
            _embed(memory)
    except KeyboardInterrupt:
        warn("Stopped. What was imported is kept, and the same command carries on from there.")
        raise typer.Exit(130) from None
    if not (tally.files or tally.outdated):
        if not tally.refused:
            warn(f"There is nothing in {path} that can be imported.")
        raise typer.Exit(1)


@commands.command(rich_help_panel=PANEL)
def export(
    context: typer.Context,
    path: Annotated[Path | None, typer.Argument(help="A new file. Without one, the export goes to stdout.")] = None,
    form: Annotated[Format | None, typer.Option("--format", help="By default the file's ending, or jsonl.")] = None,
) -> None:
    """Write everything as JSON Lines or Markdown, or the current facts as CSV."""
    transfers = open_memory(context, announce=True).transfers
    forms: dict[str, ExportFormat] = {"csv": "csv", "md": "md", "markdown": "md"}
    chosen = forms.get(form or (path.suffix[1:].lower() if path else ""), "jsonl")
    if path is None and on_screen(out):
        transfers.export(shown := io.StringIO(), chosen)
        say(shown.getvalue())
    elif path is None:
        with open(sys.stdout.fileno(), "w", encoding="utf-8", newline="", closefd=False) as file:
            transfers.export(file, chosen)
    elif path.exists() or not path.parent.is_dir():
        raise InputError(f"{path} must be a new file in a folder that exists. Nothing was written.")
    else:
        encoding = "utf-8-sig" if chosen == "csv" else "utf-8"  # without the mark, Excel garbles Chinese
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            (partial := Path(folder, path.name)).touch(0o600)
            with partial.open("w", encoding=encoding, newline="") as file:
                transfers.export(file, chosen)
            partial.replace(path)
        say(path)


def _asked_who(tally: Tally) -> list[str]:
    chosen = []
    for product, names in tally.unclear.items():
        say("\n".join(f"  {number}. {name}" for number, name in enumerate(names, 1)))
        answer = ask(f"Which of these is you ({product})? A number or a name, or Enter for none: ").strip()
        is_number = answer.isdecimal() and 0 < int(answer) <= len(names)
        chosen.append(names[int(answer) - 1] if is_number else answer)
    return [name for name in chosen if name]


def _report(tally: Tally, *, dry_run: bool) -> None:
    def spelt(counts: Counter[str]) -> str:
        return ", ".join(f"{n:,} {kind.removesuffix('s') if n == 1 else kind}" for kind, n in (+counts).items()) or "0"

    say(f"{'Would add' if dry_run else 'Added'}: {spelt(tally.added)}")
    if tally.replaced:
        say(f"  {tally.replaced:,} in place of a fact with the same key. `hitherto history KEY` has the old value.")
    say(f"Already there: {spelt(tally.present)}")
    if tally.mended:
        say(f"{'Would mend' if dry_run else 'Mended'}: {tally.mended:,} that an earlier import had read differently")
    if tally.outdated:
        say(f"Outdated: {tally.outdated:,} that a note no longer has")
    if tally.renamed:
        say(f"Renamed or moved: {spelt(Counter(files=tally.renamed))}")
    say(f"Skipped: {tally.skipped.total():,}")
    for reason, count in tally.skipped.most_common():
        say(f"  {count:,}: {reason} ({'first: ' if count > 1 else ''}{tally.examples[reason]})")


def _embed(memory: "Memory") -> None:
    from rich.progress import Progress

    try:
        if left := memory.pending():
            memory.semantic.embedder.load()  # before the bar, since a download draws its own
            with Progress(console=err, transient=True) as progress:
                task = progress.add_task("Indexing by meaning (keyword search works already)", total=(total := left))
                while left:
                    progress.update(task, completed=total - (left := memory.semantic.catch_up(1)))
    except EmbedderError as error:
        warn(f"The text is imported, but not indexed by meaning. {error}")
