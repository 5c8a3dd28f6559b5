"""Provenance as rows, and kinds for messages and sessions. Older stores have both only in their text."""

import base64
import hashlib
import json
import re
import unicodedata
from typing import Any

from sqlite_utils import Database

_NOW = "(strftime('%Y-%m-%dT%H:%M:%f', 'now') || '999Z')"
_SOURCE = "(SELECT source FROM provenance WHERE item = facts.id ORDER BY seq LIMIT 1) AS source"
_MESSAGE_ID = "'m_[a-z2-7][a-z2-7][a-z2-7][a-z2-7][a-z2-7][a-z2-7][a-z2-7][a-z2-7][a-z2-7][a-z2-7]*'"
_ID = re.compile(r"(?<![a-z0-9])[fmdt]_[a-z2-7]{10,13}(?![a-z0-9])")

SCHEMA = f"""
CREATE TABLE provenance (
    seq INTEGER PRIMARY KEY,
    item TEXT NOT NULL,           -- the id of a fact, a note, a message with copies, or a backstage session
    source TEXT NOT NULL,         -- the id of what it came from
    UNIQUE (item, source)
);
CREATE INDEX provenance_by_source ON provenance (source);

INSERT INTO provenance (item, source) SELECT id, source FROM facts WHERE source IS NOT NULL ORDER BY seq;
INSERT INTO provenance (item, source)
SELECT substr(key, 8), json_extract(value, '$') FROM meta WHERE key GLOB 'repeat:*';
INSERT OR IGNORE INTO tombstones SELECT p.item, t.at FROM provenance p JOIN tombstones t ON t.id = p.source
WHERE p.source GLOB 'f_*';
DELETE FROM meta WHERE key GLOB 'repeat:*';
DROP VIEW current_facts;
DROP VIEW fact_history;
DROP INDEX facts_by_source;
ALTER TABLE facts DROP COLUMN source;
ALTER TABLE facts ADD COLUMN expires TEXT;
ALTER TABLE facts ADD COLUMN folded_key TEXT;
UPDATE facts SET folded_key = folded(key) WHERE key IS NOT NULL;
DROP INDEX facts_by_key;
CREATE INDEX facts_by_key ON facts (folded_key);
DROP INDEX facts_by_lineage;
CREATE INDEX facts_by_lineage ON facts (lineage, valid_from, seq);

CREATE VIEW current_facts AS
SELECT id, key, text, valid_from, pinned, origin, {_SOURCE}
FROM facts WHERE valid_from <= {_NOW} AND (valid_to IS NULL OR valid_to > {_NOW});

CREATE VIEW fact_history AS
SELECT lineage AS fact, row_number() OVER (PARTITION BY lineage ORDER BY valid_from, seq) AS version,
       id, key, text, valid_from, valid_to, pinned, origin, {_SOURCE}
FROM facts;

ALTER TABLE sessions ADD COLUMN kind TEXT NOT NULL DEFAULT 'chat';
UPDATE sessions SET kind = 'import' WHERE source IS NOT NULL;
UPDATE sessions SET kind = 'backstage' WHERE source GLOB {_MESSAGE_ID} AND source NOT GLOB '*[./]*';
INSERT INTO provenance (item, source) SELECT id, source FROM sessions WHERE kind = 'backstage';
UPDATE sessions SET source = NULL WHERE kind = 'backstage';

ALTER TABLE messages ADD COLUMN kind TEXT NOT NULL DEFAULT 'said';
UPDATE messages SET kind = CASE
    WHEN id IN (SELECT id FROM tombstones) THEN 'erased'
    WHEN session IN (SELECT name FROM sessions WHERE kind = 'backstage') THEN 'backstage'
    ELSE 'aside' END
WHERE NOT searchable;
ALTER TABLE messages DROP COLUMN searchable;
ALTER TABLE messages RENAME COLUMN preface TO dateline;
ALTER TABLE messages ADD COLUMN recalled TEXT;

ALTER TABLE notes ADD COLUMN id TEXT NOT NULL DEFAULT '';
UPDATE notes
SET id = note_id(digest, (SELECT count(*) FROM notes n WHERE n.digest = notes.digest AND n.seq < notes.seq));
CREATE UNIQUE INDEX notes_by_id ON notes (id)
"""


def apply(db: Database) -> None:
    db.conn.create_function("folded", 1, lambda key: unicodedata.normalize("NFKC", key).casefold())
    db.conn.create_function("note_id", 2, note_id)
    for statement in SCHEMA.split(";\n"):
        db.execute(statement)
    labelled = r"instr(dateline, char(10)) OR blocks IS NOT NULL OR (role = 'assistant' AND text GLOB '*[fmdt]_*')"
    for (seq,) in db.execute(f"SELECT seq FROM messages WHERE {labelled}").fetchall():
        sql = "SELECT id, role, dateline, text, blocks FROM messages WHERE seq = ?"
        item, role, preface, text, blocks = db.execute(sql, [seq]).fetchone()
        dateline, copies = copies_in(role, preface, json.loads(blocks) if blocks else text)
        recalled = json.dumps(copies, ensure_ascii=False) if copies else None
        db.execute("UPDATE messages SET dateline = ?, recalled = ? WHERE seq = ?", [dateline, recalled, seq])
        for source in (source for source, _ in copies if source):
            db.execute("INSERT OR IGNORE INTO provenance (item, source) VALUES (?, ?)", [item, source])


def note_id(digest: str, place: int) -> str:
    """The same id for a note whether it comes from an old store or from its export."""
    return "n_" + base64.b32encode(hashlib.sha256(f"{digest}:{place}".encode()).digest()).decode().lower()[:13]


def copies_in(role: str, preface: str, content: Any) -> tuple[str, list[tuple[str | None, str]]]:
    """An old message's dateline, and each line in it that repeats a stored item, after that item's id."""
    dateline, *attached = preface.split("\n")
    if attached:
        return dateline, [(_label(line), line.replace("<\\/", "</")) for line in attached[1:-1]]
    blocks = [{"type": "text", "text": content}] if isinstance(content, str) else content
    copies: list[tuple[str | None, str]] = []
    for block in blocks:
        if role == "assistant" and block.get("type") == "text":
            copies += [(label, line) for line in str(block.get("text")).split("\n") if (label := _label(line))]
        elif block.get("type") == "tool_result" and isinstance(text := block.get("content"), str):
            # A page of a long text runs on for many lines after its label.
            parts = re.split(r"\n(?=\[[fmdt]_[a-z2-7]{10,13}\])", text)
            copies += [(label, part) for part in parts if (label := _label(part)) and f"[{label}]" in part]
    return dateline, copies


def _label(line: str) -> str | None:
    return found[0] if (found := _ID.search(line)) else None
