"""Commands that look after the store."""

import os
import sys
from collections.abc import Iterator
from datetime import datetime
from getpass import getpass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hitherto.cli.terminal import (
    AsJson,
    open_memory,
    print_json,
    print_table,
    say,
    say_what_is_covered,
    settings_of,
    warn,
)
from hitherto.memory.errors import HithertoError

if TYPE_CHECKING:
    from hitherto.memory import Check
    from hitherto.settings import Settings

commands = typer.Typer()
PANEL = "Look after the store"


@commands.command(rich_help_panel=PANEL)
def backup(
    context: typer.Context,
    path: Annotated[
        str | None,
        typer.Argument(help="A new file, or a folder to put one in. Without it, the daily backup is made now."),
    ] = None,
    give_up: Annotated[
        bool, typer.Option("--give-up", help="Stop waiting for a backup folder that an erasure could not reach.")
    ] = False,
) -> None:
    """Copy the whole store to one file. It is safe while other programs write."""
    memory = open_memory(context, announce=True)
    for place in memory.backups.give_up() if give_up else ():
        warn(f"No longer waiting for {place}. If its old copies turn up there, they are still deleted.")
    if path is None:
        say(memory.backups.make())
        return
    target = Path(path)
    if target.is_dir() or path.endswith(("/", os.sep)):
        target /= "-".join(filter(None, ("hitherto", memory.settings.space, f"{datetime.now():%Y%m%d-%H%M%S}.db")))
    memory.transfers.backup(target)
    say(target)


@commands.command(rich_help_panel=PANEL)
def restore(
    context: typer.Context,
    path: Annotated[Path, typer.Argument(help="A backup, or an encrypted copy of one.")],
) -> None:
    """Replace the store with a backup. It checks the backup first, and keeps the store that was there."""
    from hitherto.memory import restore

    say_what_is_covered(settings := settings_of(context))
    restored = restore(settings.store, path, _key_for(path, settings))
    warn(f"Restored from {path}.")
    if restored.previous:
        warn(f"The store that was there is now {restored.previous}. The next `forget` deletes it.")
    if restored.unforgotten:
        warn(f"The backup holds {restored.unforgotten:,} facts or messages that you had forgotten. They are back.")


@commands.command(rich_help_panel=PANEL)
def doctor(context: typer.Context, as_json: AsJson = False) -> None:
    """Check the settings, the model, the database, both indexes and the model files, and say how to mend each."""
    checks = []
    for check in _checks(context):
        checks.append(check)
        if not as_json:
            say(f"{'ok   ' if check.ok else 'FAULT'} {check.name}: {check.finding}", style=None if check.ok else "red")
            if check.remedy:
                say(f"      {check.remedy}")
    if as_json:
        print_json([vars(check) | {"ok": check.ok} for check in checks])
    raise typer.Exit(0 if all(check.ok for check in checks) else 1)


@commands.command("spaces", rich_help_panel=PANEL)
def list_spaces(context: typer.Context, as_json: AsJson = False) -> None:
    """List the spaces. Each is a separate store, made by the first `hitherto --space NAME ...`."""
    from hitherto.memory.storage import spaces

    home = settings_of(context).home
    found = {name: spaces.folder(home, spaces.checked_name(name)) for name in spaces.names(home)}
    if as_json:
        print_json([{"name": name, "path": path} for name, path in found.items()])
    else:
        print_table(("space", "folder"), found.items())


def _key_for(backup: Path, settings: "Settings") -> str | None:
    """On a new machine the key is asked for, which keeps it out of the shell's history."""
    from hitherto.memory.storage import backup_folder, encryption

    if settings.backup_key:
        return settings.backup_key.get_secret_value()
    key = backup_folder.stored_key(settings.home / backup_folder.KEY_FILE)
    if not key and sys.stdin.isatty() and backup.is_file() and encryption.is_encrypted(backup):
        return getpass("The backup's key: ").strip()
    return key


def _model_check(settings: "Settings") -> "Iterator[Check]":
    from hitherto.library import model_check
    from hitherto.library.providers import connect
    from hitherto.memory import Check

    try:
        if connect(settings.model, settings):
            model_check.check(settings)
            yield Check("model", f"{settings.model} answers")
    except HithertoError as error:
        yield Check("model", f"{settings.model} does not answer", f"{error} `hitherto setup` connects another.")


def _checks(context: typer.Context) -> "Iterator[Check]":
    from hitherto.library import model_learning
    from hitherto.memory import Check, tokens
    from hitherto.memory.network import vocabulary

    stage = "settings"
    try:
        settings = settings_of(context)
        keyed = settings.anthropic_api_key or settings.model.startswith("openai:")
        yield Check(stage, f"the model is {settings.model}" + ("" if keyed else ", but ANTHROPIC_API_KEY is not set"))
        yield from _model_check(settings)
        stage = "database"
        memory = open_memory(context, announce=True)
    except HithertoError as error:
        yield Check(stage, "cannot be read", str(error))
        return
    yield from memory.health.in_full()
    summary, *sittings = model_learning.set_aside(memory) or [""]
    waiting = " ".join(model_learning.status(memory, settings)) or "nothing is waiting"
    yield Check("learning", "; ".join(sittings) or waiting, summary or None)
    if tokens.has_vocabulary():
        yield Check("token vocabulary", f"{vocabulary.REPOSITORY} loads")
    else:
        yield Check("token vocabulary", "it cannot be downloaded", "Connect to the network and run this once more.")
