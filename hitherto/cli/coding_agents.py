"""Commands that put the memory behind a coding agent."""

from pathlib import Path
from typing import Annotated

import typer

from hitherto.cli.terminal import AsJson, confirm, open_memory, print_json, print_table, say, settings_of, warn
from hitherto.memory.errors import InputError

commands = typer.Typer()
PANEL = "Serve"
Personal = Annotated[
    bool, typer.Option("--personal", help="Also give it your profile, events and personal conversations.")
]


@commands.command(rich_help_panel=PANEL)
def connect(
    context: typer.Context,
    client: Annotated[str, typer.Argument(help="claude-code, codex or gemini.")],
    personal: Personal = False,
    undo: Annotated[bool, typer.Option("--undo", help="Take hitherto's hooks out again.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
) -> None:
    """Give a coding agent the memory, by adding hooks to its settings."""
    from hitherto.integrations.connect import CLIENTS, client_named, command_for, plan

    chosen = CLIENTS[name := client_named(client)]
    command = (
        None if undo else command_for(name, settings_of(context), personal=personal, env_file=context.obj.env_file)
    )
    change = plan(chosen, command)
    if change.after == change.before:
        return warn(f"{chosen.title} is {'not connected' if undo else 'connected already'}. Nothing was changed.")
    for line in change.diff():
        say(line, {"+": "green", "-": "red"}.get(line[:1]))
    if not undo:
        given = "and your personal memories too" if personal else "and nothing else unless you add --personal"
        warn(
            f"hitherto will store your prompts and the final answers. {chosen.title}, and whoever runs its "
            f"model, will get your pins, your instructions and what belongs to the project, {given}."
        )
    if not yes and not confirm(f"Change {change.path}?"):
        raise InputError("Nothing was changed.")
    change.apply()
    if undo:
        return warn(f"{chosen.title} is disconnected. What was stored stays until you forget it.")
    warn(f"Connected. Start {chosen.title} again. {chosen.afterwards}".strip())
    if not open_memory(context).semantic.embedder.is_prepared:
        warn("Run `hitherto doctor` once. Until it has fetched the embedding model, prompts get no memories.")
    return None


@commands.command(rich_help_panel=PANEL, context_settings={"ignore_unknown_options": True, "allow_extra_args": True})
def hook(
    context: typer.Context,
    client: Annotated[str | None, typer.Argument(help="claude-code, codex or gemini. The event tells too.")] = None,
    personal: Personal = False,
) -> None:
    """Answer a coding agent's event on stdin. `connect` has the agent run this."""
    from hitherto.integrations import hook_command

    hook_command.run(hook_command.Options(**vars(context.obj), client=client, personal=personal))


@commands.command(rich_help_panel=PANEL)
def projects(
    context: typer.Context,
    exclude: Annotated[Path | None, typer.Option(help="Store nothing more from this folder, or any under it.")] = None,
    include: Annotated[Path | None, typer.Option(help="Undo --exclude for this folder.")] = None,
    as_json: AsJson = False,
) -> None:
    """List the projects that coding agents have worked in, or exclude one."""
    known = open_memory(context).projects
    if exclude:
        if not exclude.expanduser().is_dir():
            raise InputError(f"There is no folder {exclude}.")
        warn(f"Nothing more is stored from {known.exclude(exclude.expanduser()).root}. What was stored stays.")
    if include:
        root = known.exclude(include.expanduser(), undo=True).root
        warn(f"{root} is {'still under an excluded folder' if known.is_excluded(root) else 'not excluded'}.")
    if as_json:
        return print_json(known.all())
    rows = [(each.folder, each.facts, each.conversations, "excluded" * each.excluded) for each in known.all()]
    return print_table(("folder", "facts", "conversations", ""), rows)
