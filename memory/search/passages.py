"""The keyword index. Each fact, message and digest is cut into passages that are short enough to embed."""

from collections.abc import Iterable

from hitherto.memory.database import ANY, Database, listed
from hitherto.memory.search.terms import terms

LENGTH = 450


def add(db: Database, item: str, text: str) -> None:
    for start in range(0, len(text), LENGTH):
        stop = min(start + LENGTH + 50, len(text))
        seq = db.insert("passages", item=item, start=start, stop=stop)
        db.run("INSERT INTO keywords (rowid, terms) VALUES (?, ?)", seq, " ".join(terms(text[start:stop])))


def remove(db: Database, items: Iterable[str]) -> None:
    """Take items out of both indexes' sources. Their vectors go with their passages."""
    gone = db.column(f"DELETE FROM passages WHERE item IN {ANY} RETURNING seq", listed(items))
    db.run(f"DELETE FROM keywords WHERE rowid IN {ANY}", listed(gone))


def text_of(db: Database, item: str) -> str:
    sources = " UNION ALL ".join(
        f"SELECT text FROM {table} WHERE id = ?1" for table in ("messages", "facts", "digests")
    )
    return str(db.value(sources, item) or "")
