"""When a turn has to stop calling tools and answer."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from hitherto.agent.ledger import Ledger
from hitherto.tools.registry import ToolResult


@dataclass(frozen=True)
class Limits:
    steps: int = 10
    seconds: float = 600
    cost: float = 1  # dollars

    def reached(self, step: int, ledger: Ledger, results: Sequence[ToolResult]) -> str | None:
        """Why this step must be the last, if it must."""
        reasons = {
            "repetition": any(times_seen(result, results) >= 3 for result in results),
            "cost_limit": ledger.charged >= self.cost,
            "time_limit": step > 1 and time.monotonic() - ledger.started >= self.seconds,
            "step_limit": step >= self.steps,
        }
        return next((reason for reason, holds in reasons.items() if holds), None)


def times_seen(result: ToolResult, results: Sequence[ToolResult]) -> int:
    """How often the same call gave the same result. A call whose result changes is polling, and is not counted."""
    same = (result.call.name, result.call.arguments, result.text)
    return sum((other.call.name, other.call.arguments, other.text) == same for other in results)
