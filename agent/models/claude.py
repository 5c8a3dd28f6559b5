"""Claude, through the anthropic SDK: streamed, with the prompt cached."""

from collections.abc import Generator
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from hitherto.agent.models import line
from hitherto.agent.models.model import (
    Endpoint,
    ModelError,
    Request,
    Response,
    StaleThinkingError,
    TooLongError,
    TransientError,
    Usage,
    http_failure,
)
from hitherto.memory.messages import Block
from hitherto.tools.arguments import parse_arguments

if TYPE_CHECKING:
    import anthropic

_BROKE_OFF = "The reply from the Anthropic API broke off. Try again."
_GROWING = {"text", "thinking", "partial_json"}
_COUNTS = ("input", "cache_read_input", "cache_creation_input", "output")


@lru_cache(maxsize=8)  # a server makes an agent for each turn, and a new client has to load every root certificate
def _shared_client(api_key: str | None, base_url: str | None, timeout: float) -> "anthropic.Anthropic":
    import anthropic

    # Retries are ours: the SDK's obey any retry-after, and do not cover a stream that fails midway.
    http = anthropic.DefaultHttpxClient(**line.client_options())
    return anthropic.Anthropic(
        api_key=api_key, base_url=base_url, timeout=timeout, max_retries=0, open_telemetry=False, http_client=http
    )


class Claude:
    def __init__(self, name: str, endpoint: Endpoint) -> None:
        self.name, self.endpoint = name, endpoint

    @cached_property
    def _client(self) -> "anthropic.Anthropic":
        return _shared_client(self.endpoint.api_key, self.endpoint.base_url, self.endpoint.timeout)

    def stream(self, request: Request) -> Generator[str, None, Response]:
        import anthropic

        reply = _Reply()
        try:
            with self._client.messages.create(stream=True, **self._arguments(request)) as events:
                reply.id = events.response.headers.get("request-id")
                for event in events:
                    text = reply.add(event.to_dict(warnings=False))
                    request.progress.usage = reply.counted()
                    if text:
                        yield text
        except anthropic.APIStatusError as error:
            raise self._failure(error) from None  # the SDK's own message may quote the key
        except anthropic.APITimeoutError as error:
            raise TransientError("The Anthropic API did not answer in time. Raise HITHERTO_TIMEOUT.") from error
        except anthropic.APIConnectionError as error:
            host = self._client.base_url.host
            raise TransientError(f"Cannot reach the Anthropic API at {host}. Check your connection.") from error
        except (LookupError, ValueError) as error:  # a garbled stream
            raise TransientError(_BROKE_OFF) from error
        return reply.whole()

    def _arguments(self, request: Request) -> dict[str, Any]:
        arguments: dict[str, Any] = {
            "model": self.name,
            "max_tokens": self.endpoint.max_tokens or request.max_tokens,
            "system": request.system,
            "messages": request.messages,
        }
        if request.schema:  # asked once, so caching it would only add to the price
            arguments["output_config"] = {"format": {"type": "json_schema", "schema": request.schema}}
        else:
            arguments["cache_control"] = {"type": "ephemeral"}
        if request.tools:
            arguments["tools"] = request.tools
            if request.final:
                arguments["tool_choice"] = {"type": "none"}
        return arguments

    def _failure(self, error: "anthropic.APIStatusError") -> ModelError:
        inner = error.body.get("error") if isinstance(error.body, dict) else None
        detail = str(inner.get("message")) if isinstance(inner, dict) else f"status {error.status_code}"
        detail = self.endpoint.redact(detail)
        if "prompt is too long" in detail or "exceed_context_size_error" in str(error.body):
            return TooLongError(f"The request is too long for {self.name}. Lower HITHERTO_BUDGET.")
        if error.status_code == 400 and "signature" in detail:
            return StaleThinkingError(f"The Anthropic API rejected the request: {detail}")
        retry_after = error.response.headers.get("retry-after")
        return http_failure("The Anthropic API", "ANTHROPIC_API_KEY", error.status_code, detail, retry_after)


@dataclass
class _Reply:
    """A reply, gathered from its events. The SDK's own gathering would turn broken JSON into plausible arguments."""

    id: str | None = None
    blocks: dict[int, Block] = field(default_factory=dict)
    stop: str | None = None
    usage: dict[str, Any] = field(default_factory=dict)

    def add(self, event: dict[str, Any]) -> str:
        """Take an event in, and return its new text."""
        match event:
            case {"type": "message_start", "message": message}:
                self.usage = message.get("usage") or {}
            case {"type": "content_block_start", "index": index, "content_block": block}:
                self.blocks[index] = block
                return str(block.get("text", ""))
            case {"type": "content_block_delta", "index": index, "delta": {"signature": signature}}:
                self.blocks[index]["signature"] = signature
            case {"type": "content_block_delta", "index": index, "delta": delta}:
                for name in _GROWING & delta.keys():
                    self.blocks[index][name] = (self.blocks[index].get(name) or "") + delta[name]
                return str(delta.get("text", ""))
            case {"type": "message_delta", "delta": delta}:
                self.stop = delta.get("stop_reason")
                self.usage |= {name: tokens for name, tokens in (event.get("usage") or {}).items() if tokens}
        return ""

    def counted(self) -> Usage:
        fresh, read, written, out = (self.usage.get(f"{name}_tokens") or 0 for name in _COUNTS)
        return Usage(fresh + read + written, read, written, out)

    def whole(self) -> Response:
        if self.stop is None:
            raise TransientError(_BROKE_OFF)
        return Response([_sendable(block) for block in self.blocks.values()], self.stop, self.counted(), self.id)


def _sendable(block: Block) -> Block:
    if block["type"] == "text":
        return {"type": "text", "text": block["text"]}
    if written := block.pop("partial_json", None):
        return block | {"input": parse_arguments(written)}
    return block
