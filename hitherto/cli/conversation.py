"""Commands that talk to the assistant."""

import gc
import sys
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hitherto.cli import setup
from hitherto.cli.options import Budget, Folders, ModelName
from hitherto.cli.terminal import AsJson, SessionName, on_screen, open_memory, out, print_json, say, warn
from hitherto.memory.errors import HithertoError, InputError
from hitherto.memory.media import utf8
from hitherto.memory.text import LIMITS

if TYPE_CHECKING:
    from hitherto.library.memory import Memory

commands = typer.Typer()
Only = Annotated[str | None, typer.Option("--tools", help="Offer only these tools, as a,b,c.")]
Private = Annotated[bool, typer.Option("--private", help="Off the record: read the memory, and store nothing.")]
Attach = Annotated[
    list[Path] | None,
    typer.Option("--attach", metavar="FILE", help="Send a PDF, a picture or a text. Can be repeated."),
]
Reflect = Annotated[bool | None, typer.Option("--reflect/--no-reflect", help="Have a critic check each answer.")]


@commands.command(rich_help_panel="Converse")
def chat(
    context: typer.Context,
    session: SessionName = "main",
    budget: Budget = None,
    model: ModelName = None,
    folders: Folders = None,
    only: Only = None,
    reflect: Reflect = None,
    private: Private = False,
    files: Attach = None,
) -> None:
    """Talk, carrying on where the conversation stopped."""
    from hitherto.cli.chat import Chat

    if not private:
        setup.offer(context)
    memory = open_memory(context, one_shot=False, budget=budget, model=model, folders=folders or None, reflect=reflect)
    Chat(memory, session, _names(only), private=private).run(files or ())


@commands.command(rich_help_panel="Converse")
def ask(
    context: typer.Context,
    text: Annotated[str, typer.Argument(help="What to say. Piped input is added after it.")] = "",
    session: SessionName = "main",
    budget: Budget = None,
    model: ModelName = None,
    folders: Folders = None,
    only: Only = None,
    reflect: Reflect = None,
    private: Private = False,
    files: Attach = None,
    as_json: AsJson = False,
) -> None:
    """Take one turn and print the answer."""
    from hitherto.cli.turn_view import OFF_THE_RECORD, TurnView, agent_for

    message = "\n\n".join(part for part in (text, _piped()) if part.strip())
    if not message:
        raise typer.BadParameter("Give some text, or pipe it in.")
    memory = open_memory(context, budget=budget, model=model, folders=folders or None, reflect=reflect)
    view = TurnView(streaming=(streaming := on_screen(out) and not as_json))  # a pipe cannot take back a draft
    if private:
        warn(OFF_THE_RECORD)
    agent = agent_for(memory, memory.session(session, private=private), view, only=_names(only))
    if agent.model:
        _load_side_by_side(memory, agent.model.name)
    reply = view.show(agent.stream(message, files=files or (), typed=None if message == text else len(text)))
    if not streaming:
        print_json(reply) if as_json else say(reply.text)
    if not private:
        _catch_up(memory)


@commands.command(rich_help_panel="Converse")
def report(
    context: typer.Context,
    text: Annotated[str, typer.Argument(help="Your own account of the day. Give - to pipe it in.")] = "",
    budget: Budget = None,
    model: ModelName = None,
    as_json: AsJson = False,
) -> None:
    """Write the daily report, from today's conversation, the todos and tomorrow's weather."""
    from hitherto.library.agent import daily_report

    written = daily_report(open_memory(context, budget=budget, model=model), _piped() if text == "-" else text)
    print_json(written) if as_json else say(written.text)


def _load_side_by_side(memory: "Memory", model: str) -> None:
    """The SDK's import is most of a single turn's wait. The embedding model loads meanwhile, as that needs no GIL."""
    from hitherto.library.providers import load_sdk
    from hitherto.memory import in_background

    loading = in_background(memory.semantic.embedder.warm_up, "embedder")
    gc.disable()  # an import leaves no garbage, and very many objects to look through
    load_sdk(model)
    gc.freeze()
    gc.enable()
    loading.exception()  # the turn meets it again, and says so


def _catch_up(memory: "Memory") -> None:
    """One request of learning, once the answer is out. Its failure is no failure of the command."""
    from hitherto.cli.learned import print_news
    from hitherto.library.model_learning import ModelLearning

    sys.stdout.flush()
    with suppress(HithertoError, KeyboardInterrupt):
        ModelLearning(
            memory, memory.settings.model_copy(update={"retries": 0, "timeout": min(memory.settings.timeout, 30)})
        ).step()
    print_news(memory, "hitherto ")


def _names(listed: str | None) -> list[str] | None:
    return None if listed is None else listed.replace(",", " ").split()


def _piped() -> str:
    if sys.stdin.isatty():
        return ""
    data = sys.stdin.buffer.read(4 * LIMITS["message"] + 1)
    if len(data) > 4 * LIMITS["message"]:
        raise InputError(f"The piped input is over the limit of {LIMITS['message']:,} characters.")
    return utf8.decoded(data, "The piped input").rstrip("\n")
