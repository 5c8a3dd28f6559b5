"""Each message's sitting, the words of it that a fact rests on, and which work is not a conversation of the user's."""

from sqlite_utils import Database

SCHEMA = """
ALTER TABLE messages ADD COLUMN sitting INTEGER NOT NULL DEFAULT 0;
CREATE TEMP TABLE sittings (seq INTEGER PRIMARY KEY, sitting INTEGER NOT NULL);
INSERT INTO temp.sittings SELECT seq, max(opens) OVER (PARTITION BY session ORDER BY seq) FROM (
    SELECT seq, session, CASE
        WHEN abs(julianday(at) - julianday(lag(at) OVER (PARTITION BY session ORDER BY seq))) * 86400 < 1800.01 THEN 0
        ELSE seq END AS opens
    FROM messages
);
UPDATE messages SET sitting = (SELECT sitting FROM temp.sittings WHERE seq = messages.seq);
DROP TABLE temp.sittings;
CREATE INDEX messages_by_sitting ON messages (sitting);

ALTER TABLE messages ADD COLUMN typed INTEGER;
ALTER TABLE provenance ADD COLUMN start INTEGER;
ALTER TABLE provenance ADD COLUMN stop INTEGER;
ALTER TABLE facts ADD COLUMN sensitive INTEGER;
ALTER TABLE facts ADD COLUMN importance REAL;
ALTER TABLE facts ADD COLUMN precision TEXT NOT NULL DEFAULT 'day';
DROP INDEX facts_saved;
CREATE INDEX facts_by_importance ON facts (importance, valid_from);
CREATE INDEX facts_instructions ON facts (valid_from) WHERE kind = 'instruction';
CREATE INDEX facts_ended ON facts (valid_to) WHERE valid_to IS NOT NULL;

UPDATE messages SET kind = 'said'
WHERE outcome = 'refused' AND kind = 'aside' AND role = 'user' AND origin = 'user';

UPDATE messages SET kind = 'aside' WHERE session = 'reports' AND role = 'assistant' AND kind = 'said' AND id IN (
    SELECT provenance.source FROM provenance JOIN sessions ON sessions.id = item WHERE sessions.kind = 'backstage'
);
DELETE FROM keywords WHERE rowid IN (
    SELECT p.seq FROM messages m JOIN passages p ON p.item = m.id WHERE m.session = 'reports' AND m.kind = 'aside'
);
DELETE FROM vectors WHERE passage IN (
    SELECT p.seq FROM messages m JOIN passages p ON p.item = m.id WHERE m.session = 'reports' AND m.kind = 'aside'
);
DELETE FROM dates WHERE passage IN (
    SELECT p.seq FROM messages m JOIN passages p ON p.item = m.id WHERE m.session = 'reports' AND m.kind = 'aside'
);
DELETE FROM passages WHERE item IN (SELECT id FROM messages WHERE session = 'reports' AND kind = 'aside');
UPDATE sessions SET kind = 'report' WHERE name = 'reports'
AND EXISTS (SELECT 1 FROM sessions WHERE kind = 'backstage' AND name LIKE 'report-%')
AND NOT EXISTS (SELECT 1 FROM frames WHERE session = 'reports');

DELETE FROM snapshots;
INSERT OR REPLACE INTO meta SELECT 'stale_passages', coalesce(max(seq), 1) FROM passages
"""


def apply(db: Database) -> None:
    for statement in SCHEMA.split(";\n"):
        db.execute(statement)
