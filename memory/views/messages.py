"""Finding messages: by id, next to another, by day, or the latest."""

from datetime import date

from hitherto.memory.messages import Message
from hitherto.memory.records import log
from hitherto.memory.storage.database import Database
from hitherto.memory.times import day_range


class Messages:
    def __init__(self, db: Database) -> None:
        self._db = db

    def last_said(self, session: str, count: int) -> list[Message]:
        sql = "SELECT * FROM messages WHERE session = ? AND origin != 'tool' AND text != '' AND outcome IS NOT 'undone'"
        sql += " ORDER BY seq DESC LIMIT ?"
        return [Message.from_row(row) for row in reversed(self._db.rows(sql, session, count))]

    def typed(self, count: int) -> list[str]:
        """What the user said lately, in any session, latest first."""
        recent = "SELECT * FROM messages ORDER BY seq DESC LIMIT ?"
        return self._db.column(f"SELECT text FROM ({recent}) WHERE origin = 'user' AND length(text) < 10000", count)

    def said_on(self, day: date) -> list[Message]:
        sql = "SELECT * FROM messages WHERE at BETWEEN ? AND ? AND kind = 'said' AND origin IN ('user', 'assistant')"
        return [Message.from_row(row) for row in self._db.rows(f"{sql} ORDER BY seq", *day_range(day))]

    def find(self, message_id: str) -> Message | None:
        return log.find(self._db, message_id)

    def around(self, message: Message, *, before: int, after: int) -> list[Message]:
        return log.around(self._db, message, before=before, after=after)

    def turn_of(self, message: Message) -> list[Message]:
        return log.turn_of(self._db, message)
