"""Forgetting from a terminal: preview, pick, ask, erase."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from hitherto.cli.terminal import AsJson, ask, confirm, err, inert, on_screen, open_memory, print_json, say, warn

if TYPE_CHECKING:
    from hitherto.memory import Erasure
    from hitherto.memory.store import Memory

commands = typer.Typer()


@commands.command(rich_help_panel="Remember")
def forget(
    context: typer.Context,
    target: Annotated[
        str | None, typer.Argument(help="A fact's id or key, a message's or note's id, or a session's name.")
    ] = None,
    matching: Annotated[str | None, typer.Option(help="Erase whatever contains this text instead.")] = None,
    about: Annotated[str | None, typer.Option(help="Erase all that names this person or topic instead.")] = None,
    also: Annotated[
        list[str] | None, typer.Option(help="The id of a related item to erase too. Can be repeated.")
    ] = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
    as_json: AsJson = False,
) -> None:
    """Erase something for good, with every copy of it. It previews and asks first."""
    if [target, matching, about].count(None) != 2:
        raise typer.BadParameter("Give either an id, --matching TEXT or --about NAME.")
    memory = open_memory(context, announce=True)
    if dry_run:
        preview = memory.forget(target, matching=matching, about=about, also=also or (), dry_run=True)
        print_json(preview) if as_json else say(preview.describe())
    elif not (erasure := forget_with_preview(memory, target, matching, about, also or (), asking=not yes)):
        raise typer.Exit(1)
    elif as_json:
        print_json(erasure)


def forget_with_preview(
    memory: "Memory",
    target: str | None,
    matching: str | None = None,
    about: str | None = None,
    also: Sequence[str] = (),
    *,
    asking: bool = True,
) -> "Erasure | None":
    preview = memory.forget(target, matching=matching, about=about, also=also, dry_run=True)
    _show(preview, paged=asking)
    if asking and preview.related and on_screen(err) and (picked := _pick(preview)):
        also = [*also, *picked]
        preview = memory.forget(target, matching=matching, about=about, also=also, dry_run=True)
        _show(preview, paged=True)
    if asking and not confirm("Erase this for good?"):
        warn("Nothing was erased.")
        return None
    erasure = memory.forget(target, matching=matching, about=about, also=also, expect=preview)
    warn(erasure.outcome)
    return erasure


def _show(preview: "Erasure", *, paged: bool) -> None:
    text = preview.describe()
    if paged and on_screen(err) and text.count("\n") > err.height:
        import pydoc

        os.environ.setdefault("LESSHISTFILE", "-")  # or it would keep what is searched for
        pydoc.pager(inert(text))
    warn(text)


def _pick(preview: "Erasure") -> list[str]:
    ids = [item.id for item in preview.related]
    while True:
        answer = (
            ask("Which related items go too? Give their ids, or all, or Enter for none: ").replace(",", " ").split()
        )
        if answer == ["all"]:
            return ids
        if answer in (["n"], ["no"], ["none"]):
            return []
        if set(answer) <= set(ids):
            return answer
        warn(f"{next(word for word in answer if word not in ids)} is not among the related items.")
