"""Claude, through the anthropic SDK: streamed, with the prompt cached."""

import os
import re
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING, Any

from hitherto.agent.models import connection
from hitherto.agent.models.failures import Failure
from hitherto.agent.models.model import (
    BlindError,
    Endpoint,
    ModelError,
    Request,
    Response,
    StaleThinkingError,
    TransientError,
    Usage,
)
from hitherto.memory.messages import Block
from hitherto.tools.arguments import parse_arguments

if TYPE_CHECKING:
    import anthropic

_BROKE_OFF = "The reply from the Anthropic API broke off. Try again."
_GROWING = {"text", "thinking", "partial_json"}
_COUNTS = ("input", "cache_read_input", "cache_creation_input", "output")
# What Claude says between tool calls comes as thinking, which is empty unless these ask for it. Reasoning stays empty.
_UPDATES: dict[str, Any] = {
    "thinking": {"type": "adaptive", "display": "updates"},
    "extra_headers": {"anthropic-beta": "thinking-display-updates-2026-08-18"},
}
_UPDATES_SINCE = {"sonnet": (5, 5), "opus": (5, 5), "fable": (5, 0), "mythos": (5, 1)}
_VERSION = re.compile(r"claude-([a-z]+)-(\d+)(?:-(\d\d?)\b)?")
_without_updates: set[tuple[str | None, str]] = set()  # the addresses and models that turned the beta down


@lru_cache(maxsize=8)  # a server makes an agent for each turn, and a new client has to load every root certificate
def _shared_client(api_key: str | None, base_url: str | None, timeout: float) -> "anthropic.Anthropic":
    import anthropic

    # Retries are ours: the SDK's obey any retry-after, and do not cover a stream that fails midway.
    base_url = base_url or os.environ.get("ANTHROPIC_BASE_URL") or "https://api.anthropic.com"
    http = anthropic.DefaultHttpxClient(**connection.client_options(base_url))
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

        _ = self._client  # a fault in the settings is no garbled stream
        try:
            events, updates = self._open(request)
            reply = _Reply(updates)
            with events:
                reply.id = events.response.headers.get("request-id")
                for event in events:
                    text = reply.add(event.to_dict(warnings=False))
                    request.progress.usage = reply.counted()
                    if text:
                        yield text
        except anthropic.APIStatusError as error:
            raise self._failure(error, request) from None  # the SDK's own message may quote the key
        except anthropic.APITimeoutError as error:
            raise TransientError("The Anthropic API did not answer in time. Raise HITHERTO_TIMEOUT.") from error
        except anthropic.APIConnectionError as error:
            host = connection.route(self._client.base_url)
            raise TransientError(f"Cannot reach the Anthropic API at {host}. Check your connection.") from error
        except (LookupError, ValueError) as error:  # a garbled stream
            raise TransientError(_BROKE_OFF) from error
        return reply.whole()

    def _open(self, request: Request) -> "tuple[anthropic.Stream[Any], bool]":
        """The reply's events, and whether their thinking is meant for the user."""
        import anthropic

        arguments, place = self._arguments(request), (self.endpoint.base_url, self.name)
        if request.tools and _writes_updates(self.name) and place not in _without_updates:
            try:
                return self._client.messages.create(stream=True, **arguments | _UPDATES), True
            except anthropic.BadRequestError as error:  # a gateway may not know the beta, and a beta may end
                if not re.search("thinking|display|beta", said := str(error.body)) or "block" in said:
                    raise
            _without_updates.add(place)
        return self._client.messages.create(stream=True, **arguments), False

    def _arguments(self, request: Request) -> dict[str, Any]:
        arguments: dict[str, Any] = {
            "model": self.name,
            "max_tokens": request.max_tokens if request.schema else self.endpoint.max_tokens or request.max_tokens,
            "system": request.system,
            "messages": [sent for message in request.messages if (sent := _as_written(message))["content"]],
        }
        if request.schema:  # asked once, so caching it would only add to the price
            arguments["output_config"] = {"format": {"type": "json_schema", "schema": request.schema}}
        else:
            arguments["cache_control"] = {"type": "ephemeral"} | ({"ttl": "1h"} if request.cache_for == "1h" else {})
        if request.effort and _version(self.name)[1] >= (5, 0):
            arguments.setdefault("output_config", {})["effort"] = request.effort
        if request.tools:
            arguments["tools"] = request.tools
            if request.final:
                arguments["tool_choice"] = {"type": "none"}
        return arguments

    def _failure(self, error: "anthropic.APIStatusError", request: Request) -> ModelError:
        failure = Failure(error.status_code, error.body, error.response.headers)
        if "signature" in failure.complaint:
            return StaleThinkingError(f"The Anthropic API rejected the request: {failure.detail(self)}")
        if failure.refuses_pictures(request):
            return BlindError(f"{self.name} does not take pictures: {failure.detail(self)}")
        return failure.error(self, "The Anthropic API", "ANTHROPIC_API_KEY")


def _version(model: str) -> tuple[str, tuple[int, int]]:
    found = _VERSION.search(model)
    return (found[1], (int(found[2]), int(found[3] or 0))) if found else ("", (0, 0))


def _writes_updates(model: str) -> bool:
    family, version = _version(model)
    return family in _UPDATES_SINCE and version >= _UPDATES_SINCE[family]


def _as_written(message: Mapping[str, Any]) -> Mapping[str, Any]:
    """Strip from a message what Claude did not write: another model's thinking, and text copied from its updates."""
    if isinstance(blocks := message["content"], str):
        return message

    def foreign(at: int, block: Block) -> bool:
        if block["type"] == "thinking":
            return not block.get("signature")
        before = blocks[at - 1] if 0 < at < len(blocks) - 1 else {}  # a message may not end in thinking
        return bool(before.get("signature")) and block == {"type": "text", "text": before.get("thinking")}

    return {**message, "content": [block for at, block in enumerate(blocks) if not foreign(at, block)]}


@dataclass
class _Reply:
    """A reply, gathered from its events. The SDK's own gathering would turn broken JSON into plausible arguments."""

    updates: bool
    id: str | None = None
    blocks: dict[int, Block] = field(default_factory=dict)
    stop: str | None = None
    detail: str | None = None
    speaking: int | None = None  # the block that last gave text
    usage: dict[str, Any] = field(default_factory=dict)

    def add(self, event: dict[str, Any]) -> str:
        """Take an event in, and return its new text."""
        match event:
            case {"type": "message_start", "message": message}:
                self.usage = message.get("usage") or {}
            case {"type": "content_block_start", "index": index, "content_block": block}:
                self.blocks[index] = block
                return self._shown(index, block)
            case {"type": "content_block_delta", "index": index, "delta": {"signature": signature}}:
                self.blocks[index]["signature"] = signature
            case {"type": "content_block_delta", "index": index, "delta": {"citation": citation}}:
                self.blocks[index]["citations"] = [*(self.blocks[index].get("citations") or ()), citation]
            case {"type": "content_block_delta", "index": index, "delta": delta}:
                for name in _GROWING & delta.keys():
                    self.blocks[index][name] = (self.blocks[index].get(name) or "") + delta[name]
                return self._shown(index, delta)
            case {"type": "message_delta", "delta": delta}:
                self.stop = delta.get("stop_reason")
                details = delta.get("stop_details") or {}
                self.detail = ": ".join(filter(None, map(details.get, ("category", "explanation")))) or None
                self.usage |= {name: tokens for name, tokens in (event.get("usage") or {}).items() if tokens}
        return ""

    def counted(self) -> Usage:
        fresh, read, written, out = (self.usage.get(f"{name}_tokens") or 0 for name in _COUNTS)
        searches = (self.usage.get("server_tool_use") or {}).get("web_search_requests") or 0
        for_an_hour = (self.usage.get("cache_creation") or {}).get("ephemeral_1h_input_tokens") or 0
        return Usage(fresh + read + written, read, written, out, searches, for_an_hour)

    def whole(self) -> Response:
        if self.stop is None:
            raise TransientError(_BROKE_OFF)
        return Response(list(self._content()), self.stop, self.counted(), self.id, self.detail)

    def _shown(self, index: int, part: dict[str, Any]) -> str:
        text: str = part.get("text") or (self.updates and part.get("thinking")) or ""
        if not text:
            return ""
        previous, self.speaking = self.speaking, index
        return text if previous in (None, index) or self._continues(index) else f"\n{text}"

    def _continues(self, index: int) -> bool:
        """Whether a text was split off the one before only for a citation."""
        return all(self.blocks.get(at, {}).get("type") == "text" for at in (index - 1, index))

    def _content(self) -> Iterator[Block]:
        for index, block in self.blocks.items():
            if block["type"] == "text" and not block["text"].strip() and self._continues(index + 1):
                self.blocks[index + 1]["text"] = block["text"] + self.blocks[index + 1]["text"]  # none may be blank
            elif block["type"] == "text":
                yield {name: block[name] for name in ("type", "text", "citations") if name == "text" or block.get(name)}
            elif written := block.pop("partial_json", None):
                yield block | {"input": parse_arguments(written)}
            else:
                yield block
            if self.updates and block.get("thinking"):  # thinking is neither searched nor kept for long, but text is
                yield {"type": "text", "text": block["thinking"]}
