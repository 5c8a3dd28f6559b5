"""What keeps a large store quick. Both tables are made from the records as they are needed, and may be emptied."""

from sqlite_utils import Database

SCHEMA = """
CREATE TABLE snapshots (
    kind TEXT NOT NULL,           -- which of the arrays that a search holds in memory
    last INTEGER NOT NULL,        -- the last passage in this part of it
    state TEXT,                   -- what else is needed to go on from there, as JSON
    data BLOB NOT NULL,
    PRIMARY KEY (kind, last)
);

CREATE TABLE sieves (
    id INTEGER PRIMARY KEY,       -- the table's number times 2^40, plus the seq of its rows divided by 128
    bits BLOB NOT NULL
);

ALTER TABLE frames ADD COLUMN settled INTEGER NOT NULL DEFAULT 0;
UPDATE frames SET settled = coalesce(json_extract(layout, '$.settled'), 0);
CREATE INDEX frames_by_settled ON frames (session, settled)
"""
# A sieve goes with any change to the words of its rows, whoever makes it.
SIEVED = {"messages": "text, blocks, recalled, speaker, reason", "facts": "key, text", "notes": "key, subject, text"}


def apply(db: Database) -> None:
    for statement in SCHEMA.split(";\n"):
        db.execute(statement)
    for number, (table, columns) in enumerate(SIEVED.items()):
        for event, row in (("INSERT", "new"), (f"UPDATE OF {columns}", "old"), ("DELETE", "old")):
            db.execute(
                f"CREATE TRIGGER {table}_sieve_{event[:6].lower()} AFTER {event} ON {table} "
                f"BEGIN DELETE FROM sieves WHERE id = ({number} << 40) + {row}.seq / 128; END"
            )
