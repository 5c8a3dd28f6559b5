"""Claude, through the anthropic SDK: streamed, with the prompt cached."""

from collections.abc import Generator
from functools import cached_property
from typing import TYPE_CHECKING, Any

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

if TYPE_CHECKING:
    import anthropic

_BROKE_OFF = "The reply from the Anthropic API broke off. Try again."


class Claude:
    def __init__(self, name: str, endpoint: Endpoint) -> None:
        self.name, self.endpoint = name, endpoint

    @cached_property
    def _client(self) -> "anthropic.Anthropic":
        import anthropic

        # Retries are ours: the SDK's obey any retry-after, and do not cover a stream that fails midway.
        return anthropic.Anthropic(
            api_key=self.endpoint.api_key,
            base_url=self.endpoint.base_url,
            timeout=self.endpoint.timeout,
            max_retries=0,
            open_telemetry=False,
        )

    def stream(self, request: Request) -> Generator[str, None, Response]:
        import anthropic

        try:
            with self._client.messages.stream(**self._arguments(request)) as stream:
                yield from stream.text_stream
                message, request_id = stream.get_final_message(), stream.request_id
        except anthropic.APIStatusError as error:
            raise self._failure(error) from None  # the SDK's own message may quote the key
        except anthropic.APITimeoutError as error:
            raise TransientError("The Anthropic API did not answer in time. Raise HITHERTO_TIMEOUT.") from error
        except anthropic.APIConnectionError as error:
            host = self._client.base_url.host
            raise TransientError(f"Cannot reach the Anthropic API at {host}. Check your connection.") from error
        except (AssertionError, RuntimeError, ValueError) as error:  # how the SDK meets an empty or garbled stream
            raise TransientError(_BROKE_OFF) from error
        if message.stop_reason is None:
            raise TransientError(_BROKE_OFF)
        read, written = message.usage.cache_read_input_tokens or 0, message.usage.cache_creation_input_tokens or 0
        usage = Usage(message.usage.input_tokens + read + written, read, written, message.usage.output_tokens)
        return Response(
            [_sendable(block.to_dict()) for block in message.content], message.stop_reason, usage, request_id
        )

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


def _sendable(block: Block) -> Block:
    """The SDK adds fields of its own to a streamed text block, which the API would refuse."""
    return {"type": "text", "text": block["text"]} if block["type"] == "text" else block
