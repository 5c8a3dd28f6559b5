"""Asking a model: transient failures are tried again, and every attempt is recorded in the turn's trace."""

import random
import time
from collections.abc import Generator
from dataclasses import dataclass, field
from typing import Any

from hitherto.agent.events import Notice, Text
from hitherto.agent.models import prices
from hitherto.agent.models.model import Model, ModelError, Request, Response, TransientError
from hitherto.memory import trace
from hitherto.memory.database import Database
from hitherto.memory.trace import Step

LONGEST_PAUSE = 30  # seconds; a server that asks for more gets an error in front of the user instead


@dataclass
class Ledger:
    """The steps of one turn. A sub-agent shares its parent's, so that their time and cost add up."""

    db: Database
    session: str
    turn: str
    steps: list[Step] = field(default_factory=list)
    started: float = field(default_factory=time.monotonic)

    def record(self, **fields: Any) -> None:
        self.steps.append(Step(session=self.session, turn=self.turn, **fields))
        trace.record(self.db, self.steps[-1])

    @property
    def known_cost(self) -> float:
        return sum(step.cost or 0 for step in self.steps)

    @property
    def cost(self) -> float | None:
        return None if any(step.cost is None for step in self.steps) else self.known_cost


def ask(model: Model, request: Request, ledger: Ledger, **about: Any) -> Generator[Text | Notice, None, Response]:
    """Stream one reply. `about` goes into its trace."""
    attempt = 0
    while True:
        started = time.monotonic()
        try:
            response = yield from _as_events(model.stream(request))
        except ModelError as error:
            ledger.record(name=model.name, outcome="failed", seconds=time.monotonic() - started, **about)
            if not isinstance(error, TransientError) or attempt >= model.endpoint.retries:
                raise
            pause = 0.25 * 2**attempt * (1 + random.random()) if error.retry_after is None else error.retry_after
            if pause > LONGEST_PAUSE:
                raise ModelError(f"{error} It asks for a wait of {pause:.0f} seconds.") from error
            yield Notice("The model did not answer. Trying again.", retracts=True)
            time.sleep(pause)
            attempt += 1
        else:
            ledger.record(
                name=model.name,
                outcome=response.stop,
                seconds=time.monotonic() - started,
                request_id=response.request_id,
                cost=prices.cost(model.name, response.usage),
                **vars(response.usage),
                **about,
            )
            return response


def ask_quietly(model: Model, request: Request, ledger: Ledger, **about: Any) -> Response:
    events = ask(model, request, ledger, **about)
    try:
        while True:
            next(events)
    except StopIteration as done:
        response: Response = done.value
        return response


def _as_events(pieces: Generator[str, None, Response]) -> Generator[Text, None, Response]:
    try:
        while True:
            yield Text(next(pieces))
    except StopIteration as done:
        response: Response = done.value
        return response
    finally:
        pieces.close()
