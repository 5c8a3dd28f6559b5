"""Commands for putting the picture right: the review, and merging, splitting and renaming subjects."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from hitherto.cli.terminal import AsJson, open_memory, print_json, say, warn
from hitherto.memory.errors import InputError

if TYPE_CHECKING:
    from hitherto.library.memory import Memory
    from hitherto.memory import Doubt

commands = typer.Typer()
subjects = typer.Typer(help="Merge, split or rename the people, places and topics that `about` lists.")
commands.add_typer(subjects, name="subject", rich_help_panel="Learn")
Items = Annotated[list[str] | None, typer.Option(metavar="IDS", help="Ids, with commas between them, or `all`.")]
HOW = "Accept what is right and reject what is not: {0} --accept ID,ID --reject ID --correct 'ID=New words'"


@commands.command(rich_help_panel="Learn")
def review(
    context: typer.Context,
    accept: Items = None,
    reject: Items = None,
    correct: Annotated[list[str] | None, typer.Option(metavar="ID=TEXT", help="Can be repeated.")] = None,
    undo: Annotated[bool, typer.Option("--undo", help="Take back the last review.")] = False,
    as_json: AsJson = False,
) -> None:
    """Go through what may be stale, duplicated or in conflict, and decide on many at once."""
    memory = open_memory(context, announce=True)
    if undo:
        memory.review.undo()
        warn("The last review is undone.")
    elif accept or reject or correct:
        corrections = {item.strip(): text for item, _, text in (each.partition("=") for each in correct or ())}
        _decide(memory, _ids(accept), _ids(reject), corrections, "hitherto review --undo")
    elif as_json:
        print_json(memory.review.items())
    elif sys.stdin.isatty() and sys.stdout.isatty():
        go_through(memory, "hitherto review --undo")
    elif print_doubts(memory.review.items()):
        warn(HOW.format("hitherto review"))


@subjects.command()
def merge(context: typer.Context, name: str, into: str) -> None:
    """Put all that is known under NAME on the page of INTO. NAME stays as an alias."""
    say(open_memory(context).merge_subjects(name, into=into).name)


@subjects.command()
def rename(context: typer.Context, name: str, new_name: str) -> None:
    """Give a subject another name. The old one stays as an alias."""
    say(open_memory(context).rename_subject(name, new_name).name)


@subjects.command()
def split(
    context: typer.Context,
    name: str,
    new_name: str,
    ids: Annotated[
        list[str] | None, typer.Argument(help="The facts to move. Default: those that name NEW_NAME.")
    ] = None,
) -> None:
    """Move some of the facts about NAME to a subject of their own."""
    say(open_memory(context).split_subject(name, new_name, ids or ()).name)


def go_through(memory: "Memory", undo: str) -> None:
    """Ask about each item in turn, and apply the answers together."""
    doubts = memory.review.items()
    answers: dict[str, list[str]] = {"a": [], "r": []}
    corrections: dict[str, str] = {}
    for number, doubt in enumerate(doubts, 1):
        _print(doubt, f"{number}/{len(doubts)}")
        answer = input("  [a]ccept, [r]eject, [c]orrect, Enter to skip, [q] to finish: ").strip().lower()[:1]
        if answer == "q":
            break
        if answer == "c" and doubt.reason != "same subject" and (text := input("  It should say: ").strip()):
            corrections[doubt.id] = text
        answers.get(answer, []).append(doubt.id)
    _decide(memory, answers["a"], answers["r"], corrections, undo) if doubts else print_doubts(doubts)


def print_doubts(doubts: "Sequence[Doubt]") -> bool:
    for doubt in doubts:
        _print(doubt, doubt.id)
    if not doubts:
        warn("Nothing needs a review.")
    return bool(doubts)


def _print(doubt: "Doubt", label: str) -> None:
    say(f"{label}  {doubt.reason}: {doubt.text}")
    say(f"  {doubt.why}", style="dim")


def _decide(memory: "Memory", accept: list[str], reject: list[str], correct: dict[str, str], undo: str) -> None:
    if "all" in accept and "all" in reject:
        raise InputError("Only one of --accept and --reject can take `all`.")
    for chosen in (each for each in (accept, reject) if "all" in each):
        named = {*accept, *reject, *correct}
        rest = [doubt for doubt in memory.review.items() if doubt.id not in named]
        chosen[:] = [*set(chosen) - {"all"}, *(doubt.id for doubt in rest if doubt.reason != "conflict")]
        if conflicts := sum(doubt.reason == "conflict" for doubt in rest):
            warn(f"`all` leaves out conflicts ({conflicts}). Decide each by its id.")
    count = memory.review.decide(accept=accept, reject=reject, correct=correct)
    warn(f"{count:,} decided. `{undo}` takes that back." if count else "Nothing was changed.")


def _ids(given: list[str] | None) -> list[str]:
    return [item for each in given or () for item in each.replace(",", " ").split()]
