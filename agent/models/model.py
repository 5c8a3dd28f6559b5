"""What the loop needs from a provider. Requests and replies have the Messages API's shape, whoever serves them."""

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from hitherto.memory.errors import HithertoError
from hitherto.memory.messages import Block

CacheLifetime = Literal["5m", "1h"]


class ModelError(HithertoError):
    """The model could not be reached, or refused the request."""


class TransientError(ModelError):
    """A failure that may pass, so the request can be retried."""

    pause = 0.25  # seconds before the first new try, where the server names none

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class TooLongError(ModelError):
    """The request is over the model's own context size."""


class CutError(TooLongError):
    """The server dropped a part of the prompt, and answered the rest."""


class RejectedError(ModelError):
    """The server rejected this request's content. A different request may work."""


class BlindError(ModelError):
    """The request has a picture, and the model takes none."""


class StaleThinkingError(ModelError):
    """A thinking block's signature does not match the conversation before it."""


@dataclass(frozen=True)
class Usage:
    input_tokens: int = 0  # the whole prompt, cached or not
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    searches: int = 0  # of the web, each of which has a price
    hour_write_tokens: int = 0  # those of the cache writes that last an hour


@dataclass(frozen=True)
class Price:
    """Dollars for a million tokens."""

    input: float
    output: float
    cached: float | None = None  # for input that is read from the cache, if that is cheaper


@dataclass
class Progress:
    """What a provider has reported so far, which is all that is known of a reply that is stopped or breaks off."""

    usage: Usage = field(default_factory=Usage)


@dataclass(frozen=True, kw_only=True)
class Request:
    system: str
    messages: Sequence[Mapping[str, Any]]
    tools: Sequence[Mapping[str, Any]] = ()
    final: bool = False  # the tools stay in the request, but none may be called
    cache_for: CacheLifetime = "5m"
    schema: Mapping[str, Any] | None = None  # for a reply that is JSON
    max_tokens: int = 16_000
    effort: Literal["low", "medium", "high"] | None = None  # for a model that can be told how hard to think
    progress: Progress = field(default_factory=Progress, compare=False)


@dataclass(frozen=True)
class Response:
    content: list[Block]
    stop: str
    usage: Usage
    request_id: str | None = None
    detail: str | None = None  # the provider's reason for a refusal


@dataclass(frozen=True, kw_only=True)
class Endpoint:
    api_key: str | None = None
    base_url: str | None = None
    timeout: float = 120
    retries: int = 3
    max_tokens: int | None = None  # of a reply to the user. A request with a schema has a cap of its own
    price: Price | None = None  # as the user gave it
    options: Mapping[str, Any] = field(default_factory=dict)  # extra fields for a chat.completions request

    def redact(self, text: str) -> str:
        """Remove the API key from a text, since some servers quote it in their errors."""
        return text.replace(self.api_key, "[key]") if self.api_key else text

    def __repr__(self) -> str:
        return f"Endpoint(base_url={self.base_url!r})"


class Model(Protocol):
    name: str
    endpoint: Endpoint

    def stream(self, request: Request) -> Generator[str, None, Response]:
        """Make one attempt: yield the text as it comes, and return the whole reply or raise a `ModelError`."""
