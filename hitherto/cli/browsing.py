"""The command that lists what was said in order."""

from typing import TYPE_CHECKING, Annotated

import typer

from hitherto.cli.terminal import AsJson, open_memory, print_json, print_table, warn
from hitherto.memory.messages import Message
from hitherto.memory.text import clip, one_line

if TYPE_CHECKING:
    from hitherto.memory import Fact, Listing, Sitting

commands = typer.Typer()


@commands.command(rich_help_panel="Remember")
def browse(
    context: typer.Context,
    period: Annotated[str | None, typer.Argument(help='Such as 2026-03, yesterday or "last week".')] = None,
    since: Annotated[str | None, typer.Option(help="From this date or time, as 2026-01-31.")] = None,
    until: Annotated[str | None, typer.Option(help="Up to and including this one.")] = None,
    about: Annotated[str | None, typer.Option(help="Only the messages and facts that have this name.")] = None,
    speaker: Annotated[str | None, typer.Option(help="A name, or user or assistant.")] = None,
    session: Annotated[str | None, typer.Option("--session", "-s", help="A conversation's name, or last.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most in a page.")] = 50,
    after: Annotated[str | None, typer.Option(help="Go on where the page before ended.")] = None,
    outline: Annotated[
        bool | None,
        typer.Option("--outline/--messages", help="List sittings or messages. A long period's table is an outline."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """List a period, a conversation, a speaker or a subject, oldest first."""
    from hitherto.memory import Outline

    views = open_memory(context).views
    chosen = views.timeline.select(
        since=since or period, until=until or period, about=about, speaker=speaker, session=session
    )
    outline = bool(outline) if as_json else outline
    page = views.timeline.listing(chosen, limit, after, outline=outline)
    if as_json:
        print_json({"items": page.items, "total": page.total, "next": page.next})
        return
    print_listing(page)
    if page.next:
        warn(f"For the next page, add --after {page.next}")
    if isinstance(page, Outline) and page.items:
        warn("This is an outline of the sittings. --messages lists every message.")


def print_listing(page: "Listing[Message | Fact] | Listing[Sitting]") -> None:
    if page.items:
        print_table(("id", "time", "from", "text"), map(_row, page.items))
    warn(f"{page.total:,} in all." if page.total else "Nothing matches.")


def _row(item: "Message | Fact | Sitting") -> tuple[str, str, str, str]:
    from hitherto.memory import Fact, who

    if isinstance(item, Message):
        return item.id, f"{item.at:%Y-%m-%d %H:%M}", who(item), clip(item.words, 600)
    if isinstance(item, Fact):
        ended = f"(until {item.valid_to:%Y-%m-%d}) " if item.valid_to else ""
        return item.id, f"{item.valid_from:%Y-%m-%d %H:%M}", "fact", ended + clip(item.text, 600)
    said = " / ".join(clip(one_line(message.words), 80) for message in item.highlights)
    return item.highlights[0].id, f"{item.start:%Y-%m-%d %H:%M}", f"{item.messages} in {item.session}", said
