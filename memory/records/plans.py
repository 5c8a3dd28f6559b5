"""A session's plan. Each version is a row, so that an earlier request can be rebuilt with the plan that it had."""

from hitherto.memory.storage.database import Database
from hitherto.memory.text import encodable
from hitherto.memory.times import stamp


def update(db: Database, session: str, text: str, *, source: str | None) -> None:
    """Replace the plan. Empty text ends it."""
    db.insert("plans", session=session, text=encodable(text.strip()), source=source, at=stamp())


def current(db: Database, session: str) -> str:
    return db.value("SELECT text FROM plans WHERE session = ? ORDER BY seq DESC LIMIT 1", session) or ""
