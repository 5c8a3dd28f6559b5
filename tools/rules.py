"""What the user's settings say about tools."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Policy = Literal["allow", "ask", "deny"]  # from the easiest to the strictest


class Rule(BaseModel):
    """The user's overrides for one tool's policy, rate limit and timeout."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    policy: Policy | None = None
    per_minute: int | None = Field(default=None, gt=0)
    timeout: float | None = Field(default=None, gt=0, le=86_400)


class Server(BaseModel):
    """An MCP server that speaks over stdio."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    command: str
    args: list[str] = []
    env: dict[str, str] = Field({}, repr=False)
    policy: Policy = "ask"
    start_timeout: float = Field(30, gt=0, le=86_400)
