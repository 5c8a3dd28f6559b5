"""Any server that speaks OpenAI's chat.completions, through the openai SDK: streamed, with tools."""

import json
import re
import secrets
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from hitherto.agent.models import line
from hitherto.agent.models.model import (
    Endpoint,
    ModelError,
    Request,
    Response,
    TooLongError,
    TransientError,
    Usage,
    http_failure,
)
from hitherto.memory.messages import Block, blocks_of, text_of
from hitherto.tools.arguments import parse_arguments

if TYPE_CHECKING:
    import openai
    from openai.types.chat import ChatCompletionChunk

PREFIX = "openai:"
_STOPS = {"length": "max_tokens", "content_filter": "refusal"}
_TOO_LONG = re.compile(r"context_length_exceeded|exceed_context_size|maximum context length|context size")
_BROKE_OFF = "The reply from the model server broke off. Try again."


@lru_cache(maxsize=8)  # a server makes an agent for each turn, and a new client has to load every root certificate
def _shared_client(api_key: str | None, base_url: str | None, timeout: float) -> "openai.OpenAI":
    import openai

    # Local servers want no key, but the SDK does.
    http = openai.DefaultHttpxClient(**line.client_options())
    return openai.OpenAI(api_key=api_key or "none", base_url=base_url, timeout=timeout, max_retries=0, http_client=http)


class ChatCompletions:
    def __init__(self, name: str, endpoint: Endpoint) -> None:
        self.name, self.endpoint = name, endpoint

    @cached_property
    def _client(self) -> "openai.OpenAI":
        return _shared_client(self.endpoint.api_key, self.endpoint.base_url, self.endpoint.timeout)

    def stream(self, request: Request) -> Generator[str, None, Response]:
        import httpx2
        import openai

        reply = _Reply()
        try:
            with self._client.chat.completions.create(stream=True, **self._arguments(request)) as chunks:
                reply.id = chunks.response.headers.get("x-request-id")
                for chunk in chunks:
                    if text := reply.add(chunk):
                        yield text
        except openai.APIStatusError as error:
            raise self._failure(error, error.status_code, error.response.headers.get("retry-after")) from None
        except (openai.APITimeoutError, httpx2.TimeoutException) as error:
            raise TransientError("The model server did not answer in time. Raise HITHERTO_TIMEOUT.") from error
        except openai.APIConnectionError as error:
            host = self._client.base_url.host
            raise TransientError(f"Cannot reach the model server at {host}. Check OPENAI_BASE_URL.") from error
        except openai.APIError as error:
            raise self._failure(error, 200, None) from None
        except (httpx2.TransportError, ValueError) as error:
            raise TransientError(_BROKE_OFF) from error
        return reply.whole()

    def _arguments(self, request: Request) -> dict[str, Any]:
        messages = [sent for message in request.messages for sent in _translated(message)]
        arguments: dict[str, Any] = {
            "model": self.name.removeprefix(PREFIX),
            "messages": [{"role": "system", "content": request.system}, *_alternating(messages)],
            "stream_options": {"include_usage": True},
            "extra_body": dict(self.endpoint.options),
        }
        if self.endpoint.max_tokens:  # never by default: some servers refuse a cap that is above their own
            arguments["max_completion_tokens"] = self.endpoint.max_tokens
        if request.schema:
            arguments["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "schema": request.schema},
            }
        if request.tools:
            arguments["tools"] = [_function(tool) for tool in request.tools]
            if request.final:
                arguments["tool_choice"] = "none"
        return arguments

    def _failure(self, error: "openai.APIError", status: int, retry_after: str | None) -> ModelError:
        if _TOO_LONG.search(str(error.body)):
            return TooLongError(f"The request is too long for {self.name}. Lower HITHERTO_BUDGET.")
        detail = str(error.body.get("message")) if isinstance(error.body, dict) else f"status {status}"
        return http_failure("The model server", "OPENAI_API_KEY", status, self.endpoint.redact(detail), retry_after)


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    arguments: str = ""

    def block(self) -> Block:
        # The id must also suit the Messages API, since the session may move there.
        call_id = re.sub(r"[^a-zA-Z0-9_-]", "_", self.id) or f"call_{secrets.token_hex(6)}"
        name = re.sub(r"[^a-zA-Z0-9_-]", "_", self.name)[:64] or "unnamed"
        return {"type": "tool_use", "id": call_id, "name": name, "input": parse_arguments(self.arguments)}


@dataclass
class _Reply:
    """A reply, gathered from its chunks."""

    id: str | None = None
    text: str = ""
    calls: list[_Call] = field(default_factory=list)
    open_calls: dict[int, _Call] = field(default_factory=dict)
    finish: str | None = None
    usage: Usage = field(default_factory=Usage)

    def add(self, chunk: "ChatCompletionChunk") -> str:
        """Take a chunk in, and return its new text."""
        self.id = self.id or chunk.id
        if used := chunk.usage:
            cached = used.prompt_tokens_details.cached_tokens if used.prompt_tokens_details else 0
            self.usage = Usage(used.prompt_tokens or 0, cached or 0, 0, used.completion_tokens or 0)
        if not chunk.choices:
            return ""
        self.finish = chunk.choices[0].finish_reason or self.finish
        if not (delta := chunk.choices[0].delta):
            return ""
        for piece in delta.tool_calls or ():
            call = self.open_calls.get(piece.index)
            if call is None or (piece.id and piece.id != call.id):  # some servers give every call the index 0
                call = self.open_calls[piece.index] = _Call(piece.id or "")
                self.calls.append(call)
            if piece.function:
                call.name = call.name or piece.function.name or ""
                call.arguments += piece.function.arguments or ""
        text = delta.content or delta.refusal or ""
        self.text += text
        return text

    def whole(self) -> Response:
        if self.finish is None:
            raise TransientError(_BROKE_OFF)
        content = [{"type": "text", "text": self.text}, *(call.block() for call in self.calls)]
        return Response(content, _STOPS.get(self.finish, "tool_use" if self.calls else "end_turn"), self.usage, self.id)


def _function(tool: Mapping[str, Any]) -> dict[str, Any]:
    function = {"name": tool["name"], "description": tool["description"], "parameters": tool["input_schema"]}
    return {"type": "function", "function": function}


def _translated(message: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
    content = message["content"]
    for result in blocks_of(content, "tool_result"):
        text = "Error: " * result.get("is_error", False) + text_of(result.get("content") or "")
        yield {"role": "tool", "tool_call_id": result["tool_use_id"], "content": text}
    text = text_of(blocks_of(content, "text"))
    if calls := blocks_of(content, "tool_use"):
        yield {"role": "assistant", "content": text, "tool_calls": [_tool_call(call) for call in calls]}
    elif text:
        yield {"role": message["role"], "content": text}


def _tool_call(call: Block) -> dict[str, Any]:
    function = {"name": call["name"], "arguments": json.dumps(call["input"], ensure_ascii=False)}
    return {"id": call["id"], "type": "function", "function": function}


def _alternating(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Many chat templates refuse two messages in a row from one side."""
    merged: list[dict[str, Any]] = []
    for message in messages:
        if merged and merged[-1]["role"] == message["role"] != "tool":
            merged[-1] = message | {"content": f"{merged[-1]['content']}\n\n{message['content']}"}
        else:
            merged.append(message)
    return merged
