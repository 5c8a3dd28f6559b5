"""The views that docs/sql.md promises, and the indexes that keep the inspector's pages quick."""

from sqlite_utils import Database

# SQLite's clock stops at milliseconds. Rounded up, it has passed a fact that was saved within this one.
_NOW = "(strftime('%Y-%m-%dT%H:%M:%f', 'now') || '999Z')"

SCHEMA = f"""
CREATE VIEW current_facts AS
SELECT id, key, text, valid_from, pinned, origin, source
FROM facts WHERE valid_from <= {_NOW} AND (valid_to IS NULL OR valid_to > {_NOW});

CREATE VIEW fact_history AS
SELECT lineage AS fact, row_number() OVER (PARTITION BY lineage ORDER BY valid_from, seq) AS version,
       id, key, text, valid_from, valid_to, pinned, origin, source
FROM facts;

CREATE VIEW transcript AS
SELECT m.seq AS position, m.id, m.session, m.at, m.role, m.speaker, m.origin, m.text, m.blocks,
       (SELECT CASE WHEN d.first <= m.seq THEN d.id END FROM digests d
        WHERE d.session = m.session AND d.last >= m.seq ORDER BY d.last LIMIT 1) AS digest
FROM messages m;

CREATE VIEW session_digests AS
SELECT id, session, at, first AS first_position, last AS last_position, method, text FROM digests;

CREATE VIEW usage AS
SELECT at, date(at, 'localtime') AS day, session, nullif(turn, '') AS turn, kind, name AS model, outcome, seconds,
       input_tokens, cache_read_tokens, cache_write_tokens, output_tokens, cost
FROM steps WHERE kind != 'tool' AND outcome != 'failed';

CREATE INDEX sessions_by_place ON sessions (updated_at || id);

CREATE INDEX notes_by_name ON notes (
    kind, (CASE WHEN subject = '' OR substr(subject, 1, 1) = '#' THEN text ELSE subject END) COLLATE NOCASE
)
"""


def apply(db: Database) -> None:
    for statement in SCHEMA.split(";\n"):
        db.execute(statement)
