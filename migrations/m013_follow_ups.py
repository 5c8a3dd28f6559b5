"""Todos that are the assistant's to ask, and a checksum that tells whether a past request can still be rebuilt."""

from sqlite_utils import Database


def apply(db: Database) -> None:
    db.execute("ALTER TABLE todos ADD COLUMN follow_up INTEGER NOT NULL DEFAULT 0")
    db.execute("ALTER TABLE steps ADD COLUMN checksum INTEGER")
