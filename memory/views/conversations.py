"""The list of conversations, and finding one by its name or id."""

import re
from dataclasses import replace

from hitherto.memory.errors import NotFoundError
from hitherto.memory.index import passages
from hitherto.memory.language import spelling
from hitherto.memory.records import sessions
from hitherto.memory.records.sessions import CONVERSATIONS, SessionSummary
from hitherto.memory.records.sessions import find as find_session
from hitherto.memory.storage import paging
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.storage.paging import Cursor, Page
from hitherto.memory.text import check_length, checked, clip, one_line

_UNNAMED = re.compile(r"main|(?:chat|api)-[0-9a-f-]+")  # the names that hitherto gives
_OPENING = """SELECT substr(text, 1, 200) FROM messages WHERE session = ? AND role = 'user' AND kind = 'said'
    AND origin != 'tool' ORDER BY seq LIMIT 1"""


class Conversations:
    def __init__(self, db: Database) -> None:
        self._db = db

    def latest(self, *, everything: bool = False) -> list[SessionSummary]:
        """The user's conversations, latest first. `everything` adds the work of sub-agents and reports."""
        rows = self._db.rows(f"SELECT * FROM sessions WHERE ? OR {CONVERSATIONS} ORDER BY updated_at DESC", everything)
        return [SessionSummary.from_row(row) for row in rows]

    def recent(self, limit: int, *, containing: str = "") -> list[SessionSummary]:
        """The latest chats, each with a title. A search reads titles and messages, and covers imports too."""
        db, words = self._db, containing.strip()
        if not words:
            rows = db.rows("SELECT * FROM sessions WHERE kind = 'chat' ORDER BY updated_at DESC LIMIT ?", limit)
            return [self.titled(SessionSummary.from_row(row)) for row in rows]
        check_length(len(words), "query")
        saying = set(db.column(f"SELECT session FROM messages WHERE id IN {ANY}", listed(passages.having(db, words))))
        found = [
            each
            for each in self.latest()
            if each.kind != "file"
            and (each.name in saying or spelling.plain(words) in spelling.plain(each.title or each.name))
        ]
        return [self.titled(each) for each in found[:limit]]

    def titled(self, summary: SessionSummary) -> SessionSummary:
        """One that the user has not named goes by its first words. They are not copied, so erasure misses none."""
        if summary.title:
            return summary
        opening = self._db.value(_OPENING, summary.name) if _UNNAMED.fullmatch(summary.name) else None
        return replace(summary, title=clip(one_line(opening), 80) if opening else summary.name)

    def set_title(self, name_or_id: str, title: str) -> None:
        """An empty one goes back to the first words."""
        given = one_line(checked(title, "name")) if title.strip() else None
        self._db.run("UPDATE sessions SET title = ? WHERE id = ?", given, self.get(name_or_id).id)

    def page(self, cursor: Cursor, size: int) -> Page[SessionSummary]:
        sql = f"SELECT *, updated_at || id AS place FROM sessions WHERE {CONVERSATIONS}"
        return paging.select(self._db, sql, cursor=cursor, size=size, key="place").map(SessionSummary.from_row)

    def get(self, name_or_id: str) -> SessionSummary:
        if (found := find_session(self._db, name_or_id)) is None:
            raise NotFoundError(f"No conversation has the name or id {name_or_id!r}.")
        return found

    def name_of(self, name_or_id: str) -> str | None:
        return sessions.named(self._db, name_or_id)
