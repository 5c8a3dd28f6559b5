"""A real MCP server over stdio, for the client's tests."""

import os

from mcp.server import MCPServer
from mcp.server.mcpserver.exceptions import ToolError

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
def crash() -> str:
    """End the server."""
    os._exit(1)


if __name__ == "__main__":
    server.run()
