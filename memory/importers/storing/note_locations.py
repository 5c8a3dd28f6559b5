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
from pathlib import Path, PureWindowsPath

from hitherto.memory.errors import InputError
from hitherto.memory.ids import derived_id, is_a
from hitherto.memory.importers import formats
from hitherto.memory.importers.parsing.sources import Source
from hitherto.memory.importers.readers import note_files
from hitherto.memory.importers.records import Conversation, Said
from hitherto.memory.importers.storing.intake import Intake
from hitherto.memory.messages import ERASED
from hitherto.memory.records import facts, note_paths, provenance
from hitherto.memory.storage.database import ANY, listed
from hitherto.memory.text import clip, encodable
from hitherto.memory.times import stamp

_COMPARED = 50  # paragraphs at the top of a file, of which half must be the same for an edited file to count as renamed
_CURRENT = "FROM messages WHERE session = ? AND origin = 'import' AND outdated_at IS NULL"
_INSIDE = """
SELECT * FROM sessions WHERE file_name IS NOT NULL AND (substr(source, 1, length(?1)) = ?1 OR instr(source, ?2))
"""
_AT_PATH = """
SELECT * FROM sessions WHERE id IN (SELECT source FROM provenance WHERE item = ?1)
UNION ALL SELECT * FROM sessions WHERE id = ?1
AND NOT EXISTS (SELECT 1 FROM provenance WHERE source = ?1 AND item GLOB 's_*')
"""


@dataclass
class NoteLocation:
    id: str
    session: str | None  # its name, once it exists
    first_name: str  # of the file, from which the ids of its paragraphs come
    content: str  # the id that the file's bytes give
    is_renamed: bool = False
    lost_title: bool = False  # an erasure has cut the name that the file still has


class NoteLocations:
    def __init__(self, intake: Intake) -> None:
        self._intake, self._db, self._tally = intake, intake.db, intake.tally
        self._found: set[str] = set()  # the ids of the sessions whose file this import has met

    def is_unchanged(self, source: Source) -> bool:
        """Whether the file is a note that need not be opened."""
        if (row := self._at(source.name)) is None:
            return False
        self._found.add(row["id"])
        if unchanged := bool(source.stamp) and row["file_stamp"] == source.stamp:
            self._tally.present["messages"] += self._db.value(f"SELECT count(*) {_CURRENT}", row["name"])
        return unchanged

    def row(self, source: Source) -> sqlite3.Row | None:
        """The session of the file at this path."""
        return self._at(source.name) or (self._at(source.misread_name) if source.misread_name else None)

    def with_content(self, content: str) -> list[str]:
        """The names of the sessions that were last read from these bytes."""
        return self._db.column(
            f"SELECT name FROM sessions WHERE id IN {ANY}", listed(provenance.sources(self._db, content))
        )

    def has_bytes_of(self, source: Source) -> bool:
        return (row := self.row(source)) is not None and row["name"] in self.with_content(_content(source))

    def place(self, source: Source) -> NoteLocation:
        content, known = _content(source), self.row(source)
        if row := known or self._renamed(source, content):
            self._found.add(row["id"])
            name, is_renamed = row["file_name"] or source.file.name, not self._at(source.name)
            was_called = PureWindowsPath(row["source"] or "").name  # it takes either slash
            is_same_name = not is_renamed or source.file.name == name
            lost_title = is_same_name and ERASED in f"{row['title']} {was_called}"
            return NoteLocation(row["id"], row["name"], name, content, is_renamed, lost_title)
        made = note_files.session_id(source.name)
        while self._db.value("SELECT 1 FROM sessions WHERE id = ?", made):  # a file that was here has been renamed
            made = derived_id("session", made)
        self._found.add(made)
        return NoteLocation(content if self._intake.forgotten(content) else made, None, source.file.name, content)

    def mark(self, place: NoteLocation) -> None:
        self._db.run(
            "UPDATE sessions SET file_name = ? WHERE id = ? AND file_name IS NULL",
            encodable(place.first_name),
            place.id,
        )

    def settle(self, place: NoteLocation, source: Source, conversation: Conversation | None) -> None:
        """Record that the session is now up to date with its file."""
        db = self._db
        if not db.value("UPDATE sessions SET file_stamp = ? WHERE id = ? RETURNING 1", source.stamp, place.id):
            return
        self.mark(place)
        if place.is_renamed and conversation:
            about = encodable([ERASED if place.lost_title else clip(conversation.title or "", 500), source.name])
            db.run("UPDATE sessions SET title = ?, source = ? WHERE id = ?", *about, place.id)
            self._tally.renamed += 1
        db.run("DELETE FROM provenance WHERE source = ? AND item GLOB 's_*'", place.id)
        for alias in {note_files.session_id(source.name), place.content}:
            provenance.add(db, alias, [place.id])

    def current(self, session: str | None) -> list[str]:
        return self._db.column(f"SELECT id {_CURRENT}", session)

    def outdate(self, items: list[str], place: NoteLocation) -> None:
        if items:
            self._db.run(f"UPDATE messages SET outdated_at = ? WHERE id IN {ANY}", stamp(), listed(items))
            facts.follow_sources(self._db, items)
            # Another file of this name may still have one of them, which was stored only once.
            sql = "UPDATE sessions SET file_stamp = '' WHERE file_name = ? AND file_stamp IS NOT NULL"
            self._db.run(sql, encodable(place.first_name))
            self._tally.outdated += len(items)

    def outdate_file(self, path: str) -> None:
        """Mark the text of a file that is no longer taken for a note."""
        if row := self._at(path):
            self._outdate_whole(row)

    def outdate_missing(self, root: Path) -> None:
        """Mark the text of each note that was in this folder or zip, and is no more."""
        for row in self.inside(root):
            if row["id"] not in self._found and (not root.is_dir() or self._is_gone(row)):
                self._outdate_whole(row)

    def inside(self, root: Path) -> list[sqlite3.Row]:
        """The sessions of the notes that were in a folder or a zip."""
        top = encodable(str(root.absolute()))
        prefix = top.rstrip(os.sep) + os.sep if root.is_dir() else f"{top}!"
        return [row for row in self._db.rows(_INSIDE, prefix, ERASED) if note_paths.is_inside(row["source"], prefix)]

    def lost_heading(self, place: NoteLocation, said: Said) -> bool:
        """Whether something under a paragraph's headings was erased, and no paragraph here has them any more."""
        headings = said.headings or said.text.partition("\n")[0]
        if said.id[-4:] not in self.erased_marks and note_files.heading_mark(headings) not in self.erased_marks:
            return False
        sql = "SELECT 1 FROM messages WHERE session = ? AND instr(substr(text, 1, instr(text, char(10))), ?)"
        return not self._db.value(sql, place.session, encodable(headings.rpartition(" > ")[2]))

    @cached_property
    def erased_marks(self) -> set[str]:
        return set(self._db.column("SELECT substr(id, -4) FROM tombstones WHERE id GLOB 'm_*' AND length(id) = 15"))

    def _outdate_whole(self, row: sqlite3.Row) -> None:
        if items := self.current(row["name"]):
            with self._db.write(rehearse=self._intake.dry_run):
                self.outdate(items, NoteLocation(row["id"], row["name"], row["file_name"], ""))

    def _at(self, path: str) -> sqlite3.Row | None:
        return self._db.row(_AT_PATH, note_files.session_id(path))

    def _is_gone(self, row: sqlite3.Row) -> bool:
        return not note_paths.exists(
            row["source"], lambda path: (at := self._at(path)) is not None and at["id"] == row["id"]
        )

    def _renamed(self, source: Source, content: str) -> sqlite3.Row | None:
        """The session of a file that is gone, if this one has its bytes or most of its paragraphs."""
        if not (orphans := {item: row for item, row in self._orphans.items() if item not in self._found}):
            return None
        same = [item for item in provenance.sources(self._db, content) if is_a("session", item) and item in orphans]
        if same:
            return orphans[same[0]]
        try:
            said = (record for record in formats.read(source, None) if isinstance(record, Said))
            texts = {each.body for each in islice(said, _COMPARED)}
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
        return {row["id"]: row for row in rows if self._is_gone(row)}

    @cached_property
    def _openings(self) -> dict[int, set[str]]:
        held: dict[int, set[str]] = {}
        sql = "SELECT text FROM messages WHERE session = ? ORDER BY outdated_at IS NOT NULL, seq LIMIT ?"
        for item, row in self._orphans.items():
            for text in self._db.column(sql, row["name"], _COMPARED):
                for body in (text, text.partition("\n")[2]):  # its first line may be the title and the headings
                    held.setdefault(hash(body), set()).add(item)
        return held


def _content(source: Source) -> str:
    with source.binary() as data:
        return derived_id("session", "content", hashlib.file_digest(data, "sha256").hexdigest())  # type: ignore[call-overload]
