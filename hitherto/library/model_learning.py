"""Learning with the cheap model, under the user's settings: in the background within a daily cap, or on request."""

import logging
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

from hitherto.agent.learner import SYSTEM, ModelLearner
from hitherto.agent.ledger import charged
from hitherto.agent.models import prices
from hitherto.agent.models.model import Model, ModelError, Usage
from hitherto.agent.offline import CONNECTING
from hitherto.library.providers import budget_for, connect, digest_model_for
from hitherto.memory import TROUBLES, Job, Learned, UnreadReason
from hitherto.memory.errors import InputError
from hitherto.memory.store import Memory
from hitherto.memory.tokens import estimate
from hitherto.settings import Settings
from hitherto.tools.stop import Stop, Stopped

DAILY_REQUESTS = 100  # which also caps a model whose price is unknown
LOOK_EVERY, AFTER_FAILURE = 5, 600  # seconds
SET_ASIDE = "{:,} of your messages could not be learned from, and stay unread. `hitherto about` says which and why."
CLIPPED = (
    "An earlier release of hitherto skipped parts of your messages when it learned from them, so facts may be missing. "
    "`hitherto learn --again` reads them all once more, after an estimate of the cost."
)
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Estimate:
    messages: int
    requests: int
    tokens: int
    cost: float | None  # dollars, or None when the price is unknown
    model: str


def everything(*, imports: bool) -> list[UnreadReason]:
    """Which unread messages `hitherto learn` covers: new ones, older history, and optionally imports."""
    return ["new", "history", *TROUBLES, "import"] if imports else ["new", "history", *TROUBLES]


def status(memory: Memory, settings: Settings) -> list[str]:
    """What the user should know of learning, in sentences: whether it runs, and what is waiting or set aside."""
    learning, said = memory.learning, []
    new, older = learning.backlog(["new"]).messages, learning.backlog(["history", "import"]).messages
    if not settings.learn:
        return ["Learning is turned off in the settings, so conversations are not read."]
    if connect(digest_model_for(settings.model, settings), settings) is None:
        said.append(f"No model is connected, so conversations will not be read. {CONNECTING}")
    elif new:
        said.append(f"{new:,} new messages are waiting. A conversation is read half an hour after it ends.")
    if older:
        said.append(f"{older:,} older or imported messages are unread. `hitherto learn` gives an estimate first.")
    return said


def set_aside(memory: Memory) -> list[str]:
    found = memory.learning.set_aside()
    lines = [f"{each.at:%Y-%m-%d %H:%M} in {each.session} [{each.first}]: {each.reason}" for each in found[:5]]
    more = f" ({len(found) - 5:,} more sittings are not listed)" if found[5:] else ""
    total = sum(each.messages for each in found)
    return (
        [f"{total:,} messages were set aside unread{more}. `hitherto learn` tries them again.", *lines] if found else []
    )


class ModelLearning:
    """Runs learning with the digest model, in the background or on request."""

    def __init__(self, memory: Memory, settings: Settings, model: Model | None = None) -> None:
        self._memory, self._settings, self._stop = memory, settings, Stop()
        model = model or connect(digest_model_for(settings.model, settings), settings)
        self._learner = None
        if model and settings.learn:
            self._learner = ModelLearner(memory, model, partial(budget_for, model, settings), self._stop)

    def estimate(self, why: Sequence[UnreadReason], *, again: bool = False) -> Estimate:
        learner, backlog = self._required(), self._memory.learning.backlog(why, again=again)
        requests = -(-backlog.tokens // learner.room)
        tokens = int(backlog.tokens * 1.6) + requests * estimate(SYSTEM)  # with the known facts
        each = prices.cost(learner.model.name, Usage(tokens // (requests or 1), output_tokens=learner.room // 3))
        return Estimate(backlog.messages, requests, tokens, each and each * requests, learner.model.name)

    def read_all(self, why: Sequence[UnreadReason], *, again: bool = False) -> Iterator[Learned]:
        """Read everything that is unread, ignoring the daily cap, and yield the totals so far."""
        learner, done = self._required(), Learned()
        for done in self._memory.learning.read(learner, why, room=learner.room, again=again):
            yield done
        if done.set_aside:
            logger.warning(SET_ASIDE.format(done.set_aside))

    def start(self) -> None:
        """Read each sitting in the background, once it is over."""
        if self._learner:
            self._memory.worker.add(Job("Learning", self.step, LOOK_EVERY, self._stop.set, AFTER_FAILURE))
            self._memory.start()

    def step(self) -> bool:
        """Read one batch of the sittings that are over. Returns whether there was one."""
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
                if done and done.set_aside:
                    self._warn_once("aside", SET_ASIDE.format(done.set_aside))
                elif done:
                    for feature in ("cap", "model", "aside"):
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
