"""Indexing on write: each fact, message and digest is cut into passages, which the keyword index holds at once."""

import secrets
from collections.abc import Iterable

from hitherto.memory.language import chunks, dates
from hitherto.memory.language.terms import terms
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.text import is_chinese

EDITION = "passages"  # a meta key whose value changes whenever passages do, other than by growing
_SELF = frozenset({"i", "my", "me", "we", "our", "我"})
_OTHER = frozenset({"you", "your", "你", "您"})
_UNINDEXED = """
SELECT id FROM (
    SELECT id FROM facts UNION ALL SELECT id FROM messages WHERE kind = 'said' AND text != ''
    UNION ALL SELECT id FROM digests WHERE method = 'model' AND text != ''
) WHERE id NOT IN (SELECT item FROM passages)
"""


def add(db: Database, item: str, text: str) -> None:
    """Index the text of a stored item."""
    label, entries = _label(db, item), []
    for start, stop in chunks.spans(text):
        part = text[start:stop]
        words = terms(part)
        own, other = sum(map(_SELF.__contains__, words)), sum(map(_OTHER.__contains__, words))
        seq = db.insert(
            "passages",
            item=item,
            start=start,
            stop=stop,
            terms=len(words),
            personal=(own - other) / (own + other + 1),
            asks="?" in part or "？" in part or part.rstrip().endswith(("吗", "呢")),
            dated=dates.tells_time(words),
            chinese=not part.isascii() and is_chinese(part),
        )
        entries.append((seq, label + words))
    for seq, words in entries:  # together, since FTS5 writes out a segment whenever another table is written
        _index(db, seq, words)


def remove(db: Database, items: Iterable[str]) -> None:
    """Take items out of both indexes' sources. Their vectors go with their passages."""
    if gone := db.column(f"DELETE FROM passages WHERE item IN {ANY} RETURNING seq", listed(items)):
        db.run(f"DELETE FROM keywords WHERE rowid IN {ANY}", listed(gone))
        db.put(EDITION, secrets.token_hex(8))


def relabel(db: Database, item: str, text: str) -> None:
    """Index an item under its new key. Its passages and their vectors stay."""
    db.run("DELETE FROM keywords WHERE rowid IN (SELECT seq FROM passages WHERE item = ?)", item)
    _index_again(db, item, text)
    db.put(EDITION, secrets.token_hex(8))


def rebuild(db: Database) -> None:
    """Write the keyword index again from the stored text, whatever state it is in, and add any item that it lacks."""
    with db.write():
        db.run("INSERT INTO keywords (keywords) VALUES ('rebuild')")  # a damaged index refuses deletes
        db.run("DELETE FROM keywords")
        for (item,) in db.each("SELECT DISTINCT item FROM passages"):
            _index_again(db, item, text_of(db, item))
        for item in db.column(_UNINDEXED):
            add(db, item, text_of(db, item))
        db.put(EDITION, secrets.token_hex(8))


def holding(db: Database, term: str, limit: int) -> list[str]:
    """The items of the first passages that have a search term."""
    found = "SELECT rowid FROM keywords WHERE keywords MATCH ? LIMIT ?"
    return db.column(f"SELECT item FROM passages WHERE seq IN ({found})", f'"{term}"', limit)


def text_of(db: Database, item: str) -> str:
    sources = " UNION ALL ".join(
        f"SELECT text FROM {table} WHERE id = ?1" for table in ("messages", "facts", "digests")
    )
    return str(db.value(sources, item) or "")


def _label(db: Database, item: str) -> list[str]:
    """A message is also found by its speaker's name, and a fact by the words of its key."""
    sql = "SELECT speaker FROM messages WHERE id = ?1 UNION ALL SELECT key FROM facts WHERE id = ?1"
    return terms(db.value(sql, item) or "")


def _index_again(db: Database, item: str, text: str) -> None:
    label = _label(db, item)
    for seq, start, stop in db.rows("SELECT seq, start, stop FROM passages WHERE item = ?", item):
        _index(db, seq, label + terms(text[start:stop]))


def _index(db: Database, seq: int, words: list[str]) -> None:
    db.run("INSERT INTO keywords (rowid, terms) VALUES (?, ?)", seq, " ".join(dict.fromkeys(words)))
