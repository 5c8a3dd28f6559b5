"""Any server that speaks OpenAI's chat.completions, through the openai SDK: streamed, with tools."""

import json
import os
import re
import secrets
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from itertools import chain, repeat
from typing import TYPE_CHECKING, Any

from hitherto.agent.models import connection, reasoning
from hitherto.agent.models.dialect import Dialect
from hitherto.agent.models.failures import Failure, OverloadedError
from hitherto.agent.models.model import BlindError, Endpoint, Request, Response, TransientError, Usage
from hitherto.memory.messages import Block, blocks_of, pictures_in, text_of
from hitherto.tools.arguments import parse_arguments, unfenced

if TYPE_CHECKING:
    import openai
    from openai.types.chat import ChatCompletionChunk

PREFIX = "openai:"
_STOPS = {"length": "max_tokens", "content_filter": "refusal"}
_UNFINISHED = re.compile("abort|error|insufficient")  # in a finish reason
_FILTERED = re.compile("content_filter|data_inspection_failed|Content Exists Risk")  # Azure, Qwen and DeepSeek
_BROKE_OFF = "The reply from the model server broke off. Try again."
_UNSIGNED = {"google": {"thought_signature": "skip_thought_signature_validator"}}  # for a call that has lost its own
_dialects: dict[tuple[str | None, str], Dialect] = {}  # by address and model


@lru_cache(maxsize=8)  # a server makes an agent for each turn, and a new client has to load every root certificate
def _shared_client(api_key: str | None, base_url: str | None, timeout: float) -> "openai.OpenAI":
    import openai

    # Local servers want no key, but the SDK does.
    base_url = base_url or os.environ.get("OPENAI_BASE_URL") or "https://api.openai.com/v1"
    http = openai.DefaultHttpxClient(**connection.client_options(base_url))
    return openai.OpenAI(api_key=api_key or "none", base_url=base_url, timeout=timeout, max_retries=0, http_client=http)


class ChatCompletions:
    def __init__(self, name: str, endpoint: Endpoint) -> None:
        self.name, self.endpoint = name, endpoint
        self._place = (endpoint.base_url, name)

    @cached_property
    def _client(self) -> "openai.OpenAI":
        return _shared_client(self.endpoint.api_key, self.endpoint.base_url, self.endpoint.timeout)

    def stream(self, request: Request) -> Generator[str, None, Response]:
        first = yield from self._stream(request)
        if not (request.final and request.tools and first.stop == "tool_use"):
            return first
        # Ollama ignores tool_choice. The prompt's count stays the first one's, since the window has the tools.
        if said := text_of(blocks_of(first.content, "text")):
            yield "\n"
        second = yield from self._stream(replace(request, tools=()))
        usage = replace(first.usage, output_tokens=first.usage.output_tokens + second.usage.output_tokens)
        before = [{"type": "text", "text": said}] if said else []
        return replace(second, content=[*before, *second.content], usage=usage)

    def _stream(self, request: Request) -> Generator[str, None, Response]:
        import httpx2
        import openai

        _ = self._client  # a fault in the settings is no garbled stream
        reply = _Reply(reasoning.Inline(_dialects.get(self._place, Dialect()).opens_thinking and not request.schema))
        try:
            with self._open(request) as chunks:
                reply.id = chunks.response.headers.get("x-request-id")
                for chunk in chunks:
                    text = reply.add(chunk)
                    request.progress.usage = reply.usage
                    if text:
                        yield text
        except (openai.APITimeoutError, httpx2.TimeoutException) as error:
            raise TransientError("The model server did not answer in time. Raise HITHERTO_TIMEOUT.") from error
        except openai.APIConnectionError as error:
            host = connection.route(self._client.base_url)
            raise TransientError(f"Cannot reach the model server at {host}. Check OPENAI_BASE_URL.") from error
        except openai.APIError as error:
            failure = _failure(error)
            if failure.refuses_pictures(request):
                raise BlindError(f"{self.name} does not take pictures: {failure.detail(self)}") from None
            if failure.status in (200, 400) and _FILTERED.search(str(failure.body)):
                return Response([], "refusal", reply.usage, reply.id, failure.detail(self))
            raise failure.error(self, "The model server", "OPENAI_API_KEY") from None  # the SDK's may quote the key
        except (httpx2.TransportError, ValueError) as error:
            raise TransientError(_BROKE_OFF) from error
        if reply.finish and (held := reply.content.finish(is_cut=reply.finish == "length")):
            yield held
        _dialects[self._place] = reply.shown(_dialects[self._place])
        return reply.whole(self.name, as_json=bool(request.schema))

    def _open(self, request: Request) -> "openai.Stream[ChatCompletionChunk]":
        """Send the request, in another dialect if the server complains of this one."""
        import openai

        tried = [_dialects.get(self._place, Dialect())]
        while True:
            arguments = self._arguments(request, tried[-1])
            try:
                chunks: openai.Stream[ChatCompletionChunk] = self._client.chat.completions.create(
                    stream=True, **arguments
                )
            except openai.APIStatusError as error:
                if (dialect := tried[-1].after(_failure(error).complaint, arguments)) in tried:
                    raise
                tried.append(dialect)
            else:
                _dialects[self._place] = tried[-1]
                return chunks

    def _arguments(self, request: Request, dialect: Dialect) -> dict[str, Any]:
        system = {"role": "system", "content": request.system}
        messages = _alternating([sent for message in request.messages for sent in _translated(message, self.name)])
        arguments: dict[str, Any] = {
            "model": self.name.removeprefix(PREFIX),
            "messages": [system, *(_in_dialect(message, dialect) for message in messages)],
            "stream_options": {"include_usage": True},
            "extra_body": dict(self.endpoint.options),
        }
        # Never by default, since some servers refuse a cap that is above their own.
        if self.endpoint.max_tokens and not request.schema:
            arguments[dialect.cap] = self.endpoint.max_tokens
        if request.schema and dialect.json == "json_schema":
            arguments["response_format"] = {
                "type": "json_schema",
                "json_schema": {"name": "reply", "schema": request.schema, "strict": True},
            }
        elif request.schema:
            system["content"] += f"\nReply with one json object of this schema: {json.dumps(request.schema)}"
            if dialect.json == "json_object":
                arguments["response_format"] = {"type": "json_object"}
        if request.tools:
            arguments["tools"] = [_function(tool) for tool in request.tools]
            if request.final:
                arguments["tool_choice"] = "none"
        return arguments


def _failure(error: "openai.APIError") -> Failure:
    response = getattr(error, "response", None)
    return Failure(response.status_code, error.body, response.headers) if response else Failure(200, error.body, {})


@dataclass
class _Call:
    id: str = ""
    name: str = ""
    arguments: str = ""
    extra: Any = None  # its `extra_content`, which has Gemini's signature

    def block(self) -> Block:
        # The id must also suit the Messages API, since the session may move there.
        call_id = re.sub(r"[^a-zA-Z0-9_-]", "_", self.id) or f"call_{secrets.token_hex(6)}"
        name = re.sub(r"[^a-zA-Z0-9_-]", "_", self.name)[:64] or "unnamed"
        return {"type": "tool_use", "id": call_id, "name": name, "input": parse_arguments(self.arguments)}


@dataclass
class _Reply:
    """A reply, gathered from its chunks."""

    content: reasoning.Inline
    id: str | None = None
    thought: reasoning.Reasoning = field(default_factory=reasoning.Reasoning)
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
            call.extra = getattr(piece, "extra_content", None) or call.extra
            if piece.function:
                call.name = call.name or piece.function.name or ""
                call.arguments += piece.function.arguments or ""
        self.thought.add(delta)
        return self.content.add(delta.content or delta.refusal or "")

    def shown(self, dialect: Dialect) -> Dialect:
        """The dialect, updated with what this reply reveals about the server."""
        if self.thought.name == "reasoning_content" and dialect.reasoning == "optional":
            dialect = replace(dialect, reasoning="required")
        signs = dialect.signs_calls or any("thought_signature" in str(call.extra) for call in self.calls)
        return replace(
            dialect, signs_calls=signs, opens_thinking=dialect.opens_thinking or self.content.opened_by_template
        )

    def whole(self, model: str, *, as_json: bool) -> Response:
        if self.finish is None:
            raise TransientError(_BROKE_OFF)
        if _UNFINISHED.search(self.finish):
            raise OverloadedError(f"The model server gave up on its reply ({self.finish}). Try again shortly.")
        stop = _STOPS.get(self.finish, "tool_use" if self.calls else "end_turn")
        content = self.thought.blocks(model, self.content.reasoning, [call.extra for call in self.calls])
        content += [{"type": "text", "text": unfenced(self.content.answer) if as_json else self.content.answer}]
        content += [call.block() for call in self.calls]
        return Response(
            content, stop, self.usage, self.id, "the server's content filter" if stop == "refusal" else None
        )


def _function(tool: Mapping[str, Any]) -> dict[str, Any]:
    function = {"name": tool["name"], "description": tool["description"], "parameters": tool["input_schema"]}
    return {"type": "function", "function": function}


def _translated(message: Mapping[str, Any], model: str) -> Iterator[dict[str, Any]]:
    content = message["content"]
    for result in blocks_of(content, "tool_result"):
        text = ("Error: " if result.get("is_error") else "") + text_of(result.get("content") or "")
        yield {"role": "tool", "tool_call_id": result["tool_use_id"], "content": text}
    sent = {"role": message["role"], "content": text_of(blocks_of(content, "text"))}
    if pictures := pictures_in(content):  # a tool's follow its result, which can hold only text
        sent["content"] = [*_parts(sent["content"]), *map(_image_url, pictures)]
    fields, extras = reasoning.sent_back(content, model)
    if calls := blocks_of(content, "tool_use"):
        sent["tool_calls"] = list(map(_tool_call, calls, chain(extras, repeat(None))))
    if sent["content"] or calls:
        yield sent | fields


def _parts(content: str | list[Block]) -> list[Block]:
    return blocks_of(content) if content else []


def _image_url(picture: Block) -> Block:
    source = picture["source"]
    url = source.get("url") or f"data:{source.get('media_type')};base64,{source.get('data')}"
    return {"type": "image_url", "image_url": {"url": url}}


def _in_dialect(message: dict[str, Any], dialect: Dialect) -> dict[str, Any]:
    if dialect.signs_calls and (calls := message.get("tool_calls")):
        message = message | {"tool_calls": [{"extra_content": _UNSIGNED} | calls[0], *calls[1:]]}
    if dialect.reasoning == "refused":
        return {name: value for name, value in message.items() if name not in reasoning.FIELDS}
    if dialect.reasoning == "required" and message["role"] == "assistant":
        # A compaction or another model leaves replies without it. DeepSeek takes a space, but not an empty text.
        return {"reasoning_content": " "} | message
    return message


def _tool_call(call: Block, extra: Any) -> dict[str, Any]:
    function = {"name": call["name"], "arguments": json.dumps(call["input"], ensure_ascii=False)}
    return {"id": call["id"], "type": "function", "function": function} | ({"extra_content": extra} if extra else {})


def _alternating(messages: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Merge neighbouring messages of one role, since many chat templates require roles to alternate."""
    merged: list[dict[str, Any]] = []
    for message in messages:
        if merged and merged[-1]["role"] == message["role"] != "tool":
            first, second = merged[-1]["content"], message["content"]
            is_text = isinstance(first, str) and isinstance(second, str)
            merged[-1] |= message | {"content": f"{first}\n\n{second}" if is_text else _parts(first) + _parts(second)}
        else:
            merged.append(message)
    return merged
