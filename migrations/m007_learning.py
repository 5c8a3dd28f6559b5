"""Learned facts with their kinds and subjects, and which messages the learner has yet to read."""

from sqlite_utils import Database

_NOW = "(strftime('%Y-%m-%dT%H:%M:%f', 'now') || '999Z')"
_SOURCE = "(SELECT source FROM provenance WHERE item = facts.id ORDER BY seq LIMIT 1) AS source"
_OWN_TOOLS = """'save_memory', 'recall_memory', 'read_memory', 'forget_memory', 'calculator', 'update_plan', 'add_todo',
    'complete_todo', 'read_todos'"""

SCHEMA = f"""
ALTER TABLE facts ADD COLUMN kind TEXT NOT NULL DEFAULT 'fact';
ALTER TABLE facts ADD COLUMN day TEXT;
ALTER TABLE facts ADD COLUMN outside INTEGER NOT NULL DEFAULT 0;
UPDATE facts SET outside = 1 WHERE origin = 'assistant' AND EXISTS (
    SELECT 1 FROM provenance p JOIN messages asked ON asked.id = p.source JOIN calls c ON c.session = asked.session
    WHERE p.item = facts.id AND c.name NOT IN ({_OWN_TOOLS}) AND c.message > asked.seq AND c.message < coalesce((
        SELECT min(n.seq) FROM messages n
        WHERE n.session = asked.session AND n.seq > asked.seq AND n.role = 'user' AND n.origin != 'tool'
    ), 1 << 62)
);
CREATE INDEX facts_core ON facts (valid_from) WHERE kind = 'core';
CREATE INDEX facts_saved ON facts (valid_from) WHERE origin IN ('user', 'assistant') AND kind = 'fact' AND NOT outside;
CREATE INDEX facts_learned ON facts (seq) WHERE origin = 'learned';
CREATE INDEX facts_events ON facts (day) WHERE kind = 'event';

DROP VIEW current_facts;
CREATE VIEW current_facts AS
SELECT id, key, text, valid_from, pinned, origin, {_SOURCE}, kind
FROM facts WHERE kind != 'event' AND valid_from <= {_NOW} AND (valid_to IS NULL OR valid_to > {_NOW});

CREATE TABLE subjects (
    seq INTEGER PRIMARY KEY,
    fact TEXT NOT NULL REFERENCES facts (id) ON DELETE CASCADE,
    name TEXT NOT NULL,
    folded TEXT NOT NULL,
    alias_of TEXT                 -- the folded name of a subject, if the fact gives this as another name for it
);
CREATE INDEX subjects_by_fact ON subjects (fact);
CREATE INDEX subjects_by_name ON subjects (folded);
CREATE INDEX subjects_aliases ON subjects (alias_of) WHERE alias_of IS NOT NULL;

CREATE TABLE findings (
    id TEXT PRIMARY KEY,
    state TEXT NOT NULL,          -- 'proposed' in place of a pinned fact, or 'rejected'
    text TEXT NOT NULL,
    gist TEXT NOT NULL,
    day TEXT,
    replaces TEXT,
    at TEXT NOT NULL
);
CREATE INDEX findings_by_gist ON findings (gist);

ALTER TABLE messages ADD COLUMN unread TEXT;
UPDATE messages SET unread = CASE origin WHEN 'import' THEN 'import' ELSE 'history' END
WHERE role = 'user' AND origin IN ('user', 'import') AND kind = 'said' AND speaker IS NULL AND text != '';
CREATE INDEX messages_unread ON messages (unread, at) WHERE unread IS NOT NULL
"""


def apply(db: Database) -> None:
    for statement in SCHEMA.split(";\n"):
        db.execute(statement)
