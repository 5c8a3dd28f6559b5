"""What a server's error means: whether to try again, to compact or to stop, and what to tell the user."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from hitherto.agent.models import context_size
from hitherto.agent.models.model import Model, ModelError, RejectedError, Request, TooLongError, TransientError
from hitherto.memory.messages import pictures_in
from hitherto.memory.text import clip, one_line

_TOO_LONG = re.compile(
    r"(prompt|input) (is )?too long|range of input length|request_too_large|exceed_context_size|context size"
    r"|maximum (context|prompt|input|model) length|context[ _](length|window)[ _](is only|exceed)"
    r"|(exceed\w*|longer than|greater than) [^.]{0,40}(context (length|window)|model token limit)",
    re.IGNORECASE,
)
_SPENT = re.compile(
    r"spend(ing)?[ _](limit|cap)|usage (limit|threshold)|insufficient[ _](quota|balance)", re.IGNORECASE
)
_BLIND = re.compile(
    r"image|vision|multi-?modal|mmproj|content[^.]{0,30}(must be|expected)[^.]{0,10} string", re.IGNORECASE
)


class OverloadedError(TransientError):
    """The server is overloaded, so the retry waits longer."""

    pause = 2.0


@dataclass(frozen=True)
class Failure:
    status: int  # 200 when it came inside a stream
    body: object
    headers: Mapping[str, str]

    @property
    def too_long(self) -> bool:
        return self.status != 429 and bool(_TOO_LONG.search(str(self.body)))

    @property
    def complaint(self) -> str:
        """The server's error message, if it rejected one of the request's fields."""
        return str(self.body) if self.status in (400, 422) and not self.too_long else ""

    def refuses_pictures(self, request: Request) -> bool:
        has_any = any(pictures_in(message["content"]) for message in request.messages)
        return (
            has_any
            and self.status in (400, 404, 415, 422, 500)
            and not self.too_long
            and bool(_BLIND.search(str(self.body)))
        )

    def detail(self, model: Model) -> str:
        return clip(one_line(model.endpoint.redact(_message(self.body))), 500) or f"status {self.status}"

    def error(self, model: Model, provider: str, key_name: str) -> ModelError:
        status, detail, wait = self.status, self.detail(model), self.headers.get("retry-after", "")
        seconds = float(wait) if wait.replace(".", "", 1).isdecimal() else None
        if self.too_long:
            context_size.learn_from_refusal(model, str(self.body))
            return TooLongError(f"The request is too long for {model.name}. Lower HITHERTO_BUDGET.")
        if status == 401:
            return ModelError(f"{provider} did not accept the API key. Check {key_name}.")
        if status == 403:
            return ModelError(f"{provider} denied permission ({detail}). Check that the account may use {model.name}.")
        if status == 404:
            return ModelError(f"{provider} does not know that model or address ({detail}). Check HITHERTO_MODEL.")
        if status == 402 or (status in (400, 429) and not seconds and _SPENT.search(str(self.body))):
            return ModelError(f"{provider} has stopped for billing ({detail}). Check the credit and the spend limit.")
        if status not in (200, 408, 409, 429) and status < 500:
            return RejectedError(f"{provider} rejected the request: {detail}")
        advice = "Try again shortly." + " If it lasts, check the spend limit." * (status == 429 and seconds is None)
        busy = status in (429, 503, 529) or "overloaded" in str(self.body).lower()
        kind = OverloadedError if busy else TransientError
        return kind(f"{provider} is busy or failing ({detail}). {advice}", seconds)


def _message(body: object) -> str:
    """The words in an error's body, which each server nests in a way of its own."""
    if isinstance(body, list):
        return "; ".join(map(_message, body))
    if isinstance(body, dict):
        body = next((_message(body[key]) for key in ("message", "error", "detail", "msg") if body.get(key)), body)
    return str(body or "")
