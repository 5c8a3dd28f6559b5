"""What keeps the picture of the user sound: how far a long message is read, reviews, and the user's own aliases."""

from sqlite_utils import Database

SCHEMA = """
ALTER TABLE messages ADD COLUMN read_to INTEGER NOT NULL DEFAULT 0;
ALTER TABLE facts ADD COLUMN unread TEXT;
ALTER TABLE facts ADD COLUMN reviewed_at TEXT;
UPDATE facts SET unread = 'import' WHERE origin = 'import';
CREATE INDEX facts_unread ON facts (unread) WHERE unread IS NOT NULL;
ALTER TABLE findings ADD COLUMN kind TEXT NOT NULL DEFAULT 'fact';
ALTER TABLE subjects ADD COLUMN lasting INTEGER NOT NULL DEFAULT 0;
DROP INDEX notes_by_name;
INSERT OR REPLACE INTO meta SELECT 'learning:clipped', 'true' WHERE EXISTS (SELECT 1 FROM steps WHERE kind = 'learn')
"""


def apply(db: Database) -> None:
    for statement in SCHEMA.split(";\n"):
        db.execute(statement)
