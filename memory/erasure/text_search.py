"""Finding the facts, messages and notes that have some words."""

import sqlite3
from collections.abc import Callable, Iterator

from hitherto.memory.erasure import bloom_filters
from hitherto.memory.erasure.quotes import Quotes
from hitherto.memory.messages import Message
from hitherto.memory.records import digests
from hitherto.memory.records import facts as stored_facts
from hitherto.memory.records.digest_notes import StoredNote
from hitherto.memory.records.facts import Fact
from hitherto.memory.storage.database import ANY, Database, listed


def messages(db: Database, quotes: Quotes, chosen: Callable[[sqlite3.Row], bool] | None = None) -> Iterator[Message]:
    return map(Message.from_row, bloom_filters.MESSAGES.holding(db, quotes, chosen))


def facts(db: Database, quotes: Quotes) -> list[Fact]:
    """The facts that have the words, or whose subject has them."""
    names = db.column("SELECT name FROM subjects UNION SELECT alias_of FROM subjects") if quotes else []
    sql = f"SELECT fact FROM subjects WHERE name IN {ANY} OR alias_of IN {ANY}"
    about = db.column(sql, *[listed(filter(quotes.found_in, names))] * 2)
    return stored_facts.by_ids(db, [*(row["id"] for row in bloom_filters.FACTS.holding(db, quotes)), *about])


def notes(db: Database, quotes: Quotes) -> list[StoredNote]:
    return digests.notes_by_ids(db, [row["id"] for row in bloom_filters.NOTES.holding(db, quotes)])
