"""The chat's input history. It is kept in the store, where erasure reaches it."""

from collections.abc import Iterable

from prompt_toolkit.history import History

from hitherto.memory.storage.database import Database

REMEMBERED = 500


class InputHistory(History):
    """What the user said lately, in any session. The log holds it already, so nothing is written here."""

    def __init__(self, db: Database) -> None:
        super().__init__()
        self._db = db

    def load_history_strings(self) -> Iterable[str]:
        recent = "SELECT * FROM messages ORDER BY seq DESC LIMIT ?"
        return self._db.column(
            f"SELECT text FROM ({recent}) WHERE origin = 'user' AND length(text) < 10000", REMEMBERED
        )

    def store_string(self, string: str) -> None:
        """Slash commands are not kept: `/forget TEXT` would leave a copy of the text."""
