"""Asking a model: transient failures are tried again, and every attempt is recorded in the turn's trace."""

import json
import queue
import random
import time
from collections.abc import Generator
from contextlib import closing, suppress
from dataclasses import replace
from typing import Any

from hitherto.agent.events import Notice, Text
from hitherto.agent.ledger import Ledger
from hitherto.agent.models import context_size, prices
from hitherto.agent.models.connection import Connection
from hitherto.agent.models.model import (
    CutError,
    Model,
    ModelError,
    Progress,
    Request,
    Response,
    TooLongError,
    TransientError,
    Usage,
)
from hitherto.memory import in_background
from hitherto.memory.tokens import estimate, measure_content
from hitherto.tools.stop import GLANCE, Stop

LONGEST_PAUSE = 30  # seconds; a server that asks for more gets an error in front of the user instead
UNPRICED = (
    "{0} has no known price, so max_cost and learn_daily_cost cannot stop it. If it costs money, give its dollars for "
    'a million tokens in config.toml: prices."{0}" = {{ input = 1, output = 4 }}'
)


def ask(model: Model, request: Request, ledger: Ledger, **about: Any) -> Generator[Text | Notice, None, Response]:
    """Stream one reply. `about` goes into its trace."""
    attempt = 0
    while True:
        try:
            return (yield from _attempt(model, replace(request, progress=Progress()), ledger, about))
        except CutError:
            yield Notice("The model server cut the prompt, so its answer is dropped.", retracts=True)
            raise
        except TransientError as error:
            if attempt >= model.endpoint.retries:
                raise
            if (pause := error.retry_after) is None:
                pause = min(error.pause * 2**attempt * (1 + random.random()), LONGEST_PAUSE)
            if pause > LONGEST_PAUSE:
                raise ModelError(f"{error} It asks for a wait of {pause:.0f} seconds.") from error
        yield Notice("The model did not answer. Trying again.", retracts=True)
        ledger.stop.sleep(pause)
        attempt += 1


def ask_quietly(model: Model, request: Request, ledger: Ledger, **about: Any) -> Response:
    events = ask(model, request, ledger, **about)
    try:
        while True:
            next(events)
    except StopIteration as done:
        response: Response = done.value
        return response


def _attempt(model: Model, request: Request, ledger: Ledger, about: dict[str, Any]) -> Generator[Text, None, Response]:
    """One request, which is recorded however it ends."""
    ledger.stop.check()
    started, written = time.monotonic(), ""

    def record(outcome: str, usage: Usage, request_id: str | None = None) -> None:
        cost = 0 if outcome == "failed" else prices.cost(model.name, usage, model.endpoint.price)
        spent = {"seconds": time.monotonic() - started, "cost": cost, **vars(usage)}
        del spent["searches"], spent["hour_write_tokens"]  # which the cost includes
        ledger.record(name=model.name, outcome=outcome, request_id=request_id, **spent, **about)

    try:
        with closing(_pieces(model, request, ledger.stop)) as pieces:
            while isinstance(piece := next(pieces), str):
                written += piece
                yield Text(piece)
    except Exception:
        began = written or request.progress.usage.input_tokens
        record(*(("broken", _so_far(request, written)) if began else ("failed", Usage())))
        raise
    except BaseException:
        record("stopped", _so_far(request, written))
        raise
    record(piece.stop, piece.usage, piece.request_id)
    if ledger.steps[-1].cost is None and piece.usage.input_tokens and not prices.is_claude(model.name):
        ledger.warn_once(f"price:{model.name}", UNPRICED.format(model.name))
    _check_whole(model, request, piece)
    return piece


def _check_whole(model: Model, request: Request, response: Response) -> None:
    """Raise an error if the server silently cut the prompt."""
    if context_size.was_cut(model, request, counted := response.usage.input_tokens):
        context_size.learn_from_cut(model, counted)
        raise CutError(f"The model server read only {counted:,} tokens of a longer request. {context_size.ADVICE}")
    if request.schema and response.stop == "model_context_window_exceeded":
        raise TooLongError(f"The request left {model.name} no room for its reply. Lower HITHERTO_BUDGET.")


def _pieces(model: Model, request: Request, stop: Stop) -> Generator[str | Response, None, None]:
    """The text as it comes, then the reply. Another thread reads them, so that this one is free to stop."""
    line = Connection()
    arrived: queue.SimpleQueue[str | None] = queue.SimpleQueue()

    def read() -> Response:
        line.open()
        try:
            with closing(model.stream(request)) as stream:
                while not line.is_down:
                    arrived.put(next(stream))
            raise ModelError("The request was hung up.")
        except StopIteration as done:
            response: Response = done.value
            return response
        finally:
            arrived.put(None)

    reading = in_background(read, "model")
    try:
        while True:
            stop.check()
            with suppress(queue.Empty):
                if (piece := arrived.get(timeout=GLANCE)) is None:
                    break
                yield piece
        yield reading.result()
    finally:
        line.hang_up()


def _so_far(request: Request, written: str) -> Usage:
    """The usage of a reply that broke off, which is still billed. Counts that were not reported are estimated."""
    usage = request.progress.usage
    if not usage.input_tokens:
        said = sum(measure_content(message["content"]).estimated for message in request.messages)
        usage = Usage(said + estimate(request.system + json.dumps(request.tools, ensure_ascii=False)))
    return replace(usage, output_tokens=max(usage.output_tokens, estimate(written)))
