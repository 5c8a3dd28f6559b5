"""What the assistant and its tools wrote while something was in the model's window, and so may repeat it."""

import sqlite3
from collections.abc import Mapping, Sequence, Set

from hitherto.memory.messages import Message
from hitherto.memory.records import frames, log
from hitherto.memory.storage.database import ANY, Database, listed


class Exposure:
    """Tells which later messages were written while the erased messages, facts or notes were in the window."""

    def __init__(self, db: Database, said: Mapping[str, Sequence[int]], ids: Set[str]) -> None:
        self._db, self._ids, self._said = db, ids, {session: list(seqs) for session, seqs in said.items()}
        self._notes = set(db.column(f"SELECT seq FROM notes WHERE id IN {ANY}", listed(ids)))
        self._since: dict[tuple[str, int | None], int] = {}  # by session and frame

    def saw(self, session: str, seq: int) -> bool:
        """Whether any of it was in view when this message was written."""
        frame = frames.in_force(self._db, session, seq)
        if (session, frame) not in self._since:
            self._since[session, frame] = self._in_view_since(session, frames.get(self._db, frame))
        return seq >= self._since[session, frame]

    def is_reply(self, row: sqlite3.Row) -> bool:
        """Whether a stored message was written with it in view, and not by the user."""
        return not Message.from_row(row).is_users and self.saw(row["session"], row["seq"])

    def _in_view_since(self, session: str, frame: frames.Frame) -> int:
        if self._ids.isdisjoint(frame.references) and self._notes.isdisjoint(frame.notes):
            return min((seq for seq in self._said.get(session, ()) if seq >= frame.first), default=log.END)
        return 0
