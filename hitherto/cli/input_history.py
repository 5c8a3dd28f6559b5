"""The chat's input history. It is kept in the store, where erasure reaches it."""

from collections.abc import Iterable

from prompt_toolkit.history import History

from hitherto.memory.store import Memory

REMEMBERED = 500


class InputHistory(History):
    """What the user said lately, in any session. The log holds it already, so nothing is written here."""

    def __init__(self, memory: Memory) -> None:
        super().__init__()
        self._memory = memory

    def load_history_strings(self) -> Iterable[str]:
        return self._memory.views.messages.typed(REMEMBERED)

    def store_string(self, string: str) -> None:
        """Slash commands are not kept: `/forget TEXT` would leave a copy of the text."""
