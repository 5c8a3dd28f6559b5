"""What one turn has spent, and what it still has to tell the user. A sub-agent shares its parent's."""

import logging
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from hitherto.agent.events import Notice
from hitherto.agent.models import prices
from hitherto.agent.models.model import Usage
from hitherto.memory import Session, Step
from hitherto.tools.stop import Stop

logger = logging.getLogger(__name__)


@dataclass
class Ledger:
    session: Session
    turn: str
    stop: Stop = field(default_factory=Stop)
    steps: list[Step] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    started: float = field(default_factory=time.monotonic)

    def record(self, **fields: Any) -> None:
        self.steps.append(Step(session=self.session.name, turn=self.turn, **fields))
        self.session.journal.record(self.steps[-1])

    @property
    def charged(self) -> float:
        """What counts towards the limit of cost."""
        return charged(self.steps)

    @property
    def cost(self) -> float | None:
        return None if any(step.cost is None for step in self.steps) else sum(step.cost or 0 for step in self.steps)

    def warn_once(self, feature: str, message: str) -> None:
        """Say that a feature has fallen back, unless that was said and it has not worked since."""
        if not self.session.journal.warned(feature, True):
            self.warnings.append(message)
            logger.warning(message, extra={"is_notice": bool(self.turn)})  # for a caller that does not read events

    def works_again(self, feature: str) -> None:
        self.session.journal.warned(feature, False)

    def notices(self) -> Iterator[Notice]:
        while self.warnings:
            yield Notice(self.warnings.pop(0))


def charged(steps: Iterable[Step]) -> float:
    asked = (step for step in steps if step.kind != "tool")
    return sum(prices.charged(step.name, _usage(step)) if step.cost is None else step.cost for step in asked)


def _usage(step: Step) -> Usage:
    return Usage(step.input_tokens, step.cache_read_tokens, step.cache_write_tokens, step.output_tokens)
