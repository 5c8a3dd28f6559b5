"""The list of conversations, and finding one by its name or id."""

from hitherto.memory.errors import NotFoundError
from hitherto.memory.records import sessions
from hitherto.memory.records.sessions import CONVERSATIONS, SessionSummary
from hitherto.memory.records.sessions import find as find_session
from hitherto.memory.storage import paging
from hitherto.memory.storage.database import Database
from hitherto.memory.storage.paging import Cursor, Page


class Conversations:
    def __init__(self, db: Database) -> None:
        self._db = db

    def latest(self, *, everything: bool = False) -> list[SessionSummary]:
        """The user's conversations, latest first. `everything` adds the work of sub-agents and reports."""
        rows = self._db.rows(f"SELECT * FROM sessions WHERE ? OR {CONVERSATIONS} ORDER BY updated_at DESC", everything)
        return [SessionSummary.from_row(row) for row in rows]

    def page(self, cursor: Cursor, size: int) -> Page[SessionSummary]:
        sql = f"SELECT *, updated_at || id AS place FROM sessions WHERE {CONVERSATIONS}"
        return paging.select(self._db, sql, cursor=cursor, size=size, key="place").map(SessionSummary.from_row)

    def get(self, name_or_id: str) -> SessionSummary:
        if (found := find_session(self._db, name_or_id)) is None:
            raise NotFoundError(f"No conversation has the name or id {name_or_id!r}.")
        return found

    def name_of(self, name_or_id: str) -> str | None:
        return sessions.named(self._db, name_or_id)
