"""Commands for what hitherto has learned: seeing it, undoing it, and having it read your history."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from hitherto.cli.converse import ModelName
from hitherto.cli.facts import print_facts
from hitherto.cli.terminal import AsJson, confirm, err, inert, open_memory, print_json, print_table, say, warn

if TYPE_CHECKING:
    from hitherto.library import Memory
    from hitherto.memory.learning.reading import Why
    from hitherto.memory.records.facts import Fact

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
    """Make a change that was proposed to a pinned fact."""
    say(open_memory(context).learning.accept(item).id)


@commands.command(rich_help_panel=PANEL)
def learn(
    context: typer.Context,
    imports: Annotated[bool, typer.Option(help="Read imported conversations and notes too.")] = True,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the estimate.")] = False,
    model: ModelName = None,
    as_json: AsJson = False,
) -> None:
    """Have the model read all that it has not, after an estimate of the cost. If stopped, it resumes."""
    from rich.progress import MofNCompleteColumn, Progress

    from hitherto.learning import Tutor
    from hitherto.memory.learning.finding import Learned

    memory = open_memory(context, announce=True, model=model)
    why: list[Why] = ["new", "history", "import"] if imports else ["new", "history"]
    tutor, done = Tutor(memory, memory.settings), Learned()
    estimate = tutor.estimate(why)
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
            for done in tutor.read_all(why):
                progress.update(task, completed=done.read)
    except KeyboardInterrupt:
        warn("Stopped. What was learned is kept, and the same command carries on from there.")
        raise typer.Exit(130) from None
    if as_json:
        return print_json(done)
    counts = (
        f"{done.added:,} learned, {done.repeated:,} known already, {done.proposed:,} proposed, {done.dropped:,} dropped"
    )
    return say(
        f"Read {done.read:,} messages: {counts}. `hitherto about` shows them." if done.read else "Nothing is unread."
    )


def print_about(memory: "Memory", name: str | None) -> None:
    if name:
        subject = memory.about(name)
        say(f"{subject.name} (also {', '.join(subject.aliases)})" if subject.aliases else subject.name, style="bold")
        _print_sections({"Now": subject.facts, "Earlier": subject.earlier})
        if subject.events:
            say(f"\nEvents ({len(subject.events)})", style="bold")
            print_table(("id", "on", "event"), [(event.id, event.on, event.text) for event in subject.events])
        if not (subject.facts or subject.events or subject.earlier):
            warn("Nothing has been learned under that name. `hitherto browse --about NAME` lists what was said.")
        return
    portrait = memory.portrait()
    _print_sections({"In every conversation": portrait.profile, "Recalled when it matters": portrait.other})
    for proposal in portrait.proposals:
        say(f"\nProposed in place of the pinned {proposal.replaces}: {proposal.text}", style="yellow")
        say(f"hitherto accept {proposal.id}, or hitherto reject {proposal.id}", style="dim")
    if portrait.subjects:
        say("\nPeople, places and topics", style="bold")
        say(", ".join(f"{name} ({count})" for name, count in portrait.subjects.items()))
    if not (portrait.profile or portrait.other):
        warn("Nothing is known yet. Talk for a while, or run `hitherto learn` to have your history read.")


def print_news(memory: "Memory", prefix: str) -> None:
    """What was learned since the user last looked, and from which words. `prefix` begins a command where they are."""
    from hitherto.memory.records.facts import Fact

    news = memory.learning.unshown()
    for each in news[-_TOLD:]:
        what, ways = ("learned", ["reject"]) if isinstance(each, Fact) else ("proposed", ["accept", "reject"])
        basis = memory.views.basis(each.text, each.sources)
        err.print(inert(f"· {what}: {each.text}"), style="cyan", soft_wrap=True)
        commands = " or ".join(f"{prefix}{way} {each.id}" for way in ways)
        err.print(inert(f"  from “{basis.words if basis else ''}” · {commands}"), style="dim", soft_wrap=True)
    if len(news) > _TOLD:
        err.print(f"· and {len(news) - _TOLD:,} more, which {prefix}about lists", style="dim")


def _print_sections(sections: "dict[str, Sequence[Fact]]") -> None:
    for title, facts in sections.items():
        if facts:
            say(f"\n{title}", style="bold")
            print_facts(facts)
