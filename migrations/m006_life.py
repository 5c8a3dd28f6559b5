"""Notes that stay in step with their files, files in a conversation, and todos that repeat."""

import base64
import hashlib
import re

from sqlite_utils import Database

SCHEMA = """
ALTER TABLE sessions ADD COLUMN file_name TEXT;
ALTER TABLE sessions ADD COLUMN file_stamp TEXT;
UPDATE sessions SET file_name = note_name(id, source) WHERE source IS NOT NULL;
CREATE INDEX sessions_by_file_name ON sessions (file_name) WHERE file_name IS NOT NULL;
ALTER TABLE messages ADD COLUMN outdated_at TEXT;

CREATE TABLE files (
    id TEXT PRIMARY KEY REFERENCES sessions (id) ON DELETE CASCADE,  -- the session that has its text
    media_type TEXT NOT NULL,
    data BLOB NOT NULL
);

ALTER TABLE todos ADD COLUMN repeat TEXT;
ALTER TABLE todos ADD COLUMN first_due TEXT;

INSERT OR REPLACE INTO meta VALUES ('misread_until', json_quote(strftime('%Y-%m-%dT%H:%M:%f', 'now') || '000Z'))
"""


def apply(db: Database) -> None:
    db.conn.create_function("note_name", 2, _note_name)
    for statement in SCHEMA.split(";\n"):
        db.execute(statement)


def _note_name(session_id: str, source: str) -> str | None:
    """The name of a session's file, if it is a note's. Only those have an id that comes from their path."""
    digest = hashlib.sha256(f"notes\0{source}".encode(errors="replace")).digest()
    is_note = session_id == "s_" + base64.b32encode(digest).decode().lower()[:13]
    return re.split(r"[/\\]|\.zip!", source)[-1] if is_note else None
