"""`Memory.tools`: the agent's own memory tools, for a loop that makes its requests itself."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from hitherto.memory import Journal, Session
from hitherto.memory.errors import InputError
from hitherto.memory.messages import MEMORY_TOOLS as NAMES
from hitherto.memory.store import Memory
from hitherto.tools.memory_tools import MEMORY_TOOLS
from hitherto.tools.permissions import Approve, Permissions
from hitherto.tools.registry import ToolCall
from hitherto.tools.rules import Rule
from hitherto.tools.scope import Scope
from hitherto.tools.toolbox import Toolbox


class MemoryTools:
    def __init__(self, memory: Memory, session: Session, approve: Approve | None, rules: Mapping[str, Rule]) -> None:
        self._memory, self._session = memory, session
        self._toolbox = Toolbox(MEMORY_TOOLS, Permissions(approve=approve, rules=rules, private=session.private))

    @property
    def definitions(self) -> list[dict[str, Any]]:
        """For the `tools` of a Messages API request."""
        return self._toolbox.definitions

    def run(self, name: str, arguments: Mapping[str, Any]) -> str:
        """The text of a call's result. A call that fails or is refused gets a text that tells the model why."""
        if not isinstance(arguments, Mapping):
            raise InputError(f"The arguments of {name} are a dict, not {type(arguments).__name__}.")
        turn = self._session.journal.last_turn()
        scope = _OwnScope(
            memory=self._memory,
            session=self._session.name,
            source=turn[0].id if turn and turn[0].starts_turn else None,
            conversation=self._session,
            used_others=any(call["name"] not in NAMES for message in turn for call in message.calls),
        )
        [result] = self._toolbox.run([ToolCall("own", name, arguments)], scope)
        return result.text


@dataclass(kw_only=True)
class _OwnScope(Scope):
    conversation: Session
    used_others: bool

    @property
    def journal(self) -> Journal:
        return self.conversation.journal

    @property
    def read_outside(self) -> bool:
        return self.used_others
