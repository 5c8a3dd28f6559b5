"""Which session belongs to which note on disk, also after the file was renamed, moved or deleted.

A note's path and its content each give an id. Both are kept in provenance, as other names of its session, so that
forgetting the session keeps the file away under either.
"""

import hashlib
import os
import sqlite3
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from hitherto.memory.errors import InputError
from hitherto.memory.ids import derived_id, is_a
from hitherto.memory.importers import formats, notes
from hitherto.memory.importers.intake import Intake
from hitherto.memory.importers.records import Conversation, Said
from hitherto.memory.importers.sources import Source
from hitherto.memory.records import provenance
from hitherto.memory.storage.database import ANY, listed
from hitherto.memory.text import clip, encodable
from hitherto.memory.times import stamp

_COMPARED = 50  # paragraphs at the top of a file, of which half must be the same for an edited file to count as renamed
_CURRENT = "FROM messages WHERE session = ? AND origin = 'import' AND outdated_at IS NULL"
_AT_PATH = """
SELECT * FROM sessions WHERE id IN (SELECT source FROM provenance WHERE item = ?1)
UNION ALL SELECT * FROM sessions WHERE id = ?1
AND NOT EXISTS (SELECT 1 FROM provenance WHERE source = ?1 AND item GLOB 's_*')
"""


@dataclass
class Place:
    id: str
    session: str | None  # its name, once it exists
    first_name: str  # of the file, from which the ids of its paragraphs come
    content: str  # the id that the file's bytes give
    is_old: bool = False  # it has never been read to its end by this release
    is_renamed: bool = False


class Shelf:
    def __init__(self, intake: Intake) -> None:
        self._intake, self._db, self._tally = intake, intake.db, intake.tally
        self._found: set[str] = set()  # the ids of the sessions whose file this import has met

    def is_unchanged(self, source: Source) -> bool:
        """Whether the file is a note that need not be opened."""
        if (row := self._at(source)) is None:
            return False
        self._found.add(row["id"])
        if unchanged := bool(source.stamp) and row["file_stamp"] == source.stamp:
            self._tally.present["messages"] += self._db.value(f"SELECT count(*) {_CURRENT}", row["name"])
        return unchanged

    def knows(self, source: Source) -> bool:
        return self._at(source) is not None

    def place(self, source: Source) -> Place:
        with source.binary() as data:
            content = derived_id("session", "content", hashlib.file_digest(data, "sha256").hexdigest())  # type: ignore[call-overload]
        known = self._at(source)
        if row := known or self._renamed(source, content):
            self._found.add(row["id"])
            name = row["file_name"] or source.file.name
            return Place(row["id"], row["name"], name, content, row["file_stamp"] is None, not known)
        made = notes.session_id(source.name)
        while self._db.value("SELECT 1 FROM sessions WHERE id = ?", made):  # a file that was here has been renamed
            made = derived_id("session", made)
        self._found.add(made)
        return Place(content if self._intake.forgotten(content) else made, None, source.file.name, content)

    def mark(self, place: Place) -> None:
        self._db.run(
            "UPDATE sessions SET file_name = ? WHERE id = ? AND file_name IS NULL",
            encodable(place.first_name),
            place.id,
        )

    def settle(self, place: Place, source: Source, conversation: Conversation | None) -> None:
        """Record that the session says what the file does."""
        db = self._db
        if not db.value("UPDATE sessions SET file_stamp = ? WHERE id = ? RETURNING 1", source.stamp, place.id):
            return
        self.mark(place)
        if place.is_renamed and conversation:
            about = encodable([clip(conversation.title or "", 500), source.name])
            db.run("UPDATE sessions SET title = ?, source = ? WHERE id = ?", *about, place.id)
            self._tally.renamed += 1
        db.run("DELETE FROM provenance WHERE source = ? AND item GLOB 's_*'", place.id)
        for alias in {notes.session_id(source.name), place.content}:
            provenance.add(db, alias, [place.id])

    def current(self, session: str | None) -> list[str]:
        return self._db.column(f"SELECT id {_CURRENT}", session)

    def outdate(self, items: list[str], place: Place) -> None:
        if items:
            self._db.run(f"UPDATE messages SET outdated_at = ? WHERE id IN {ANY}", stamp(), listed(items))
            # Another file of this name may still have one of them, which was stored only once.
            sql = "UPDATE sessions SET file_stamp = '' WHERE file_name = ? AND file_stamp IS NOT NULL"
            self._db.run(sql, encodable(place.first_name))
            self._tally.outdated += len(items)

    def outdate_missing(self, root: Path) -> None:
        """Mark the text of each note that was in this folder or zip, and is no more."""
        top = encodable(str(root.absolute()))
        inside = top.rstrip(os.sep) + os.sep if root.is_dir() else f"{top}!"
        sql = "SELECT * FROM sessions WHERE file_name IS NOT NULL AND substr(source, 1, length(?1)) = ?1"
        for row in self._db.rows(sql, inside):
            if row["id"] in self._found or not (_is_gone(row["source"]) if root.is_dir() else True):
                continue
            if items := self.current(row["name"]):
                with self._db.write(rehearse=self._intake.dry_run):
                    self.outdate(items, Place(row["id"], row["name"], row["file_name"], ""))

    def lost_heading(self, place: Place, said: Said) -> bool:
        """Whether something under a paragraph's headings was erased, and no paragraph here has them any more."""
        if notes.heading_mark(said.headings) not in self._erased_marks:
            return False
        sql = "SELECT 1 FROM messages WHERE session = ? AND substr(text, 1, length(?2)) = ?2"
        return not self._db.value(sql, place.session, encodable(f"{said.headings}\n"))

    @cached_property
    def _erased_marks(self) -> set[str]:
        return set(self._db.column("SELECT substr(id, -4) FROM tombstones WHERE id GLOB 'm_*' AND length(id) = 15"))

    def _at(self, source: Source) -> sqlite3.Row | None:
        return self._db.row(_AT_PATH, notes.session_id(source.name))

    def _renamed(self, source: Source, content: str) -> sqlite3.Row | None:
        """The session of a file that is gone, if this one has its bytes or most of its paragraphs."""
        if not (orphans := {item: row for item, row in self._orphans.items() if item not in self._found}):
            return None
        same = [item for item in provenance.sources(self._db, content) if is_a("session", item) and item in orphans]
        if same:
            return orphans[same[0]]
        try:
            said = (record for record in formats.read(source, None) if isinstance(record, Said))
            texts = {each.text for each in islice(said, _COMPARED)}
        except InputError:
            return None
        shared = Counter(item for text in texts for item in self._openings.get(hash(text), ()) if item in orphans)
        for item, count in shared.most_common(1):
            if 2 * count >= min(
                len(texts), len(self.current(orphans[item]["name"])) or len(texts)
            ) and 4 * count >= len(texts):
                return orphans[item]
        return None

    @cached_property
    def _orphans(self) -> dict[str, sqlite3.Row]:
        rows = self._db.rows("SELECT * FROM sessions WHERE file_name IS NOT NULL")
        return {row["id"]: row for row in rows if _is_gone(row["source"])}

    @cached_property
    def _openings(self) -> dict[int, set[str]]:
        held: dict[int, set[str]] = {}
        sql = "SELECT text FROM messages WHERE session = ? ORDER BY outdated_at IS NOT NULL, seq LIMIT ?"
        for item, row in self._orphans.items():
            for text in self._db.column(sql, row["name"], _COMPARED):
                held.setdefault(hash(text), set()).add(item)
        return held


def _is_gone(source: str) -> bool:
    outer, mark, _ = source.partition(".zip!")
    return not os.path.exists(outer + mark.rstrip("!"))  # noqa: PTH110  (Path.exists raises for a name that is too long)
