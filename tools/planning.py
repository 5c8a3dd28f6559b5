"""The plan tool. A compaction carries the latest plan into the next window."""

from hitherto.memory.errors import InputError
from hitherto.tools.registry import tool
from hitherto.tools.scope import Scope

SHARE = 0.6  # of a result's room, which is within what a compaction keeps for its notes


@tool(writes=True, echoes=True)
def update_plan(scope: Scope, plan: str) -> str:
    """Keep a short checklist for work of several steps. Send it whole each time, empty when done."""
    if (tokens := scope.cost(plan)) > (most := int(scope.room * SHARE)):
        raise InputError(f"The plan takes {tokens} tokens, and {most} can be kept. Shorten it.")
    scope.journal.set_plan(plan, source=scope.source)
    return "Plan kept." if plan.strip() else "Plan ended."
