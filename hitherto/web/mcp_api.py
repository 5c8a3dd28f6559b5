"""MCP over HTTP. It keeps no sessions, so a client outlives a restart of the server."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from hitherto.integrations import mcp_server
from hitherto.library.memory import Memory

PATH = "/mcp"


class McpEndpoint:
    def __init__(self, memory: Memory) -> None:
        server = mcp_server.build(memory, allow_pins=False)
        self._manager = StreamableHTTPSessionManager(server, json_response=True, stateless=True)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._manager.handle_request(scope, receive, send)

    @asynccontextmanager
    async def lifespan(self, _: object) -> AsyncIterator[None]:
        async with self._manager.run():
            yield
