"""Stored digests. Each covers a range of the log, and its text is its notes written out."""

import json
import sqlite3
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from hitherto.memory.errors import NotFoundError
from hitherto.memory.ids import new_id
from hitherto.memory.index import passages
from hitherto.memory.records import frames, provenance
from hitherto.memory.records.digest_notes import SHARES, Note, StoredNote, written_out
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.text import checked, encodable, gist, one_line
from hitherto.memory.times import local, stamp

_NOTES = f"SELECT *, {provenance.sources_of('notes.id')} AS sources FROM notes"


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


def add(db: Database, digest: StoredDigest) -> None:
    db.insert("digests", **vars(digest) | {"at": stamp(digest.at)})
    _index(db, digest)


def add_note(
    db: Database, digest: StoredDigest, kind: str, note: Note, at: datetime, *, note_id: str | None = None
) -> int:
    """Store a note, which replaces the session's earlier ones with its subject. Returns its number."""
    key, note_id = gist(note.subject or note.text), note_id or new_id("note")
    place = {"id": note_id, "digest": digest.id, "session": digest.session, "position": digest.last, "at": stamp(at)}
    said = {"kind": kind, "key": key, "subject": note.subject, "text": note.text, "closed": note.closed}
    seq = db.insert("notes", **place, **said, standing=False)
    provenance.add(db, note_id, note.sources)
    _settle(db, digest.session, kind, key)
    return seq


def remove(db: Database, digest: StoredDigest) -> None:
    """Delete a digest. Earlier notes that its notes had replaced become current again."""
    gone = db.rows("DELETE FROM notes WHERE digest = ? RETURNING id, kind, key", digest.id)
    db.run("DELETE FROM digests WHERE id = ?", digest.id)
    provenance.remove(db, [item for item, _, _ in gone])
    passages.remove(db, [digest.id])
    for _, kind, key in gone:
        _settle(db, digest.session, kind, key)


def strike(db: Database, note: StoredNote) -> None:
    """Delete one note. The note that it had replaced stays outdated."""
    with db.write():
        db.run("DELETE FROM notes WHERE id = ?", note.id)
        provenance.remove(db, [note.id])
        _changed(db, note)


def correct(db: Database, note_id: str, text: str) -> StoredNote:
    """Give a note other words. It keeps its sources and its subject, which `text` may repeat."""
    text = one_line(checked(text, "note"))
    with db.write():
        old = get_note(db, note_id)
        text = text.removeprefix(f"{old.note.subject}: ") if old.note.subject else text
        db.run("UPDATE notes SET text = ?, key = ? WHERE id = ?", text, gist(old.note.subject or text), old.id)
        _changed(db, old)
        return get_note(db, old.id)


def since(db: Database, session: str, seq: int) -> list[StoredDigest]:
    sql = "SELECT * FROM digests WHERE session = ? AND last >= ? ORDER BY last"
    return [StoredDigest.from_row(row) for row in db.rows(sql, session, seq)]


def covering(db: Database, session: str, seq: int) -> StoredDigest | None:
    row = db.row("SELECT * FROM digests WHERE session = ? AND last >= ? ORDER BY last LIMIT 1", session, seq)
    return StoredDigest.from_row(row) if row and row["first"] <= seq else None


def find(db: Database, digest_id: str) -> StoredDigest | None:
    row = db.row("SELECT * FROM digests WHERE id = ?", digest_id)
    return StoredDigest.from_row(row) if row else None


def standing(db: Database, session: str, limit: int = 150) -> list[StoredNote]:
    """The newest notes of each kind that nothing has replaced or closed."""
    newest = "session = ? AND kind = ? AND standing ORDER BY position DESC, seq DESC LIMIT ?"
    return [note for kind in SHARES for note in notes_where(db, newest, session, kind, limit)]


def notes(db: Database, seqs: Sequence[int]) -> list[StoredNote]:
    return notes_where(db, f"seq IN {ANY} ORDER BY position, seq", listed(seqs))


def notes_of(db: Database, digest_id: str) -> list[StoredNote]:
    return notes_where(db, "digest = ? ORDER BY seq", digest_id)


def notes_by_ids(db: Database, ids: Iterable[str]) -> list[StoredNote]:
    return notes_where(db, f"id IN {ANY} ORDER BY seq", listed(ids))


def get_note(db: Database, note_id: str) -> StoredNote:
    if not (found := notes_where(db, "id = ?", encodable(note_id))):
        raise NotFoundError(f"No digest has a note with the id {note_id!r}.")
    return found[0]


def notes_where(db: Database, condition: str, *parameters: object) -> list[StoredNote]:
    return [_note(row) for row in db.rows(f"{_NOTES} WHERE {condition}", *parameters)]


def _note(row: sqlite3.Row) -> StoredNote:
    note = Note(row["subject"], row["text"], bool(row["closed"]), tuple(json.loads(row["sources"])))
    return StoredNote(row["seq"], row["kind"], note, local(row["at"]), row["id"], row["digest"], row["session"])


def _changed(db: Database, note: StoredNote) -> None:
    """Rebuild a digest's text after a note changed. If the window shows the note, signed thinking is dropped."""
    text = written_out(each.note for each in notes_of(db, note.digest))
    passages.remove(db, [note.digest])
    for row in db.rows("UPDATE digests SET text = ? WHERE id = ? RETURNING *", text, note.digest):
        _index(db, StoredDigest.from_row(row))
    if note.seq in (frame := frames.latest(db, note.session)).notes:
        frames.add(db, note.session, frame)


def _index(db: Database, digest: StoredDigest) -> None:
    if digest.method == "model":  # an extractive digest only repeats messages that are indexed already
        passages.add(db, digest.id, digest.text)


def _settle(db: Database, session: str, kind: str, key: str) -> None:
    same = "session = ?1 AND kind = ?2 AND key = ?3"
    latest = f"SELECT seq FROM notes WHERE {same} ORDER BY position DESC, seq DESC LIMIT 1"
    db.run(f"UPDATE notes INDEXED BY notes_by_key SET standing = 0 WHERE {same} AND standing", session, kind, key)
    db.run(f"UPDATE notes SET standing = NOT closed WHERE seq = ({latest})", session, kind, key)
