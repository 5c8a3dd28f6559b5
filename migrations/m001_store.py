"""The first schema. Times are UTC in ISO 8601, so they sort as text; `seq` is the order of writing."""

from sqlite_utils import Database

SCHEMA = """
CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL);

CREATE TABLE sessions (
    name TEXT PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    title TEXT,
    source TEXT,                  -- the file that it was imported from
    created_at TEXT NOT NULL,
    updated_at TEXT NOT NULL,
    messages INTEGER NOT NULL DEFAULT 0
);
CREATE INDEX sessions_by_update ON sessions (updated_at);

CREATE TABLE messages (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    role TEXT NOT NULL,
    text TEXT NOT NULL,           -- the readable part, without memory tool traffic
    blocks TEXT,                  -- the content as JSON, unless it is just `text`
    preface TEXT NOT NULL,        -- the date and recalled memories as sent, each labelled with its source's id
    speaker TEXT,
    origin TEXT NOT NULL,
    at TEXT NOT NULL,
    searchable INTEGER NOT NULL,
    thinking_tokens INTEGER NOT NULL
);
CREATE INDEX messages_by_session ON messages (session, seq);
CREATE INDEX messages_by_time ON messages (at);

CREATE TABLE calls (
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    id TEXT NOT NULL,
    name TEXT NOT NULL,
    message INTEGER NOT NULL,     -- seq of the message with the tool_use
    result INTEGER,               -- seq of the message with the tool_result
    PRIMARY KEY (session, id)
);
CREATE INDEX calls_unanswered ON calls (session) WHERE result IS NULL;

CREATE TABLE digests (
    id TEXT PRIMARY KEY,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    first INTEGER NOT NULL,       -- it covers the session's messages with seq from first to last
    last INTEGER NOT NULL,
    method TEXT NOT NULL,         -- 'model' or 'extractive'
    text TEXT NOT NULL,
    at TEXT NOT NULL              -- when the last of them was said
);
CREATE INDEX digests_by_range ON digests (session, last);

CREATE TABLE notes (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    digest TEXT NOT NULL REFERENCES digests ON DELETE CASCADE,
    session TEXT NOT NULL,
    position INTEGER NOT NULL,    -- the digest's `last`
    kind TEXT NOT NULL,           -- decisions, tasks, figures, entities or summary
    key TEXT NOT NULL,            -- a later note with the same kind and key replaces this one
    subject TEXT NOT NULL,
    text TEXT NOT NULL,
    closed INTEGER NOT NULL,
    standing INTEGER NOT NULL,    -- the latest under its key, and not closed
    at TEXT NOT NULL
);
CREATE INDEX notes_by_digest ON notes (digest);
CREATE INDEX notes_by_key ON notes (session, kind, key, position);
CREATE INDEX notes_standing ON notes (session, kind, position) WHERE standing;

CREATE TABLE plans (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    text TEXT NOT NULL,
    source TEXT,                  -- id of the user message whose turn wrote it
    at TEXT NOT NULL
);
CREATE INDEX plans_by_session ON plans (session, seq);

CREATE TABLE prefixes (id TEXT PRIMARY KEY, model TEXT NOT NULL, system TEXT NOT NULL, tools TEXT NOT NULL);

CREATE TABLE frames (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    layout TEXT NOT NULL,         -- what one compaction decided, as JSON: references only, never text
    anchor TEXT                   -- the provider's last count of a request in this frame
);
CREATE INDEX frames_by_session ON frames (session, seq);

CREATE TABLE facts (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    id TEXT NOT NULL UNIQUE,
    lineage TEXT NOT NULL,        -- shared by all versions of one fact
    key TEXT COLLATE NOCASE,
    text TEXT NOT NULL,
    gist TEXT NOT NULL,           -- the text without case, spacing or final punctuation
    valid_from TEXT NOT NULL,
    valid_to TEXT,
    pinned INTEGER NOT NULL,
    origin TEXT NOT NULL,
    source TEXT,                  -- id of the message that it came from
    saved_at TEXT NOT NULL
);
CREATE INDEX facts_by_lineage ON facts (lineage);
CREATE INDEX facts_by_key ON facts (key);
CREATE INDEX facts_by_gist ON facts (gist);
CREATE INDEX facts_by_source ON facts (source);
CREATE INDEX facts_pinned ON facts (seq) WHERE pinned;

CREATE TABLE todos (
    id TEXT PRIMARY KEY,
    text TEXT NOT NULL,
    due TEXT,                     -- a local date
    source TEXT,                  -- id of the user message whose turn added it
    created_at TEXT NOT NULL,
    done_at TEXT
);

CREATE TABLE steps (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    session TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
    turn TEXT NOT NULL,           -- id of the user message that began the turn
    kind TEXT NOT NULL,
    name TEXT NOT NULL,           -- the model or the tool, never arguments or output
    outcome TEXT NOT NULL,
    at TEXT NOT NULL,
    seconds REAL NOT NULL,
    request_id TEXT,
    input_tokens INTEGER NOT NULL,
    cache_read_tokens INTEGER NOT NULL,
    cache_write_tokens INTEGER NOT NULL,
    output_tokens INTEGER NOT NULL,
    cost REAL,                    -- dollars, or NULL when the price is unknown
    frame INTEGER,                -- with `through`, rebuilds the request
    through INTEGER,
    budget INTEGER
);
CREATE INDEX steps_by_turn ON steps (turn);
CREATE INDEX steps_by_session ON steps (session, seq);
CREATE INDEX steps_by_time ON steps (at);

CREATE TABLE passages (
    seq INTEGER PRIMARY KEY AUTOINCREMENT,
    item TEXT NOT NULL,           -- id of a fact, a message or a digest
    start INTEGER NOT NULL,
    stop INTEGER NOT NULL,
    terms INTEGER NOT NULL,       -- its length in search terms
    personal REAL NOT NULL,       -- from -1, all about "you", to 1, all about "I"
    asks INTEGER NOT NULL,        -- it holds a question
    dated INTEGER NOT NULL,       -- it says when something was
    chinese INTEGER NOT NULL
);
CREATE INDEX passages_by_item ON passages (item);
CREATE VIRTUAL TABLE keywords USING fts5 (
    terms,                        -- split already, so only spaces part them
    tokenize = "porter unicode61 remove_diacritics 2 categories 'L* N* M* S* P* Co Cf'",
    detail = none,
    columnsize = 0
);
CREATE TABLE vectors (passage INTEGER PRIMARY KEY REFERENCES passages ON DELETE CASCADE, vector BLOB NOT NULL);

CREATE TABLE tombstones (id TEXT PRIMARY KEY, at TEXT NOT NULL);
"""


def apply(db: Database) -> None:
    # One statement at a time: executescript() would commit, and so break the rollback.
    for statement in SCHEMA.split(";\n"):
        db.execute(statement)
