"""The assistant as a model of an OpenAI-compatible server, for the chat apps that people already use."""

import asyncio
import json
import logging
import secrets
import threading
import time
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing, closing
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse

from hitherto.agent.events import Notice, Reply, Text
from hitherto.agent.models.model import Request as ModelRequest
from hitherto.agent.offline import CONNECTING
from hitherto.library.memory import Memory
from hitherto.library.providers import connect, digest_model_for
from hitherto.memory.errors import InputError, NotFoundError
from hitherto.memory.text import encodable
from hitherto.tools.registry import ToolCall
from hitherto.web import errors
from hitherto.web.dependencies import TheMemory, TheTurns
from hitherto.web.openai_requests import ASSISTANT, PLAIN, ChatRequest
from hitherto.web.turns import Turns

PREFIX = "/v1/"
WAS_ERASED = "(You erased this message from the memory, so it is answered off the record.)\n\n"
_CHAT_IDS = ("x-hitherto-chat", "x-openwebui-chat-id")
_FINISHES = {"max_tokens": "length", "model_context_window_exceeded": "length", "refusal": "content_filter"}
logger = logging.getLogger("uvicorn.error")
router = APIRouter(prefix=PREFIX.rstrip("/"), generate_unique_id_function=lambda route: route.name)


@dataclass(frozen=True)
class End:
    """The last of a reply's pieces. The others are text."""

    stop: str
    read: int  # tokens
    written: int

    @property
    def finish(self) -> str:
        return _FINISHES.get(self.stop, "stop")

    @property
    def usage(self) -> dict[str, int]:
        return {"prompt_tokens": self.read, "completion_tokens": self.written, "total_tokens": self.read + self.written}


Pieces = AsyncGenerator[str | End, None]


@router.get("/models")
async def list_models() -> dict[str, Any]:
    """`hitherto` is the assistant. `hitherto-plain` is the digest model with no memory, for an app's own tasks."""
    return {"object": "list", "data": [await get_model(name) for name in (ASSISTANT, PLAIN)]}


@router.get("/models/{name}", include_in_schema=False)
async def get_model(name: str) -> dict[str, Any]:
    if name not in (ASSISTANT, PLAIN):
        raise NotFoundError(f"There is no model {name!r}. The models are {ASSISTANT} and {PLAIN}.")
    return {"id": name, "object": "model", "created": 0, "owned_by": "hitherto"}


async def _begin(
    asked: ChatRequest, memory: TheMemory, turns: TheTurns, request: Request
) -> AsyncIterator[tuple[ChatRequest, str | End, Pieces]]:
    """The response waits for the first piece, so that a turn which cannot begin gets its own status."""
    is_chore = asked.is_chore or request.headers.get("x-hitherto-task")
    async with aclosing(_chore(asked, memory, request) if is_chore else _turn(asked, memory, turns, request)) as pieces:
        yield asked, await anext(pieces), pieces


@router.post("/chat/completions")
async def complete_chat(begun: Annotated[tuple[ChatRequest, str | End, Pieces], Depends(_begin)]) -> Response:
    """Take one turn, in OpenAI's format. History that was sent before is not stored again."""
    asked, first, rest = begun
    about = {"id": f"chatcmpl-{secrets.token_hex(12)}", "created": int(time.time()), "model": encodable(asked.model)}
    if asked.stream:
        with_usage = bool(asked.stream_options and asked.stream_options.include_usage)
        return StreamingResponse(_chunks(first, rest, about, with_usage), media_type="text/event-stream")
    *texts, end = [first, *[piece async for piece in rest]]
    assert isinstance(end, End)
    message = {"role": "assistant", "content": "".join(map(str, texts))}
    choice = {"index": 0, "message": message, "finish_reason": end.finish}
    return JSONResponse(about | {"object": "chat.completion", "choices": [choice], "usage": end.usage})


def respond(request: Request, error: Exception) -> Response:
    """A failure in the shape that these clients read. The turn has had its retries, and is in the log."""
    if not request.scope["path"].startswith(PREFIX):
        return errors.respond(request, error)
    status, body = _failure(error)
    retry = {"x-should-retry": "true" if status == 429 else "false"}
    return JSONResponse(body, status, retry | (getattr(error, "headers", None) or {}))


def _failure(error: Exception) -> tuple[int, dict[str, Any]]:
    status, message = errors.explain(error)
    kind = "server_error" if status >= 500 else "authentication_error" if status == 401 else "invalid_request_error"
    return 400 if status == 422 else status, {"error": {"message": message, "type": kind, "code": None}}


async def _chunks(piece: str | End, rest: Pieces, about: dict[str, Any], with_usage: bool) -> AsyncIterator[str]:
    def chunk(**fields: Any) -> str:
        return f"data: {json.dumps(about | {'object': 'chat.completion.chunk'} | fields)}\n\n"

    def delta(finish: str | None = None, **fields: str) -> str:
        return chunk(choices=[{"index": 0, "delta": fields, "finish_reason": finish}])

    yield delta(role="assistant", content="")
    try:
        while not isinstance(piece, End):
            yield delta(content=piece)
            piece = await anext(rest)
    except Exception as error:  # the status has been sent, so the failure goes in the stream
        status, body = _failure(error)
        if status == 500:
            logger.exception("A turn failed.")
        yield f"data: {json.dumps(body)}\n\n"
    else:
        yield delta(piece.finish)
        if with_usage:
            yield chunk(choices=[], usage=piece.usage)
    yield "data: [DONE]\n\n"


async def _turn(asked: ChatRequest, memory: Memory, turns: Turns, request: Request) -> Pieces:
    resent, text, files = memory.resent, asked.question.text, await asyncio.to_thread(asked.question.files)
    chat = next(filter(None, map(request.headers.get, _CHAT_IDS)), None)
    position = await asyncio.to_thread(resent.locate, asked.history(), text, chat)
    await turns.stop(position.session)  # an app sends the next message as soon as it has hung up on the last
    position = await asyncio.to_thread(resent.prepare, position)
    events = turns.take(
        text,
        await asyncio.to_thread(memory.session, position.session, private=position.erased),
        files=files,
        approvals=False,
        hang_up=partial(_hang_up, request),
        typed=0 if asked.is_wrapped else None,
        instructions="\n\n".join(filter(None, (memory.settings.instructions, asked.system))) or None,
    )
    async with aclosing(events):
        try:
            event = await anext(events)
        finally:
            exchange = await asyncio.to_thread(resent.begin, position, text)
        sent, gap = "", WAS_ERASED * position.erased
        while not isinstance(event, Reply):
            if isinstance(event, Text) and asked.stream:
                sent += (piece := encodable(gap + event.text))
                gap = ""
                yield piece
            elif sent and isinstance(event, Notice) and event.retracts:  # what was streamed cannot be called back
                gap = f"\n\n({event.message})\n\n"
            elif sent and isinstance(event, ToolCall):
                gap = gap or "\n\n"
            event = await anext(events)
    whole = "" if sent else encodable(gap + event.text)
    await asyncio.to_thread(resent.finish, exchange, "" if event.stop == "stopped" else sent + whole)
    if whole:
        yield whole
    yield End(event.stop, *await asyncio.to_thread(resent.tokens, position.session, event.turn))


async def _chore(asked: ChatRequest, memory: Memory, client: Request) -> Pieces:
    """One request to the digest model. It reads no memory, and nothing of it is stored."""
    settings = memory.settings
    if (model := connect(digest_model_for(settings.model, settings), settings)) is None:
        raise InputError(f"This request needs a model, and none is connected. {CONNECTING}")
    messages = [{"role": each.role, "content": each.text} for each in asked.conversation]
    if not messages or messages[0]["role"] != "user":
        messages.insert(0, {"role": "user", "content": "Do as the instructions say."})
    if messages[-1]["role"] != "user":
        messages.append({"role": "user", "content": "Do as the instructions say."})
    shape = f"\n\nAnswer only with JSON: {json.dumps(asked.response_format)}" if asked.response_format else ""
    request = ModelRequest(system=(asked.system or "Do as asked.") + shape, messages=messages, max_tokens=4000)
    abandoned = threading.Event()

    def ask() -> tuple[str, End]:
        text = ""
        with closing(model.stream(request)) as stream:
            while not abandoned.is_set():
                try:
                    text += next(stream)
                except StopIteration as done:
                    return text, End(done.value.stop, done.value.usage.input_tokens, done.value.usage.output_tokens)
        return text, End("stopped", 0, 0)

    listening = asyncio.ensure_future(_hang_up(client))
    listening.add_done_callback(lambda _: abandoned.set())
    try:
        text, end = await asyncio.to_thread(ask)
    finally:
        listening.cancel()
    yield encodable(text)
    yield end


async def _hang_up(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
