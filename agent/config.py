"""What makes one agent differ from another. Reflection, the report and sub-agents are roles on the same loop."""

from dataclasses import dataclass

from hitherto.agent.digest_writer import digest_writer
from hitherto.agent.ledger import Ledger
from hitherto.agent.limits import Limits
from hitherto.agent.models import context_size
from hitherto.agent.models.model import Model
from hitherto.memory import DigestWriter
from hitherto.tools.toolbox import Toolbox


@dataclass(frozen=True, kw_only=True)
class AgentConfig:
    system: str
    toolbox: Toolbox
    model: Model | None
    digest_model: Model | None
    budget: int
    limits: Limits
    web: bool = False  # Claude may search and open links, on Anthropic's side
    backstage: bool = False  # it works for another agent or a command, so what it says is not indexed

    def summarizer(self, ledger: Ledger) -> DigestWriter | None:
        """The digest writer, or None for extractive digests.

        A sub-agent gets None, as a model's digests are indexed.
        """
        if self.digest_model is None or self.backstage:
            return None
        return digest_writer(self.digest_model, ledger, context_size.fitted(self.digest_model, self.budget))
