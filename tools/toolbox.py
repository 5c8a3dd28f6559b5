"""Running the model's calls. Whatever goes wrong comes back as an error result that the model can act on."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from pydantic import ValidationError
from pydantic_core import to_json

from hitherto.memory.errors import InputError
from hitherto.memory.text import check_length
from hitherto.tools.registry import Tool, ToolCall, ToolResult, tool

Approve = Callable[[ToolCall], bool]


class Toolbox:
    def __init__(self, tools: Iterable[Callable[..., object]], approve: Approve | None = None) -> None:
        self._approve = approve
        self._tools: dict[str, Tool] = {}
        for given in tools:
            made = given if isinstance(given, Tool) else tool(given)
            if made.name in self._tools:
                raise InputError(f"Two tools are called {made.name}. Rename one.")
            self._tools[made.name] = made

    @property
    def definitions(self) -> list[dict[str, Any]]:
        return [each.definition for each in self._tools.values() if each.policy != "deny"]

    def run(self, calls: Sequence[ToolCall]) -> Iterator[ToolResult]:
        for call in calls:
            started = time.monotonic()
            try:
                text, failed = self._run(call), False
            except ValidationError as error:
                faults = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
                text, failed = f"Bad arguments for {call.name}: {faults}", True
            except Exception as error:  # noqa: BLE001  (a tool's failure is the model's to handle)
                text, failed = f"{type(error).__name__}: {error}"[:2000], True
            yield ToolResult(call, text, failed, time.monotonic() - started)

    def _run(self, call: ToolCall) -> str:
        chosen = self._tools.get(call.name)
        if chosen is None or chosen.policy == "deny":
            raise InputError(f"There is no tool {call.name}. Use one of: {', '.join(self._tools)}.")
        arguments = chosen.validate(call.arguments)
        asks = chosen.policy == "ask" or (chosen.risky and chosen.risky(arguments))
        if asks and not (self._approve and self._approve(call)):
            raise PermissionError("The user did not approve this call. Do not try it again.")
        value = chosen.function(**arguments)
        text = value if isinstance(value, str) else to_json(value, fallback=str).decode()
        check_length(len(text), "tool result")
        return text
