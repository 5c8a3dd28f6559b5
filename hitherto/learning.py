"""Learning with the cheap model, under the user's settings: in the background within a daily cap, or on request."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass

from hitherto.agent.learner import SYSTEM, ModelLearner
from hitherto.agent.ledger import charged
from hitherto.agent.models import prices
from hitherto.agent.models.model import Model, ModelError, Usage
from hitherto.agent.offline import CONNECTING
from hitherto.memory.errors import InputError
from hitherto.memory.learning.finding import Learned
from hitherto.memory.learning.reading import Why
from hitherto.memory.store import Memory
from hitherto.memory.tokens import estimate
from hitherto.memory.worker import Job
from hitherto.providers import connect, digest_model_for
from hitherto.settings import Settings
from hitherto.tools.stop import Stop, Stopped

DAILY_REQUESTS = 100  # which also caps a model whose price is unknown
LOOK_EVERY, AFTER_FAILURE = 5, 600  # seconds
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Estimate:
    messages: int
    requests: int
    tokens: int
    cost: float | None  # dollars, or None when the price is unknown
    model: str


class Tutor:
    """Puts the model to learning."""

    def __init__(self, memory: Memory, settings: Settings, model: Model | None = None) -> None:
        self._memory, self._settings, self._stop = memory, settings, Stop()
        model = model or connect(digest_model_for(settings.model, settings), settings)
        self._learner = ModelLearner(memory, model, settings.budget, self._stop) if model and settings.learn else None

    def estimate(self, why: Sequence[Why]) -> Estimate:
        learner, backlog = self._required(), self._memory.learning.backlog(why)
        requests = -(-backlog.tokens // learner.room)
        tokens = int(backlog.tokens * 1.3) + requests * estimate(SYSTEM)  # with the known facts
        each = prices.cost(learner.model.name, Usage(tokens // (requests or 1), output_tokens=learner.room // 4))
        return Estimate(backlog.messages, requests, tokens, each and each * requests, learner.model.name)

    def read_all(self, why: Sequence[Why]) -> Iterator[Learned]:
        """Asked for by name, so the daily cap does not stop it."""
        learner = self._required()
        return self._memory.learning.read(learner, why, room=learner.room)

    def start(self) -> None:
        """Read each sitting in the background, once it is over."""
        if self._learner:
            self._memory.worker.add(Job("Learning", self.step, LOOK_EVERY, self._stop.set, AFTER_FAILURE))
            self._memory.start()

    def step(self) -> bool:
        """One request at most, for sittings that are over. Returns whether it made one."""
        learning = self._memory.learning
        if self._learner is None or not learning.waiting():
            return False
        spent = learning.spent_today()
        if len(spent) >= DAILY_REQUESTS or charged(spent) >= self._settings.learn_daily_cost:
            self._warn_once("cap", "Learning has reached its daily cap, and goes on tomorrow.")
            return False
        try:
            with suppress(Stopped):
                done = next(learning.read(self._learner, ["new"], room=self._learner.room, background=True), None)
                if done:
                    for feature in ("cap", "model"):
                        self._memory.session().journal.warned(f"learning:{feature}", False)
                return bool(done)
        except ModelError as error:
            self._warn_once("model", f"Learning is paused, and nothing is lost. {error}")
            raise
        return False

    def _required(self) -> ModelLearner:
        if not self._settings.learn:
            raise InputError("Learning is turned off. Set learn to true, or unset HITHERTO_LEARN.")
        if self._learner is None:
            raise InputError(f"Learning needs a model, and none is connected. {CONNECTING}")
        return self._learner

    def _warn_once(self, feature: str, message: str) -> None:
        if not self._memory.session().journal.warned(f"learning:{feature}", True):
            logger.warning(message)
