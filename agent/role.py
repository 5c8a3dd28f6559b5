"""What makes one agent differ from another. Reflection, the report and sub-agents are roles on the same loop."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING

from hitherto.agent.digest_writer import digest_writer
from hitherto.agent.events import Event
from hitherto.agent.ledger import Ledger
from hitherto.agent.limits import Limits
from hitherto.agent.models.model import Model
from hitherto.memory.records.notes import Summarize
from hitherto.tools.toolbox import Toolbox

if TYPE_CHECKING:
    from hitherto.agent.turn import Turn


@dataclass(frozen=True, kw_only=True)
class Role:
    system: str
    toolbox: Toolbox
    model: Model | None
    digest_model: Model | None
    budget: int
    limits: Limits
    brief: "Callable[[Turn], Iterable[Event]]"  # attaches what the model should know to the user's message
    review: "Callable[[Turn, str], str | None] | None" = None  # sees an answer, and returns what to put right
    backstage: bool = False  # it works for another agent or a command, so what it says is not indexed

    def summarizer(self, ledger: Ledger) -> Summarize | None:
        """Backstage digests are extractive, because a model's would be indexed."""
        if self.digest_model is None or self.backstage:
            return None
        return digest_writer(self.digest_model, ledger, self.budget)
