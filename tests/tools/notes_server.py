"""A real MCP server over stdio, for the client's tests."""

import os
from pathlib import Path
from typing import Annotated

import anyio
from mcp import types
from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from pydantic import Field

server = MCPServer("notes")


@server.tool(name="notes.greet")
def greet(name: str) -> str:
    """Greet someone."""
    return f"{os.environ['GREETING']}, {name}"


@server.tool()
def identify() -> str:
    """Say which process this is, and whether it was given the API key."""
    return f"{os.getpid()} {'ANTHROPIC_API_KEY' in os.environ}"


@server.tool()
def fail() -> str:
    """Fail with a message."""
    raise ToolError("the notebook is locked")


@server.tool()
def find(where: Annotated[str | None, Field(validation_alias="$filter")]) -> types.CallToolResult:
    """Answer with text, a link and structured content."""
    link = types.ResourceLink(name="Boats", uri="notes://boats")
    return types.CallToolResult(content=[types.TextContent(text=f"For {where}"), link], structured_content={"总数": 1})


@server.tool()
async def linger(mark: str) -> str:
    """Make a file, and remove it when cancelled."""
    Path(mark).touch()
    try:
        await anyio.sleep(60)
    finally:
        Path(mark).unlink()
    return "done"


@server.tool()
def crash() -> str:
    """End the server."""
    os._exit(1)


if __name__ == "__main__":
    server.run()
