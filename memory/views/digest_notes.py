"""The notes of a digest, as its page in a transcript lists them."""

from dataclasses import dataclass

from hitherto.memory.records.notes import UNNAMED
from hitherto.memory.storage.database import Database


@dataclass(frozen=True)
class ListedNote:
    id: str
    kind: str
    name: str  # its subject, or else its text
    text: str  # empty when the name is all that it says
    closed: bool
    standing: bool


def of_digest(db: Database, digest_id: str) -> list[ListedNote]:
    found = []
    for row in db.rows("SELECT * FROM notes WHERE digest = ? ORDER BY seq", digest_id):
        named = row["subject"] and not row["subject"].startswith(UNNAMED)
        name, text = (row["subject"], row["text"]) if named else (row["text"], "")
        if name:  # one without a name only closes another
            found.append(ListedNote(row["id"], row["kind"], name, text, bool(row["closed"]), bool(row["standing"])))
    return found
