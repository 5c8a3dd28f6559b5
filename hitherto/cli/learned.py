"""Commands for what hitherto has learned: seeing it, undoing it, and having it read your history."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from hitherto.cli.facts import print_facts
from hitherto.cli.options import ModelName
from hitherto.cli.terminal import AsJson, confirm, err, inert, open_memory, print_json, print_table, say, warn

if TYPE_CHECKING:
    from hitherto.library.memory import Memory
    from hitherto.memory import Fact, Subject, Undecided

commands = typer.Typer()
PANEL = "Learn"
_TOLD = 8  # things that were learned, which the chat shows at a time


@commands.command(rich_help_panel=PANEL)
def about(
    context: typer.Context,
    name: Annotated[str | None, typer.Argument(help="A person, a place or a topic. Default: you.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show what is known about you, or about someone or something in your life."""
    memory = open_memory(context)
    if as_json:
        print_json(memory.portrait() if name is None else memory.about(name))
    else:
        print_about(memory, name)


@commands.command(rich_help_panel=PANEL)
def reject(context: typer.Context, item: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Undo a learned fact, or turn down a proposed change. It is not learned again, and your messages stay."""
    open_memory(context).reject(item)
    warn("Rejected.")


@commands.command(rich_help_panel=PANEL)
def accept(context: typer.Context, item: Annotated[str, typer.Argument(metavar="ID")]) -> None:
    """Make a change that was only proposed."""
    say(open_memory(context).learning.accept(item).id)


@commands.command(rich_help_panel=PANEL)
def learn(
    context: typer.Context,
    imports: Annotated[bool, typer.Option(help="Read imported conversations and notes too.")] = True,
    again: Annotated[bool, typer.Option("--again", help="Read everything once more. Your rejections hold.")] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the estimate.")] = False,
    model: ModelName = None,
    as_json: AsJson = False,
) -> None:
    """Have the model read all that it has not, after an estimate of the cost. If stopped, it resumes."""
    from rich.progress import MofNCompleteColumn, Progress

    from hitherto.library.model_learning import ModelLearning, everything
    from hitherto.memory import Learned

    memory = open_memory(context, announce=True, model=model)
    why = everything(imports=imports)
    learning, done = ModelLearning(memory, memory.settings), Learned()
    estimate = learning.estimate(why, again=again)
    cost = "an unknown price" if estimate.cost is None else f"about ${max(estimate.cost, 0.01):,.2f}"
    if estimate.messages:
        size = f"about {estimate.tokens:,} tokens in {estimate.requests:,} requests"
        warn(
            f"{estimate.messages:,} of your messages would go to {estimate.model}, with the replies: {size}, at {cost}."
        )
    if dry_run:
        return print_json(estimate) if as_json else None
    if estimate.messages and not (yes or confirm("Send them?")):
        warn("Nothing was sent.")
        raise typer.Exit(1)
    try:
        with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=err, transient=True) as progress:
            task = progress.add_task("Reading", total=estimate.messages)
            for done in learning.read_all(why, again=again):
                progress.update(task, completed=done.read)
    except KeyboardInterrupt:
        warn("Stopped. What was learned is kept, and `hitherto learn` carries on from there.")
        raise typer.Exit(130) from None
    if as_json:
        return print_json(done)
    counts = (
        f"{done.added:,} learned, {done.repeated:,} known already, {done.proposed:,} proposed, {done.dropped:,} dropped"
    )
    return say(
        f"Read {done.read:,} messages: {counts}. `hitherto about` shows them."
        if estimate.messages
        else "Nothing is unread."
    )


def print_about(memory: "Memory", name: str | None) -> None:
    from hitherto.library import model_learning

    if name:
        _print_subject(memory.about(name))
        return
    portrait = memory.portrait()
    _print_sections({"In every conversation": portrait.profile, "Recalled when it matters": portrait.other})
    for proposal in portrait.proposals:
        say(f"\n{_as_choice(memory, proposal)}", style="yellow")
        say(f"hitherto accept {proposal.id}, or hitherto reject {proposal.id}", style="dim")
    if portrait.subjects:
        say("\nPeople, places and topics", style="bold")
        say(", ".join(f"{name} ({count})" for name, count in portrait.subjects.items()))
    if not (portrait.profile or portrait.other):
        warn("Nothing is known yet.")
    if doubts := len(memory.review.items()) - len(portrait.proposals):
        warn(f"{doubts:,} more to check, such as imports for the profile or what may be stale: `hitherto review`.")
    clipped = [model_learning.CLIPPED] if memory.learning.was_clipped(told=True) else []
    for line in (*clipped, *model_learning.status(memory, memory.settings), *model_learning.set_aside(memory)):
        warn(line)


def print_news(memory: "Memory", prefix: str) -> None:
    """What was learned since the user last looked, and from which words. `prefix` begins a command where they are."""
    from hitherto.library.model_learning import CLIPPED
    from hitherto.memory import Fact

    if memory.learning.was_clipped(told=True):
        warn(CLIPPED)
    news = memory.learning.unshown()
    for each in news[-_TOLD:]:
        learned = isinstance(each, Fact)
        what = f"learned: {each.text}" if isinstance(each, Fact) else _as_choice(memory, each)
        basis = memory.views.facts.basis(each)
        err.print(inert(f"· {what}"), style="cyan", soft_wrap=True)
        commands = " or ".join(f"{prefix}{way} {each.id}" for way in (["reject"] if learned else ["accept", "reject"]))
        err.print(inert(f"  from “{basis.words if basis else ''}” · {commands}"), style="dim", soft_wrap=True)
    if len(news) > _TOLD:
        err.print(f"· and {len(news) - _TOLD:,} more, which {prefix}about lists", style="dim")


def _as_choice(memory: "Memory", proposal: "Undecided") -> str:
    old = memory.history(proposal.replaces)[-1] if proposal.replaces else None
    instead = f", in place of {'the pinned ' if old.pinned else ''}“{old.text}”" if old else ""
    return f"proposed{' as an instruction' if proposal.kind == 'instruction' else ''}: “{proposal.text}”{instead}"


def _print_subject(subject: "Subject") -> None:
    say(f"{subject.name} (also {', '.join(subject.aliases)})" if subject.aliases else subject.name, style="bold")
    if subject.meanings:
        say(f"This can mean {' or '.join(subject.meanings)}.")
    for heading, facts in (sections := subject.sections()).items():
        if heading == "Events":
            say(f"\nEvents ({len(facts)})", style="bold")
            print_table(("id", "on", "event"), [(event.id, event.when, event.text) for event in facts])
        else:
            _print_sections({heading: facts})
    if subject.todos:
        say("\nTodos", style="bold")
        print_table(("id", "due", "todo"), [(todo.id, todo.when, todo.text) for todo in subject.todos])
    if not sections:
        warn("Nothing has been learned under that name. `hitherto browse --about NAME` lists what was said.")


def _print_sections(sections: "dict[str, Sequence[Fact]]") -> None:
    for title, facts in sections.items():
        if facts:
            say(f"\n{title}", style="bold")
            print_facts(facts)
