"""Running the model's calls. Whatever goes wrong comes back as an error result that the model can act on."""

import inspect
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, get_args

from pydantic import ValidationError
from pydantic_core import to_json

from hitherto.memory import in_background
from hitherto.memory.errors import InputError
from hitherto.memory.text import check_length, clip
from hitherto.tools.arguments import UNPARSED
from hitherto.tools.permissions import DeniedError, Permissions
from hitherto.tools.registry import Arguments, Quoted, Tool, ToolCall, ToolResult, tool
from hitherto.tools.rules import Policy
from hitherto.tools.scope import Scope
from hitherto.tools.stop import Stop
from hitherto.tools.validation_errors import faults_in

Pending = Callable[[], ToolResult]  # waits for a call that has been started


class Toolbox:
    def __init__(self, tools: Iterable[Callable[..., object]], permissions: Permissions) -> None:
        self._permissions = permissions
        self.tools: dict[str, Tool] = {}
        for given in tools:
            made = given if isinstance(given, Tool) else tool(given)
            if made.name in self.tools:
                raise InputError(f"Two tools are called {made.name}. Rename one.")
            self.tools[made.name] = permissions.applied_to(made)
        self.offered = {name: each for name, each in self.tools.items() if each.usable and each.policy != "deny"}

    @property
    def definitions(self) -> list[dict[str, Any]]:
        return [each.definition for each in self.offered.values()]

    def lend(self, tools: Iterable[Tool]) -> "Toolbox":
        """A toolbox for a sub-agent: its own tools, under this one's permissions and never looser ones."""

        def no_easier(theirs: Tool) -> Tool:
            ours = self.tools.get(theirs.name, theirs)
            policy = max(ours.policy, theirs.policy, key=get_args(Policy).index)
            return replace(theirs, policy=policy, per_minute=ours.per_minute or theirs.per_minute)

        return Toolbox(map(no_easier, tools), self._permissions)

    def run(self, calls: Sequence[ToolCall], scope: Scope) -> Iterator[ToolResult]:
        """The results, in the order of the calls. They run side by side, but one that writes runs alone."""
        running: list[Pending] = []
        for call in calls:
            if call.name in self.offered and self.offered[call.name].writes:
                yield from (wait() for wait in running)
                running = []
                yield self._start(call, scope)()
            else:
                running.append(self._start(call, scope))
        yield from (wait() for wait in running)

    def _start(self, call: ToolCall, scope: Scope) -> Pending:
        scope.stop.check()
        try:
            chosen, arguments = self._checked(call)
            self._permissions.admit(chosen, call, arguments, scope)
            scope.vouch(call.id, call.arguments)
        except DeniedError as error:
            return partial(ToolResult, call, f"Denied: {error}", True, denied=True)
        except Exception as error:  # noqa: BLE001  (validators, previews and approvers are other people's code)
            return partial(_failure, call, error)
        if chosen.scope_parameter:
            arguments = {**arguments, chosen.scope_parameter: scope}
        work = partial(_call, chosen, call, arguments)
        return work if chosen.timeout is None else _in_thread(work, call, chosen.timeout, scope.stop)

    def _checked(self, call: ToolCall) -> tuple[Tool, Arguments]:
        if (chosen := self.offered.get(call.name)) is None:
            raise InputError(f"There is no tool {call.name}. The tools are: {', '.join(self.offered) or 'none'}.")
        if UNPARSED in call.arguments:
            raise InputError(f"The arguments for {call.name} are not a valid JSON object. Send the call again.")
        try:
            return chosen, chosen.validate(call.arguments)
        except ValidationError as error:
            raise InputError(f"Bad arguments for {call.name}: {faults_in(error)}") from None


def _call(chosen: Tool, call: ToolCall, arguments: Arguments) -> ToolResult:
    started = time.monotonic()
    try:
        value = chosen.function(**arguments)
        if inspect.iscoroutine(value):
            import asyncio

            value = asyncio.run(value)
        text = str(value) if isinstance(value, str | Quoted) else to_json(value, fallback=str).decode()
        check_length(len(text), "tool result")
    except (Exception, SystemExit) as error:  # noqa: BLE001  (a tool's failure is the model's to handle)
        return _failure(call, error, time.monotonic() - started)
    copies = [line for line in value.lines if line.source] if isinstance(value, Quoted) else []
    pictures = value.pictures if isinstance(value, Quoted) else ()
    return ToolResult(call, text, False, time.monotonic() - started, copies=tuple(copies), pictures=pictures)


def _in_thread(work: Pending, call: ToolCall, timeout: float, stop: Stop) -> Pending:
    deadline, future = time.monotonic() + timeout, in_background(work, call.name)

    def wait() -> ToolResult:
        try:
            return stop.wait(future, deadline - time.monotonic())
        except TimeoutError:
            return _failure(call, TimeoutError(f"No result in {timeout:g} seconds. It may still take effect."), timeout)

    return wait


def _failure(call: ToolCall, error: BaseException, seconds: float = 0) -> ToolResult:
    return ToolResult(call, clip(f"{type(error).__name__}: {error}", 2000), True, seconds)
