"""The messages in which the user has said that what looks like a secret is none."""

from sqlite_utils import Database


def apply(db: Database) -> None:
    db.execute("CREATE TABLE unmasked (item TEXT PRIMARY KEY REFERENCES messages (id) ON DELETE CASCADE) WITHOUT ROWID")
