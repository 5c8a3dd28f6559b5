"""Finding the facts, messages and notes that have some words, without reading all the others in full."""

from collections.abc import Iterator

from hitherto.memory.erasure import redact
from hitherto.memory.erasure.quotes import Quotes
from hitherto.memory.messages import Message
from hitherto.memory.records import digests
from hitherto.memory.records import facts as stored_facts
from hitherto.memory.records.facts import Fact
from hitherto.memory.records.notes import StoredNote
from hitherto.memory.storage.database import Database


def messages(db: Database, quotes: Quotes) -> Iterator[Message]:
    """The messages that have a quote anywhere: in their text, their blocks, their copies or their details."""
    for row in db.each("SELECT * FROM messages ORDER BY seq") if quotes else ():
        plain = row["blocks"] is None and row["recalled"] is None
        if plain and not quotes.found_in([row["text"], row["speaker"], row["reason"]]):
            continue
        if redact.without(message := Message.from_row(row), quotes) != message:
            yield message


def facts(db: Database, quotes: Quotes) -> list[Fact]:
    rows = (
        db.each("SELECT id, key, text FROM facts UNION ALL SELECT fact, name, alias_of FROM subjects") if quotes else ()
    )
    return stored_facts.by_ids(db, [item for item, *texts in rows if quotes.found_in(texts)])


def notes(db: Database, quotes: Quotes) -> list[StoredNote]:
    rows = db.each("SELECT id, subject || ': ' || text, key FROM notes") if quotes else ()
    return digests.notes_by_ids(db, [item for item, *texts in rows if quotes.found_in(texts)])
