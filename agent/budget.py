"""Lowering a turn's budget to what the model's server holds."""

from dataclasses import replace

from hitherto.agent.models import context_size
from hitherto.agent.turn import Turn
from hitherto.memory import in_background
from hitherto.memory.errors import BudgetError

LOWERED = "The model server holds {:,} tokens, so the budget is {:,} and older turns are folded sooner. {}"
TOO_SMALL = "The model server holds only {:,} tokens, which leaves no room beside the instructions and tools. {}"


def fit(turn: Turn) -> None:
    wanted = turn.prompter.budget = turn.config.budget
    if (model := turn.config.model) is None:
        return
    size = turn.stop.wait(in_background(lambda: context_size.of(model), "context"))  # it may have a model to load
    if not size or (fitted := context_size.fitted(model, wanted)) == wanted:
        return
    for budget in (fitted, min(size, wanted)):  # the estimate is high, so even the second leaves room for a reply
        turn.config, turn.prompter.budget = replace(turn.config, budget=budget), budget
        try:
            turn.prompter.room()
        except BudgetError:
            continue
        turn.ledger.warn_once(f"context:{model.name}:{size}", LOWERED.format(size, budget, context_size.ADVICE))
        return
    raise BudgetError(TOO_SMALL.format(size, context_size.ADVICE))
