"""The tools of the MCP servers in config.toml. Each server is started once, and runs until the process ends."""

import atexit
import json
import logging
import os
import tempfile
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future
from contextlib import ExitStack, suppress
from functools import cache
from typing import TYPE_CHECKING, Any

from hitherto.memory.errors import HithertoError
from hitherto.memory.text import clip, encodable, one_line
from hitherto.tools.registry import Tool
from hitherto.tools.rules import Server
from hitherto.tools.schemas import ForeignSchema, legal
from hitherto.tools.stop import Stop

if TYPE_CHECKING:
    import mcp
    from anyio.from_thread import BlockingPortal

logger = logging.getLogger(__name__)

_connections: dict[tuple[str, str], "_Connection"] = {}
_starting = threading.Lock()
_SCOPE = "(scope)"  # no argument that a model is offered has such a name


def mcp_tools(servers: Mapping[str, Server]) -> list[Tool]:
    """The servers start side by side. One that fails costs a warning and its own tools."""
    wanted = {(name, server.model_dump_json()): server for name, server in servers.items() if server.policy != "deny"}
    with _starting:
        new = {key: _Connection(key[0], server) for key, server in wanted.items() if key not in _connections}
        _connections.update(new)
        for connection in new.values():
            connection.wait()
        return [each for key in wanted for each in _connections[key].tools]


@cache
def _portal() -> "BlockingPortal":
    """The SDK is asynchronous, so it gets an event loop in a thread of its own."""
    from anyio.from_thread import start_blocking_portal

    stack = ExitStack()
    portal = stack.enter_context(start_blocking_portal())
    atexit.register(stack.close)
    atexit.register(portal.call, portal.stop, True)  # runs first, and ends the servers
    return portal


class _Connection:
    def __init__(self, name: str, server: Server) -> None:
        self.tools: list[Tool] = []
        self._name, self._server = name, server
        self._listed: Future[list[Tool]] = Future()
        self._stderr = tempfile.TemporaryFile("w+", errors="replace")  # noqa: SIM115  (it lasts as long as the server)
        self._task = _portal().start_task_soon(self._serve)
        self._deadline = time.monotonic() + server.start_timeout

    def wait(self) -> None:
        try:
            self.tools = self._listed.result(max(self._deadline - time.monotonic(), 0))
        except Exception as error:  # noqa: BLE001  (the chat goes on, whatever a server does)
            self._task.cancel()
            logger.warning(
                "The MCP server %s did not start, so its tools are left out: %s", self._name, self._why(error)
            )

    async def _serve(self) -> None:
        import anyio
        from mcp import Client, StdioServerParameters
        from mcp.client.stdio import stdio_client

        command = os.path.expanduser(self._server.command)  # noqa: PTH111  (a Path would drop a leading "./")
        launch = StdioServerParameters(command=command, args=self._server.args, env=self._server.env)
        try:
            async with Client(stdio_client(launch, errlog=self._stderr)) as client:
                page = await client.list_tools()
                listed = list(page.tools)
                while page.next_cursor:
                    page = await client.list_tools(cursor=page.next_cursor)
                    listed += page.tools
                self._listed.set_result([self._tool(client, each) for each in {t.name: t for t in listed}.values()])
                await anyio.sleep_forever()
        except Exception as error:  # noqa: BLE001
            if not self._listed.done():
                self._listed.set_exception(error)

    def _tool(self, client: "mcp.Client", listed: "mcp.types.Tool") -> Tool:
        schema = ForeignSchema(listed.input_schema)

        def call(**arguments: Any) -> str:
            stop = arguments.pop(_SCOPE).stop if _SCOPE in arguments else Stop()
            running = _portal().start_task_soon(client.call_tool, listed.name, schema.restored(arguments))
            try:
                result = stop.wait(running)
            finally:
                running.cancel()  # the SDK tells the server
            if result.is_error:
                raise HithertoError(_text_of(result))
            return _text_of(result)

        return Tool(
            legal(f"{self._name}__{listed.name}"),
            encodable(one_line(listed.description or listed.name)),
            encodable(schema.portable),
            call,
            scope_parameter=_SCOPE,
            policy=self._server.policy,
            writes=not (listed.annotations and listed.annotations.read_only_hint),
        )

    def _why(self, error: BaseException) -> str:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, TimeoutError):
            return f"no answer in {self._server.start_timeout:g} seconds."
        self._stderr.seek(0)
        return clip(self._stderr.read().strip().rpartition("\n")[2] or str(error), 300)


def _text_of(result: "mcp.types.CallToolResult") -> str:
    """All of a result that is text, with its structured content unless that only repeats the rest."""
    texts = [_part(getattr(part, "resource", part)) for part in result.content]
    values = list(map(_parsed, texts))
    repeats = [None, *values, *({"result": value} for value in (*texts, *values, texts, values))]
    if result.structured_content not in repeats:
        texts.append(json.dumps(result.structured_content, ensure_ascii=False))
    return "\n".join(texts)


def _part(part: Any) -> str:
    if hasattr(part, "text"):
        return str(part.text)
    about = (getattr(part, field, None) for field in ("type", "name", "uri", "mime_type", "description"))
    return f"[{', '.join(map(str, filter(None, about)))}]"


def _parsed(text: str) -> object:
    with suppress(ValueError):
        return json.loads(text)
    return text
