"""The days that passages name, and what lets any period be listed and counted without reading it.

The older passages are only marked here. The memory reads them again when it opens the store.
"""

import re

from sqlite_utils import Database

# What a person or the assistant said in words. The timeline's queries repeat this, to use the indexes.
_SPOKEN = """{0}kind = 'said' AND {0}origin != 'tool' AND {0}text != '' AND ({0}blocks IS NULL
    OR (instr({0}blocks, '"type": "text"') AND NOT instr({0}blocks, '"type": "tool_result"')))"""
_ROWS = "VALUES ('', {0}), ({1}.session, {0})"
_KEY = "substr({0}.at, 1, 7), {0}.role, coalesce({0}.speaker, '')"
_ITS_OWN = f"session IN ('', old.session) AND (month, role, speaker) = ({_KEY.format('old')})"
_ADD = f"""WHEN {_SPOKEN.format("new.")} BEGIN
    INSERT INTO tallies {_ROWS.format(_KEY.format("new") + ", 1", "new")}
    ON CONFLICT DO UPDATE SET messages = messages + 1; END"""
_TAKE = f"""WHEN {_SPOKEN.format("old.")} BEGIN
    UPDATE tallies SET messages = messages - 1 WHERE {_ITS_OWN};
    DELETE FROM tallies WHERE {_ITS_OWN} AND messages = 0; END"""
_CHANGE = "UPDATE OF session, role, text, blocks, speaker, origin, at, kind ON messages"
_COUNTED = f"{_KEY.format('messages')}, count(*) FROM messages WHERE {_SPOKEN.format('')} GROUP BY 1, 2, 3, 4"

SCHEMA = f"""
CREATE TABLE dates (
    passage INTEGER NOT NULL REFERENCES passages ON DELETE CASCADE,
    first TEXT NOT NULL,          -- local days, counted from when the passage was said
    last TEXT NOT NULL,
    PRIMARY KEY (passage, first, last)
) WITHOUT ROWID;
CREATE INDEX dates_by_day ON dates (first);

ALTER TABLE passages ADD COLUMN question INTEGER NOT NULL DEFAULT 0;
ALTER TABLE passages ADD COLUMN call INTEGER NOT NULL DEFAULT 0;
INSERT OR REPLACE INTO meta SELECT 'stale_passages', seq FROM passages ORDER BY seq DESC LIMIT 1;

CREATE INDEX spoken_by_time ON messages (at, seq, session, role, speaker) WHERE {_SPOKEN.format("")};
CREATE INDEX spoken_by_session ON messages (session, at) WHERE {_SPOKEN.format("")};
CREATE INDEX spoken_by_speaker ON messages (speaker, at) WHERE speaker IS NOT NULL AND {_SPOKEN.format("")};

CREATE TABLE tallies (
    session TEXT NOT NULL,        -- empty for all of them together
    month TEXT NOT NULL,
    role TEXT NOT NULL,
    speaker TEXT NOT NULL,
    messages INTEGER NOT NULL,
    PRIMARY KEY (session, month, role, speaker)
) WITHOUT ROWID;
INSERT INTO tallies SELECT session, {_COUNTED};
INSERT INTO tallies SELECT '', {_COUNTED};
CREATE TRIGGER tally_added AFTER INSERT ON messages {_ADD};
CREATE TRIGGER tally_deleted AFTER DELETE ON messages {_TAKE};
CREATE TRIGGER tally_changed_from AFTER {_CHANGE} {_TAKE};
CREATE TRIGGER tally_changed_to AFTER {_CHANGE} {_ADD}
"""


def apply(db: Database) -> None:
    for statement in re.split(r";\n(?! )", SCHEMA):
        db.execute(statement)
