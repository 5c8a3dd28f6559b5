"""Indexing on write: each fact, message and digest is cut into passages, which the keyword index holds at once."""

import json
import math
import secrets
from collections.abc import Iterable
from datetime import date, timedelta
from itertools import groupby
from typing import NamedTuple

from hitherto.memory import messages
from hitherto.memory.language import chunks, dates, english
from hitherto.memory.language.analysis import is_chinese, only_asks
from hitherto.memory.language.chinese import CHINESE
from hitherto.memory.language.english import ENGLISH
from hitherto.memory.language.terms import terms
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.times import local

EDITION = "passages"  # a meta key whose value changes whenever passages do, other than by growing
STALE = "stale_passages"  # a meta key: the passages up to this number were indexed by an earlier release
LONGEST_PERIOD = timedelta(31)  # "last year" says too little about any one day to be indexed
_SELF, _OTHER = ENGLISH.first_person | CHINESE.first_person, ENGLISH.second_person | CHINESE.second_person
_UNINDEXED = """
SELECT id FROM (
    SELECT id FROM facts UNION ALL SELECT id FROM messages WHERE kind = 'said' AND text != ''
    UNION ALL SELECT id FROM digests WHERE method = 'model' AND text != ''
) WHERE id NOT IN (SELECT item FROM passages)
"""
_SOURCE = """
SELECT speaker, at, origin, CASE role WHEN 'assistant' THEN blocks END FROM messages WHERE id = ?1
UNION ALL SELECT key, valid_from, NULL, NULL FROM facts WHERE id = ?1
"""


class _Source(NamedTuple):
    label: list[str]  # a message is also found by its speaker's name, and a fact by the words of its key
    said: date | None  # what its dates count from. A tool's output and a digest have no such day
    calls_from: float  # where its words end and its tool calls begin


def add(db: Database, item: str, text: str) -> None:
    """Index the text of a stored item."""
    source, entries = _source(db, item), []
    for start, stop in chunks.spans(text):
        part = text[start:stop]
        words = terms(part)
        seq = db.insert("passages", item=item, start=start, stop=stop, **_traits(source, part, start, words))
        _add_dates(db, seq, source, part)
        entries.append((seq, source.label + words))
    for seq, words in entries:  # together, since FTS5 writes out a segment whenever another table is written
        _index(db, seq, words)


def refresh(db: Database) -> None:
    """Read again the passages that a migration marked, newest first. Their vectors stay. If stopped, it resumes."""
    while db.get(STALE):
        with db.write():
            rows = db.rows("SELECT * FROM passages WHERE seq <= ? ORDER BY seq DESC LIMIT 2000", db.get(STALE, 0))
            entries = []
            for item, own in groupby(rows, key=lambda row: row["item"]):
                source, text = _source(db, item), text_of(db, item)
                for row in own:
                    part = text[row["start"] : row["stop"]]
                    traits = _traits(source, part, row["start"], words := terms(part))
                    columns = ", ".join(f"{name} = ?" for name in traits)
                    db.run(f"UPDATE passages SET {columns} WHERE seq = ?", *traits.values(), row["seq"])
                    _add_dates(db, row["seq"], source, part)
                    entries.append((row["seq"], source.label + words))
            db.run(f"DELETE FROM keywords WHERE rowid IN {ANY}", listed(seq for seq, _ in entries))
            for seq, words in reversed(entries):
                _index(db, seq, words)
            db.put(STALE, rows[-1]["seq"] - 1 if rows else 0)
            for item in () if db.get(STALE) else db.column(_UNINDEXED):
                add(db, item, text_of(db, item))
            renew(db)


def edition(db: Database) -> object:
    """A value that changes whenever cached data about the passages or their vectors becomes invalid."""
    return db.generation, db.get(EDITION)


def renew(db: Database) -> None:
    db.put(EDITION, secrets.token_hex(8))
    db.run("DELETE FROM snapshots")


def remove(db: Database, items: Iterable[str]) -> None:
    """Take items out of both indexes' sources. Their vectors go with their passages."""
    if gone := db.column(f"DELETE FROM passages WHERE item IN {ANY} RETURNING seq", listed(items)):
        db.run(f"DELETE FROM keywords WHERE rowid IN {ANY}", listed(gone))
        renew(db)


def relabel(db: Database, item: str, text: str) -> None:
    """Index an item under its new key. Its passages and their vectors stay."""
    db.run("DELETE FROM keywords WHERE rowid IN (SELECT seq FROM passages WHERE item = ?)", item)
    _index_again(db, item, text)
    renew(db)


def replace(db: Database, item: str) -> None:
    """Index an item anew after its date has changed, since the days that it names count from that."""
    remove(db, [item])
    add(db, item, text_of(db, item))


def rebuild(db: Database) -> None:
    """Write the keyword index again from the stored text, whatever state it is in, and add any item that it lacks."""
    with db.write():
        db.run("INSERT INTO keywords (keywords) VALUES ('rebuild')")  # a damaged index refuses deletes
        db.run("DELETE FROM keywords")
        for (item,) in db.each("SELECT DISTINCT item FROM passages"):
            _index_again(db, item, text_of(db, item))
        for item in db.column(_UNINDEXED):
            add(db, item, text_of(db, item))
        renew(db)


def holding(db: Database, term: str, limit: int) -> list[str]:
    """The items of the first passages that have a search term."""
    found = "SELECT rowid FROM keywords WHERE keywords MATCH ? LIMIT ?"
    return db.column(f"SELECT item FROM passages WHERE seq IN ({found})", f'"{term}"', limit)


def having(db: Database, name: str) -> list[str]:
    """The items with a passage that has every word of a name, or words with the same stems."""
    either = (" OR ".join(f'"{form}"' for form in english.forms(term)) for term in terms(name))
    words = " AND ".join(f"({forms})" for forms in either)
    sql = "SELECT DISTINCT item FROM passages WHERE seq IN (SELECT rowid FROM keywords WHERE keywords MATCH ?)"
    return db.column(sql, words) if words else []


def with_any(db: Database, words: Iterable[str], limit: int) -> list[str]:
    """The text of the latest passages that have any of these terms."""
    found = "SELECT rowid FROM keywords WHERE keywords MATCH ? ORDER BY rowid DESC LIMIT ?"
    rows = db.rows(f"SELECT * FROM passages WHERE seq IN ({found})", " OR ".join(f'"{word}"' for word in words), limit)
    return [text_of(db, row["item"])[row["start"] : row["stop"]] for row in rows]


def during(db: Database, first: date, last: date, limit: int) -> list[tuple[int, date, date]]:
    """The passages that name a day in this period, each with the period that it names."""
    sql = "SELECT * FROM dates WHERE first BETWEEN ? AND ? AND last >= ? ORDER BY first DESC LIMIT ?"
    rows = db.rows(sql, str(first - LONGEST_PERIOD), str(last), str(first), limit)
    return [(seq, date.fromisoformat(start), date.fromisoformat(end)) for seq, start, end in rows]


def text_of(db: Database, item: str) -> str:
    sources = " UNION ALL ".join(
        f"SELECT text FROM {table} WHERE id = ?1" for table in ("messages", "facts", "digests")
    )
    return str(db.value(sources, item) or "")


def _source(db: Database, item: str) -> _Source:
    label, at, origin, blocks = db.row(_SOURCE, item) or (None, None, None, None)
    content = json.loads(blocks) if blocks else []
    words = messages.text_of(messages.blocks_of(content, "text"))
    calls_from = len(words) if messages.blocks_of(content, "tool_use") else math.inf
    return _Source(terms(label or ""), local(at).date() if at and origin != "tool" else None, calls_from)


def _traits(source: _Source, part: str, start: int, words: list[str]) -> dict[str, object]:
    own, other = sum(map(_SELF.__contains__, words)), sum(map(_OTHER.__contains__, words))
    question = only_asks(part)
    return {
        "terms": len(words),
        "personal": (own - other) / (own + other + 1),
        "asks": question or "?" in part or "？" in part or part.rstrip().endswith(("吗", "呢")),
        "dated": dates.tells_time(words),
        "chinese": is_chinese(part),
        "question": question,
        "call": start + len(part) / 2 > source.calls_from,
    }


def _add_dates(db: Database, seq: int, source: _Source, part: str) -> None:
    for period in dates.told(part, source.said) if source.said else ():
        if period.last - period.first < LONGEST_PERIOD:
            db.run("INSERT OR IGNORE INTO dates VALUES (?, ?, ?)", seq, str(period.first), str(period.last))


def _index_again(db: Database, item: str, text: str) -> None:
    label = _source(db, item).label
    for seq, start, stop in db.rows("SELECT seq, start, stop FROM passages WHERE item = ?", item):
        _index(db, seq, label + terms(text[start:stop]))


def _index(db: Database, seq: int, words: list[str]) -> None:
    db.run("INSERT INTO keywords (rowid, terms) VALUES (?, ?)", seq, " ".join(dict.fromkeys(words)))
