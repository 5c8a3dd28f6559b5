"""Putting right what an earlier import misread. Nothing is rewritten that an erasure has touched."""

from dataclasses import replace
from datetime import datetime

from hitherto.memory.importers.records import Said
from hitherto.memory.index import passages
from hitherto.memory.messages import ERASED, Message
from hitherto.memory.records import digests, facts, log, provenance
from hitherto.memory.storage.database import Database
from hitherto.memory.text import checked
from hitherto.memory.times import stamp


def is_intact(message: Message) -> bool:
    return message.origin == "import" and message.kind == "said" and ERASED not in message.text


def reword(db: Database, stored: Message, said: Said) -> bool:
    """Give a message the words that its file is now read to have. Returns whether it changed."""
    if stored.text == said.text or not is_intact(stored) or (text := checked(said.text, "message")) == stored.text:
        return False
    if stored.role == "assistant" and stored.text.startswith(text):  # a copy of the file from before the reply ended
        return False
    log.rewrite(db, replace(stored, content=text))
    return True


def redate(db: Database, stored: Message, at: datetime, *, whole_session: bool) -> bool:
    if stamp(stored.at) == stamp(at) or stored.kind != "said":
        return False
    db.run("UPDATE messages SET at = ? WHERE id = ?", stamp(at), stored.id)
    span = "created_at = min(created_at, ?1), updated_at = max(updated_at, ?1)"
    span = "created_at = ?1, updated_at = ?1" if whole_session else span
    db.run(f"UPDATE sessions SET {span} WHERE name = ?2", stamp(at), stored.session)
    passages.replace(db, stored.id)
    return True


def reattribute(db: Database, stored: Message, speaker: str | None) -> bool:
    """Make a message the user's, with None, or another's. Only the user's own are learned from."""
    if (stored.speaker is None) == (speaker is None) or stored.speaker == ERASED or stored.kind != "said":
        return False
    unlearn(db, stored)
    log.rewrite(db, replace(stored, speaker=speaker))
    db.run("UPDATE messages SET unread = ? WHERE id = ?", None if speaker else "import", stored.id)
    return True


def unlearn(db: Database, stored: Message) -> None:
    """Take back what was learned from this message alone, when it was taken for the user's. A pinned fact stays."""
    for fact in facts.by_ids(db, provenance.derived(db, [stored.id])):
        if fact.origin == "learned" and not fact.pinned and provenance.sources(db, fact.id) == [stored.id]:
            provenance.remove(db, [fact.id])
            facts.remove(db, [fact.id], revive=True)
    db.run(
        "DELETE FROM provenance WHERE source = ? AND item IN (SELECT id FROM facts WHERE origin = 'learned')", stored.id
    )


def drop_message(db: Database, stored: Message) -> None:
    """Delete a message without leaving a tombstone, since the user did not ask to forget it."""
    digest = digests.covering(db, stored.session, stored.seq)
    for note in digests.notes_by_ids(db, provenance.derived(db, [stored.id])):
        digests.strike(db, note)
    provenance.remove(db, [stored.id])
    log.rewrite(db, replace(stored, content=""))
    if digest and next(log.between(db, digest.session, digest.first, digest.last), None) is None:
        digests.remove(db, digest)
    db.run("DELETE FROM sessions WHERE name = ? AND messages = 0 AND file_stamp IS NULL", stored.session)
