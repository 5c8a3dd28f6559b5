"""`hitherto setup`: a model, an import, a backup folder and web search. Every step can be skipped."""

import os
import sys
from collections.abc import Callable
from getpass import getpass
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from hitherto.cli import transfer
from hitherto.cli.terminal import ask, confirm, say, settings_of, warn
from hitherto.memory.errors import HithertoError, InputError

if TYPE_CHECKING:
    from hitherto.settings import Settings

commands = typer.Typer()
_COMPATIBLE = "openai:"


@commands.command(rich_help_panel="Converse")
def setup(context: typer.Context) -> None:
    """Connect a model, import your history, and choose a backup folder and web search."""
    say("Enter skips a step, and keeps what is set. You can run `hitherto setup` again at any time.")
    steps: dict[str, Callable[[typer.Context], None]] = {
        "Model": _model,
        "Your history": _history,
        "Backups": _backups,
        "Web search": _web_search,
    }
    for number, (title, step) in enumerate(steps.items(), 1):
        say(f"\n{number} of {len(steps)}: {title}", style="bold")
        while not _worked(step, context):
            pass
    say("\nReady. `hitherto` chats here, and `hitherto serve` in your browser.", style="bold")


def offer(context: typer.Context) -> None:
    """At the very first start, if someone is there to answer."""
    from hitherto.library.providers import connect

    settings = settings_of(context)
    is_new = not any((settings.home / name).exists() for name in ("memory.db", "spaces", ".env", "config.toml"))
    if is_new and sys.stdin.isatty() and sys.stdout.isatty() and connect(settings.model, settings) is None:
        answer = ask("This is your first start. Connect a model and set hitherto up now? [Y/n] ")
        if answer.lower() in ("", "y", "yes", "是", "好"):
            setup(context)


def _worked(step: Callable[[typer.Context], None], context: typer.Context) -> bool:
    try:
        step(context)
    except typer.Exit:  # the step has said why
        return False
    except (HithertoError, OSError) as error:
        warn(f"{error}\nNothing was changed. Try again, or press Enter to skip this step.")
        return False
    return True


def _model(context: typer.Context) -> None:
    from hitherto.library.providers import connect

    settings = settings_of(context)
    if connect(settings.model, settings):
        say(f"The model is {settings.model}.")
    say("1. Claude, with an Anthropic API key\n2. A server on this machine, such as Ollama or LM Studio")
    if not (choice := ask("Which? ")):
        return
    if choice not in ("1", "2"):
        raise InputError("Type 1 or 2.")
    if chosen := _claude(settings) if choice == "1" else _local(settings):
        from hitherto.library import model_check

        say(f"Checking {chosen['model']} with one small request…")
        model_check.check(settings_of(context, **chosen))
        _keep(settings, chosen, "It answers.")


def _claude(settings: "Settings") -> dict[str, str]:
    question = "Your key from console.anthropic.com (it is not shown): "
    key = getpass(question).strip() if sys.stdin.isatty() else ask(question)
    default = type(settings).model_fields["model"].default
    model = default if settings.model.startswith(_COMPATIBLE) else settings.model
    return {"anthropic_api_key": key, "model": model} if key else {}


def _local(settings: "Settings") -> dict[str, str]:
    from hitherto.library.model_check import USUAL_SERVERS, models_at

    own, key = settings.openai_base_url, settings.openai_api_key
    secret = key.get_secret_value() if key and own else None
    found = [(url, name) for url in ([own] if own else USUAL_SERVERS) for name in models_at(url, secret) or ()]
    if not found:
        if not (url := ask("No server with a model was found. Its address, such as http://127.0.0.1:11434/v1: ")):
            return {}
        if not (found := [(url, name) for name in models_at(url) or ()]):
            raise InputError(f"Nothing at {url} lists a model. Start the server, and download a model for it.")
    numbered = {str(number): each for number, each in enumerate(found, 1)}
    for number, (url, name) in numbered.items():
        say(f"{number}. {name} at {url}")
    if not (choice := ask("Which model? ")):
        return {}
    if choice not in numbered:
        raise InputError(f"Type a number from 1 to {len(found)}.")
    return {"openai_base_url": numbered[choice][0], "model": _COMPATIBLE + numbered[choice][1]}


def _history(context: typer.Context) -> None:
    say("hitherto can import an export from ChatGPT, Claude or Gemini, your chats, or a folder of notes.")
    if path := _path("The file or folder: "):
        transfer.import_(context, path, embed=False)


def _backups(context: typer.Context) -> None:
    from hitherto.library.memory import Memory

    settings = settings_of(context)
    say("A backup is made daily on this disk. An encrypted copy can go to another disk or a synced folder.")
    if settings.backup_folder:
        say(f"It goes to {settings.backup_folder}.")
    if folder := _path("The folder: "):
        folder.mkdir(exist_ok=True)
        with Memory(settings=settings_of(context, backup_folder=folder), one_shot=True) as memory:
            memory.backups.make()
            key = memory.backups.folder and memory.backups.folder.key_file
        _keep(settings, {"backup_folder": str(folder)}, "The first copy is there.")
        if not settings.backup_key:
            warn(f"Keep a copy of its key, {key}, somewhere else. Without it the backups cannot be read.")


def _web_search(context: typer.Context) -> None:
    settings = settings_of(context)
    if settings.model.startswith(_COMPATIBLE):
        say("This model can search the web through an MCP server. docs/web-search.md shows one.")
    elif settings.web_search:
        if confirm("Web search is on. Turn it off?"):
            _keep(settings, {"web_search": "false"}, "It is off.")
    elif confirm("Let Claude search the web and open links? A search costs about a cent, plus the pages' tokens."):
        _keep(settings, {"web_search": "true"}, "It is on.")


def _path(question: str) -> Path | None:
    """As it was typed, or as a terminal quotes a file that is dropped on it."""
    typed = ask(question).strip("\"'").replace("\\ ", " ")
    try:
        return Path(typed).expanduser().absolute() if typed else None
    except RuntimeError:
        raise InputError(f"There is no home folder for {typed}.") from None


def _keep(settings: "Settings", values: dict[str, str], news: str) -> None:
    from hitherto.settings import keep, variable_of

    say(f"{news} Saved in {keep(settings.home, values)}, which only you can read.")
    for name, value in values.items():
        if (os.environ.get(variable_of(name)) or value) != value:
            warn(f"{variable_of(name)} is also set in your environment, which comes first. Unset it there.")
