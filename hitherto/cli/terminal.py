"""What every command shares: opening the store, and printing so that stored text cannot act on the terminal."""

import dataclasses
import json
import logging
import re
from collections.abc import Iterable, Sequence
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, ClassVar

import typer
from rich.console import Console, RenderableType
from rich.table import Table

if TYPE_CHECKING:
    from hitherto.library.memory import Memory
    from hitherto.settings import Settings

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
SessionName = Annotated[str, typer.Option("--session", "-s", help="The conversation's name.")]

out = Console(markup=False, emoji=False, highlight=False)
err = Console(markup=False, emoji=False, highlight=False, stderr=True)
_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


@dataclasses.dataclass(frozen=True)
class Options:
    home: Path | None
    env_file: Path | None
    space: str | None = None


def settings_of(context: typer.Context, **flags: Any) -> "Settings":
    from hitherto.settings import load

    return load(**vars(context.obj), **flags)


def open_memory(context: typer.Context, *, one_shot: bool = True, announce: bool = False, **flags: Any) -> "Memory":
    """The user's store, closed when the command ends. `flags` override settings."""
    from hitherto.library.memory import Memory

    settings = settings_of(context, **flags)
    if settings.space and not settings.store.is_dir():
        warn(f"The space {settings.space} is new. `hitherto spaces` lists the others.")
    if announce:
        say_what_is_covered(settings)
    return context.with_resource(Memory(settings=settings, one_shot=one_shot))


def say_what_is_covered(settings: "Settings") -> None:
    """For a command that looks after one store, where there are several."""
    from hitherto.memory.storage import spaces

    if others := [name for name in spaces.names(settings.home) if name != (settings.space or spaces.DEFAULT)]:
        warn(f"This covers the space {settings.space or spaces.DEFAULT} only, and not {', '.join(others)}.")


def on_screen(console: Console) -> bool:
    """Whether it writes to a terminal. Under FORCE_COLOR, rich's `is_terminal` says so of a pipe too."""
    return console.is_terminal and console.file.isatty()


def inert(text: object) -> str:
    """Text with its control characters spelt out."""
    return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], str(text).replace("\r\n", "\n"))


def say(text: object = "", style: str | None = None) -> None:
    out.print(inert(text), style=style, soft_wrap=True)


def warn(text: object) -> None:
    err.print(inert(text), style="yellow", soft_wrap=True)


class Warnings(logging.Handler):
    """Prints what is logged. While a turn is shown its notices are held, since they come as its events too."""

    held: ClassVar[list[str] | None] = None

    def emit(self, record: logging.LogRecord) -> None:
        if getattr(record, "is_notice", False) and Warnings.held is not None:
            Warnings.held.append(record.getMessage())
        else:
            warn(record.getMessage())


def ask(question: str) -> str:
    try:
        return err.input(question, markup=False).strip()
    except EOFError:
        return ""


def confirm(question: str) -> bool:
    """Ask on stderr. Anything but a yes, including no answer at all, is a no."""
    return ask(f"{question} [y/N] ").lower() in ("y", "yes", "是", "好")


def print_json(value: object) -> None:
    text = json.dumps(value, default=_jsonable, ensure_ascii=False, indent=2)
    print(_CONTROL.sub(lambda found: f"\\u{ord(found[0]):04x}", text))


def print_table(headers: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A table for a person, or one line a row for a pipe, where wrapping would defeat grep."""
    cells = [["" if cell is None else inert(cell) for cell in row] for row in rows]
    if not on_screen(out):
        for row in cells:
            print("\t".join(" ".join(cell.split()) for cell in row))
        return
    table = Table(box=None, header_style="dim", pad_edge=False)
    for header in headers:
        table.add_column(header, overflow="fold", no_wrap=header == "id")
    for row in cells:
        renderables: list[RenderableType] = list(row)
        table.add_row(*renderables)
    out.print(table)


def _jsonable(value: object) -> object:
    if isinstance(value, date):
        return value.isoformat()
    return vars(value) if dataclasses.is_dataclass(value) else str(value)
