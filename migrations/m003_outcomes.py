"""How a turn ended, where it did not end well. Token counts from the first estimator are dropped."""

from sqlite_utils import Database

SCHEMA = """
ALTER TABLE messages ADD COLUMN outcome TEXT;
ALTER TABLE messages ADD COLUMN reason TEXT;

UPDATE messages SET outcome = 'refused', searchable = 0 WHERE seq IN (
    SELECT m.seq FROM steps s
    JOIN messages asked ON asked.id = s.turn AND asked.session = s.session
    JOIN messages m ON m.session = asked.session AND m.seq >= asked.seq AND m.seq < coalesce((
        SELECT min(n.seq) FROM messages n
        WHERE n.session = asked.session AND n.seq > asked.seq AND n.role = 'user' AND n.origin != 'tool'
    ), 1 << 62)
    WHERE s.kind = 'model' AND s.outcome = 'refusal'
);
DELETE FROM keywords WHERE rowid IN (
    SELECT seq FROM passages WHERE item IN (SELECT id FROM messages WHERE outcome = 'refused')
);
DELETE FROM passages WHERE item IN (SELECT id FROM messages WHERE outcome = 'refused');
DELETE FROM vectors WHERE passage NOT IN (SELECT seq FROM passages);

DELETE FROM meta WHERE key LIKE 'calibration:%';
UPDATE frames SET anchor = NULL
"""


def apply(db: Database) -> None:
    for statement in SCHEMA.split(";\n"):
        db.execute(statement)
