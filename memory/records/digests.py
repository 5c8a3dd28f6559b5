"""Writing and storing digests. Each is written once, from raw messages, over a range of the log."""

import logging
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from hitherto.memory.ids import new_id
from hitherto.memory.index import passages
from hitherto.memory.messages import Message, text_of
from hitherto.memory.records import log
from hitherto.memory.records.notes import SHARES, Digest, Note, StoredNote, Summarize
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.text import gist
from hitherto.memory.times import local, stamp
from hitherto.memory.window import extract

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class StoredDigest:
    id: str
    session: str
    first: int
    last: int
    method: str
    text: str
    at: datetime

    @classmethod
    def from_row(cls, row: sqlite3.Row) -> "StoredDigest":
        return replace(cls(**dict(row)), at=local(row["at"]))


def write(
    messages: Sequence[Message], earlier: Sequence[StoredNote], summarize: Summarize | None
) -> tuple[Digest, str]:
    """A digest and its method. A summariser that fails, says nothing or does not shrink its input is overruled."""
    messages = [message for message in messages if not message.withheld]
    if summarize and messages:
        try:
            digest = summarize([{"role": message.role, "content": message.content} for message in messages])
            written = len(digest.summary) + sum(len(str(note)) for kind, note in digest.notes() if kind != "summary")
            if 0 < written < sum(len(text_of(message.content)) for message in messages):
                return replace(digest, decisions=[*extract.reversals(messages, earlier), *digest.decisions]), "model"
        except Exception as error:  # the conversation must go on, whatever the summariser does
            logger.info("The summariser failed, so this digest is extractive: %s", error, exc_info=True)
    return extract.digest(messages, earlier), "extractive"


def store(db: Database, lines: Iterable[tuple[str, Note]], record: StoredDigest) -> list[int]:
    """Store a digest's notes, each with its kind, and return their numbers."""
    seqs = []
    at = stamp(record.at)
    db.insert("digests", **vars(record) | {"at": at})
    for kind, note in lines:
        key = gist(note.subject or note.text)
        place = {"digest": record.id, "session": record.session, "position": record.last}
        seqs.append(db.insert("notes", **place, kind=kind, key=key, **vars(note), standing=False, at=at))
        _settle(db, record.session, kind, key)
    if record.method == "model":  # an extractive digest only repeats messages that are indexed already
        passages.add(db, record.id, record.text)
    return seqs


def record_of(messages: Sequence[Message], digest: Digest, method: str) -> StoredDigest:
    first, last = messages[0], messages[-1]
    return StoredDigest(new_id("digest"), first.session, first.seq, last.seq, method, str(digest), last.at)


def remove(db: Database, digest: StoredDigest) -> None:
    """Delete a digest. Whatever its notes had replaced stands again."""
    keys = db.rows("SELECT kind, key FROM notes WHERE digest = ?", digest.id)
    db.run("DELETE FROM digests WHERE id = ?", digest.id)
    passages.remove(db, [digest.id])
    for kind, key in keys:
        _settle(db, digest.session, kind, key)


def write_again(db: Database, old: StoredDigest) -> None:
    """Replace a digest with an extractive one of what its messages now say."""
    remove(db, old)
    if messages := list(log.between(db, old.session, old.first, old.last)):
        made, method = write(messages, standing(db, old.session), None)
        store(db, made.notes(), replace(old, id=new_id("digest"), method=method, text=str(made)))


def since(db: Database, session: str, seq: int) -> list[StoredDigest]:
    sql = "SELECT * FROM digests WHERE session = ? AND last >= ? ORDER BY last"
    return [StoredDigest.from_row(row) for row in db.rows(sql, session, seq)]


def find(db: Database, digest_id: str) -> StoredDigest | None:
    row = db.row("SELECT * FROM digests WHERE id = ?", digest_id)
    return StoredDigest.from_row(row) if row else None


def standing(db: Database, session: str, limit: int = 150) -> list[StoredNote]:
    """The newest notes of each kind that nothing has replaced or closed."""
    sql = "SELECT * FROM notes WHERE session = ? AND kind = ? AND standing ORDER BY position DESC, seq DESC LIMIT ?"
    return [_note(row) for kind in SHARES for row in db.rows(sql, session, kind, limit)]


def notes(db: Database, seqs: Sequence[int]) -> list[StoredNote]:
    return [
        _note(row) for row in db.rows(f"SELECT * FROM notes WHERE seq IN {ANY} ORDER BY position, seq", listed(seqs))
    ]


def _note(row: sqlite3.Row) -> StoredNote:
    return StoredNote(row["seq"], row["kind"], Note(row["subject"], row["text"], bool(row["closed"])), local(row["at"]))


def _settle(db: Database, session: str, kind: str, key: str) -> None:
    same = "session = ?1 AND kind = ?2 AND key = ?3"
    latest = f"SELECT seq FROM notes WHERE {same} ORDER BY position DESC, seq DESC LIMIT 1"
    db.run(f"UPDATE notes INDEXED BY notes_by_key SET standing = 0 WHERE {same} AND standing", session, kind, key)
    db.run(f"UPDATE notes SET standing = NOT closed WHERE seq = ({latest})", session, kind, key)
