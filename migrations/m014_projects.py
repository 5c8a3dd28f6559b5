"""The project that a conversation or a fact belongs to, and the fingerprints of what chat apps send again."""

from sqlite_utils import Database

_STATEMENTS = (
    "ALTER TABLE sessions ADD COLUMN project TEXT",
    "ALTER TABLE facts ADD COLUMN project TEXT",
    "CREATE INDEX sessions_project ON sessions (project) WHERE project IS NOT NULL",
    "CREATE INDEX facts_project ON facts (project) WHERE project IS NOT NULL",
    """CREATE TABLE exchanges (
        seq INTEGER PRIMARY KEY, parent INTEGER, chat TEXT, session TEXT NOT NULL, message TEXT,
        asked TEXT NOT NULL, answered TEXT, at TEXT NOT NULL)""",
    "CREATE INDEX exchanges_asked ON exchanges (asked)",
    "CREATE INDEX exchanges_answered ON exchanges (answered)",
    "CREATE INDEX exchanges_session ON exchanges (session)",
    "CREATE INDEX exchanges_chat ON exchanges (chat) WHERE chat IS NOT NULL",
)


def apply(db: Database) -> None:
    for statement in _STATEMENTS:
        db.execute(statement)
