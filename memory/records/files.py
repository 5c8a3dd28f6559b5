"""Attached files. Each has a session of its own for its text, which came from the message that it was given with."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

from hitherto.memory.errors import NotFoundError
from hitherto.memory.ids import derived_id, new_id
from hitherto.memory.media.attachments import Attachment
from hitherto.memory.messages import Message
from hitherto.memory.records import log, provenance, sessions, tombstones
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.text import encodable

_SELECT = """SELECT s.id, s.name, s.title, f.media_type FROM sessions s LEFT JOIN files f USING (id)
WHERE s.kind = 'file'"""
_ASKED = """SELECT id FROM messages WHERE session = ? AND seq <= ? AND role = 'user' AND origin != 'tool'
ORDER BY seq DESC LIMIT 1"""


@dataclass(frozen=True)
class File:
    id: str  # of its session
    session: str
    name: str
    media_type: str | None  # None once its bytes are erased

    @property
    def is_picture(self) -> bool:
        return (self.media_type or "").startswith("image/")


class Files:
    def __init__(self, db: Database) -> None:
        self._db = db

    def add(self, attachment: Attachment, message_id: str, at: datetime | None) -> File:
        made = new_id("session")
        file = File(made, f"file-{made[2:]}", attachment.name, attachment.media_type)
        with self._db.write():
            sessions.ensure(self._db, file.session, at=at, session_id=made, kind="file")
            self._db.run("UPDATE sessions SET title = ? WHERE id = ?", file.name, made)
            self._db.insert("files", id=made, media_type=file.media_type, data=attachment.data)
            provenance.add(self._db, made, [message_id])
            for part in attachment.parts:  # with a tool's origin, because a file's words are not the user's
                log.append(self._db, file.session, {"role": "user", "content": part}, at=at, origin="tool")
        return file

    def find(self, name_or_id: str) -> File | None:
        row = self._db.row(f"{_SELECT} AND (s.id = ?1 OR s.name = ?1)", encodable(name_or_id))
        return File(*row) if row else None

    def given_with(self, message_id: str | None) -> list[File]:
        sql = f"{_SELECT} AND s.id IN (SELECT item FROM provenance WHERE source = ?) ORDER BY s.rowid"
        return [File(*row) for row in self._db.rows(sql, message_id)]

    def of_turn(self, message: Message) -> list[File]:
        """The files that were given in the turn that a message is in."""
        return self.given_with(self._db.value(_ASKED, message.session, message.seq))

    def parts(self, file: File) -> list[Message]:
        return list(log.between(self._db, file.session))

    def data(self, file_id: str) -> bytes:
        if (found := self._db.value("SELECT data FROM files WHERE id = ?", encodable(file_id))) is None:
            raise NotFoundError(f"No file has the id {file_id!r}. It may have been forgotten.")
        return bytes(found)


def held_by(db: Database, session_names: Iterable[str]) -> list[File]:
    """The files among these sessions whose bytes are still stored."""
    return [File(*row) for row in db.rows(f"{_SELECT} AND f.id IS NOT NULL AND s.name IN {ANY}", listed(session_names))]


def erase(db: Database, gone: Iterable[File]) -> None:
    for file in gone:
        db.run("DELETE FROM files WHERE id = ?", file.id)
        tombstones.add(db, [bytes_id(file.id)])


def bytes_id(file_id: str) -> str:
    """The tombstone id for a file's bytes, which can be erased while some of its text stays."""
    return derived_id("session", "bytes", file_id)
