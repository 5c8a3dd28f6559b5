"""Commands that open the memory to a browser and to other programs."""

from contextlib import suppress
from typing import Annotated

import typer

from hitherto.cli import setup
from hitherto.cli.options import Budget, Folders, ModelName
from hitherto.cli.terminal import open_memory, say, settings_of, warn
from hitherto.memory.errors import InputError

commands = typer.Typer()
PANEL = "Serve"


@commands.command(rich_help_panel=PANEL)
def serve(
    context: typer.Context,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The port, or 0 for any that is free.")] = 8765,
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    names: Annotated[
        list[str] | None,
        typer.Option("--allow-host", help="Another name that the server is reached by. Can be repeated."),
    ] = None,
    origins: Annotated[
        list[str] | None,
        typer.Option("--allow-origin", help="A chat app's page that may call /v1 with the token. Can be repeated."),
    ] = None,
    budget: Budget = None,
    model: ModelName = None,
    folders: Folders = None,
) -> None:
    """Run the web page and the HTTP API, and send reminders."""
    from hitherto.agent.offline import HOW_TO_CONNECT
    from hitherto.library.notifications import notifying
    from hitherto.library.providers import connect
    from hitherto.web import clock
    from hitherto.web.server import Server

    setup.offer(context)
    memory = open_memory(context, one_shot=False, budget=budget, model=model, folders=folders or None)
    if connect(memory.settings.model, memory.settings) is None:
        warn(HOW_TO_CONNECT)
    clock.resume(memory.settings.home)
    memory.watch(memory.settings.watched)
    context.with_resource(notifying(memory))
    server = Server(memory, host, port, names or [], origins or [])
    if not server.is_local:
        warn("Other machines can reach this address, and nothing is encrypted. Use an SSH tunnel or a proxy with TLS.")
    warn("Open this link to sign in. It holds the token, so keep it to yourself. Ctrl-C stops the server.")
    say(server.link)
    with suppress(KeyboardInterrupt):
        server.run()


@commands.command(rich_help_panel=PANEL)
def notify(context: typer.Context) -> None:
    """Send a test message to each address in the setting `notify`."""
    from hitherto.library.notifications import Channels

    if not (settings := settings_of(context)).notify:
        raise InputError("No address is set. Set HITHERTO_NOTIFY to one, such as ntfys://HOST/TOPIC.")
    Channels(settings).send("This is a test. Reminders come here while `hitherto serve` runs.")
    say("Sent.")


@commands.command(rich_help_panel=PANEL)
def mcp(
    context: typer.Context,
    allow_pins: Annotated[
        bool, typer.Option("--allow-pins", help="Let the client pin facts and replace pinned ones.")
    ] = False,
    personal: Annotated[
        bool, typer.Option("--no-project", help="Save facts as your own, even when started in a repository.")
    ] = False,
) -> None:
    """Serve the memory tools to an MCP client, over stdio."""
    from hitherto.integrations import mcp_server

    memory = open_memory(context, one_shot=False)
    memory.watch(memory.settings.watched)
    memory.backups.start()
    mcp_server.serve(memory, allow_pins=allow_pins, personal=personal)
