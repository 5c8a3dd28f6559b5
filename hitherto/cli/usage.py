"""Commands that account for the assistant's work."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from hitherto.cli.options import Budget, ModelName
from hitherto.cli.terminal import AsJson, open_memory, print_json, print_table, say, settings_of, warn
from hitherto.memory.errors import InputError, NotFoundError

if TYPE_CHECKING:
    from hitherto.evaluation.runner import Run
    from hitherto.memory import Step

commands = typer.Typer()


@commands.command(rich_help_panel="Inspect")
def stats(context: typer.Context, as_json: AsJson = False) -> None:
    """Count what is stored, what was spent each day, and how many steps a turn takes."""
    from hitherto.memory.storage.paging import Cursor

    memory = open_memory(context, announce=True)
    counts, days, p95 = (
        memory.views.overview.counts(),
        memory.views.usage.days(Cursor(), 30).items,
        memory.views.usage.steps_p95(),
    )
    if as_json:
        print_json({**counts, "spend": days, "steps_p95": p95})
        return
    print_table(("stored", ""), counts.items())
    if days:
        say()
        costs = [_dollars(d.cost) + (f" + {d.unpriced} at an unknown price" if d.unpriced else "") for d in days]
        rows = [
            (d.day, d.requests, d.input_tokens, d.cache_read_tokens, d.output_tokens, cost)
            for d, cost in zip(days, costs, strict=True)
        ]
        print_table(("day", "requests", "tokens in", "cached", "out", "cost"), rows)
        say(f"\nSteps per turn, 95th percentile: {p95}. The limit is {memory.settings.max_steps}.")


@commands.command("trace", rich_help_panel="Inspect")
def show_trace(
    context: typer.Context,
    turn: Annotated[str | None, typer.Argument(help="The id of the user's message. Default: the latest turn.")] = None,
    session: Annotated[str | None, typer.Option("--session", "-s", help="This conversation's latest turn.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show each step of a turn, with its time, tokens and cost."""
    from hitherto.memory.text import encodable

    views = open_memory(context).views
    found = encodable(turn) or views.usage.latest_turn(encodable(session))
    steps = list(views.usage.steps(found).values()) if found else []
    if turn and not steps:
        raise NotFoundError(f"No steps are recorded for {turn!r}. Give the id of a message that began a turn.")
    if as_json:
        print_json(steps)
    elif steps:
        say(f"{found} · {steps[0].session} · {steps[0].at:%Y-%m-%d %H:%M}", style="dim")
        headers = ("step", "name", "outcome", "seconds", "in", "cached", "out", "cost", "request")
        print_table(headers, [_step_row(step, nested=step.session != steps[0].session) for step in steps])
    else:
        warn("No model has taken a turn yet.")


@commands.command("eval", rich_help_panel="Inspect")
def evaluate(
    context: typer.Context,
    file: Annotated[Path | None, typer.Argument(help="Cases in TOML. Default: those that ship with hitherto.")] = None,
    save: Annotated[Path | None, typer.Option(help="Write this run to a JSON file.")] = None,
    compare: Annotated[Path | None, typer.Option(help="Compare with a run that was saved before.")] = None,
    budget: Budget = None,
    model: ModelName = None,
    as_json: AsJson = False,
) -> None:
    """Run cases against the model, each in a scratch store. The exit code is 1 if any fails."""
    from hitherto.evaluation import runner
    from hitherto.library.providers import require_model

    cases, earlier = runner.read_cases(file or runner.SHIPPED), compare and runner.read_run(compare)
    if save and (save.is_dir() or not save.parent.is_dir() or (file and save.resolve() == file.resolve())):
        raise InputError(f"The run cannot be saved as {save}. Name a file of its own, in a folder that exists.")
    settings = settings_of(context, budget=budget, model=model)
    require_model(settings)
    outcomes = []
    for case in cases:
        outcomes.append(outcome := runner.run_case(case, settings))
        line = f"{'pass' if outcome.passed else 'FAIL'}  {case.name} ({outcome.steps} steps, {_dollars(outcome.cost)})"
        (warn if as_json else say)("\n      ".join([line, *outcome.faults]))
    run = runner.Run.of(settings.model, outcomes)
    changes = {"fixed": run.newly(earlier, passed=True), "broken": run.newly(earlier, passed=False)} if earlier else {}
    if as_json:
        print_json(run.model_dump() | changes)
    else:
        say(f"\n{_summary(run)}" + (f"\nEarlier: {_summary(earlier)}" if earlier else ""))
        for change, names in changes.items():
            say(f"{change.capitalize()}: {', '.join(names) or 'none'}")
    if save:
        save.write_text(run.model_dump_json(indent=2), "utf-8")
    raise typer.Exit(0 if run.pass_rate == 1 else 1)


def _step_row(step: "Step", *, nested: bool) -> tuple[object, ...]:
    usage = (step.input_tokens, step.cache_read_tokens, step.output_tokens, _dollars(step.cost))
    shown = (None,) * len(usage) if step.kind == "tool" else usage
    return (
        f"↳ {step.kind}" if nested else step.kind,
        step.name,
        step.outcome,
        f"{step.seconds:.2f}",
        *shown,
        step.request_id,
    )


def _summary(run: "Run") -> str:
    passed = f"{sum(case.passed for case in run.cases)} of {len(run.cases)} passed ({run.pass_rate:.0%})"
    return f"{passed} on {run.model}, {run.steps} steps, cost {_dollars(run.cost)}"


def _dollars(cost: float | None) -> str:
    return "unknown" if cost is None else f"${cost:.4f}"
