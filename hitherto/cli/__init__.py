"""The `hitherto` command. Data goes to stdout, and progress and errors to stderr."""

import gc
import logging
import sys
from pathlib import Path
from typing import Annotated

import typer

from hitherto.cli import (
    browsing,
    coding_agents,
    conversation,
    facts,
    forgetting,
    learned,
    maintenance,
    review,
    search,
    serving,
    setup,
    show,
    todos,
    transfer,
    usage,
)
from hitherto.cli.terminal import Options, Warnings, warn
from hitherto.memory.errors import HithertoError

app = typer.Typer(
    pretty_exceptions_enable=False, add_completion=False, context_settings={"help_option_names": ["-h", "--help"]}
)
for module in (
    setup,
    conversation,
    facts,
    todos,
    forgetting,
    search,
    browsing,
    learned,
    review,
    show,
    usage,
    serving,
    coding_agents,
    transfer,
    maintenance,
):
    app.add_typer(module.commands)


@app.callback(invoke_without_command=True)
def root(
    context: typer.Context,
    home: Annotated[Path | None, typer.Option(help="The store's folder, instead of HITHERTO_HOME.")] = None,
    space: Annotated[str | None, typer.Option(help="A separate store with the same settings, such as work.")] = None,
    env_file: Annotated[Path | None, typer.Option(help="Read settings from this file too.")] = None,
    session: Annotated[str, typer.Option(help="The conversation, when no command is given.")] = "main",
) -> None:
    """A personal assistant that remembers. With no command, it starts the chat."""
    context.obj = Options(home, env_file, space)
    if context.invoked_subcommand is None:
        conversation.chat(context, session=session)


def main() -> None:
    gc.set_threshold(100_000)  # at 700, the collector goes through all that an SDK imports again and again
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]  # whatever the locale, Chinese must print
    if sys.stdin and not sys.stdin.isatty():  # on Windows a pipe would have the locale's encoding
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="surrogateescape", newline=None)  # type: ignore[union-attr]
    logging.getLogger("hitherto").addHandler(Warnings(logging.WARNING))
    try:
        app()
    except (HithertoError, OSError) as error:
        warn(str(error))
        sys.exit(1)
