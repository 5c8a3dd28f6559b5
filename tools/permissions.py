"""Who may call what: each tool's policy and rate, the tools of a session, and the user's approval."""

import json
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace

from hitherto.memory import Erasure
from hitherto.tools.registry import Arguments, Tool, ToolCall
from hitherto.tools.rules import Rule
from hitherto.tools.scope import Scope

Approve = Callable[[ToolCall], bool]


class DeniedError(PermissionError):
    """The user said no, or nobody was there to ask."""


@dataclass(frozen=True, kw_only=True)
class Permissions:
    approve: Approve | None = None  # with nobody to ask, "ask" means no
    rules: Mapping[str, Rule] = field(default_factory=dict)
    only: Collection[str] | None = None
    private: bool = False

    def applied_to(self, tool: Tool) -> Tool:
        changes = self.rules.get(tool.name, Rule()).model_dump(exclude_none=True)
        if (self.only is not None and tool.name not in self.only) or (self.private and tool.stores):
            changes["policy"] = "deny"
        if tool.timeout is None:  # it may ask the user, which an abandoned thread must never do
            changes.pop("timeout", None)
        return replace(tool, **changes)

    def admit(self, tool: Tool, call: ToolCall, arguments: Arguments, scope: Scope) -> None:
        """Raise unless this call may run now."""
        scope.approved = None
        if tool.policy == "ask" or (tool.risky and tool.risky(scope, arguments)):
            shown = _preview(tool, arguments, scope)
            text = shown.describe() if isinstance(shown, Erasure) else shown
            approved = self.approve and self.approve(replace(call, preview=text))
            scope.stop.check()
            if not approved:
                raise DeniedError("The user did not approve this call. Do not try it again.")
            if isinstance(shown, Erasure):
                scope.approved = shown
            elif _preview(tool, arguments, scope) != shown:
                raise PermissionError("Not run: its target changed while the user was deciding. Look at it again.")
        if tool.per_minute and not scope.journal.admit_call(tool.name, tool.per_minute):
            raise PermissionError(f"{tool.name} is limited to {tool.per_minute} calls a minute. Go on without it.")


def _preview(tool: Tool, arguments: Arguments, scope: Scope) -> str | Erasure:
    if tool.preview:
        return tool.preview(scope, arguments)
    given = {name: value for name, value in arguments.items() if value is not None}
    return f"{tool.name} {json.dumps(given, ensure_ascii=False, indent=2, default=str)}"
