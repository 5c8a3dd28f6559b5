"""Erasure in names: of notes and attached files, which then go whole, and of conversations, which are renamed."""

import re
from collections.abc import Container, Iterator
from itertools import chain, count
from pathlib import PureWindowsPath

from hitherto.memory.erasure.quotes import Quotes
from hitherto.memory.records import sessions
from hitherto.memory.records.sessions import SessionSummary
from hitherto.memory.storage.database import Database

_OURS = re.compile(r"main|chat-\d{8}-\d{6}|api-[0-9a-f]{12}")  # names that have none of the user's words
_JOINED = re.compile(r"(?<=[a-zß-ÿ]{3})(?<!Mac)(?<!Fitz)(?=[A-ZÀ-Þ])")  # in IngridBerg, and not in McDonald
_WITH_A_SESSION = """SELECT t.name FROM sqlite_master t, pragma_table_info(t.name) c
WHERE t.type = 'table' AND c.name = 'session' AND t.name != 'tallies'"""  # triggers keep the tallies


def files_named(db: Database, quotes: Quotes) -> Iterator[SessionSummary]:
    """The files whose names match. They are erased whole, even if their text never has the name."""
    for row in db.rows("SELECT * FROM sessions WHERE file_name IS NOT NULL OR kind = 'file'") if quotes else ():
        for name in filter(None, (row["title"], row["file_name"], row["source"])):
            file = PureWindowsPath(name.rpartition(".zip!")[2])  # it takes either slash
            stems = [file.stem, _JOINED.sub(" ", file.stem)]
            if quotes.found_in(stems) or (quotes.found_in(file.name) and not quotes.found_in(file.suffix)):
                yield SessionSummary.from_row(row)
                break


def titled(db: Database, quotes: Quotes, gone: Container[str]) -> list[str]:
    """The names of the conversations that stay, and whose title or source has a quote."""
    rows = db.rows("SELECT id, name, title, source FROM sessions WHERE coalesce(title, source) IS NOT NULL")
    return [name for item, name, *about in rows if item not in gone and quotes.found_in(about)]


def renamed(db: Database, quotes: Quotes, gone: Container[str]) -> dict[str, str]:
    """A new name for each conversation that stays, and whose name has a quote."""
    rows = db.rows("SELECT id, name, kind FROM sessions ORDER BY rowid") if quotes else []
    taken, new = {name for _, name, _ in rows}, {}
    for item, name, kind in rows:
        is_given = kind in ("chat", "import") and not _OURS.fullmatch(name)
        if is_given and item not in gone and (left := quotes.redact(name)) != name:
            choices = chain([left[:190]], (f"{left[:190]} {number}" for number in count(2)))
            new[name] = next(choice for choice in choices if choice not in taken)
            taken.add(new[name])
    return new


def retitle(db: Database, name: str, quotes: Quotes) -> None:
    if about := sessions.find(db, name):
        left = quotes.redact([about.title, about.source])
        db.run("UPDATE sessions SET title = ?, source = ? WHERE id = ?", *left, about.id)


def rename(db: Database, name: str, new: str) -> None:
    """Rename these conversations. Call it inside a transaction."""
    db.run("PRAGMA defer_foreign_keys = ON")
    db.run("UPDATE sessions SET name = ? WHERE name = ?", new, name)
    for table in db.column(_WITH_A_SESSION):
        db.run(f"UPDATE {table} SET session = ? WHERE session = ?", new, name)
    db.run("DELETE FROM tallies WHERE session = ?", name)
