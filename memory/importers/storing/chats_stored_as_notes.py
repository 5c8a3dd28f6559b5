"""A chat or a mail that an earlier release stored as a note, with everybody's words as the user's."""

import re

from hitherto.memory.errors import InputError
from hitherto.memory.importers.parsing import paragraphs
from hitherto.memory.importers.parsing.sources import Source
from hitherto.memory.importers.readers import note_files
from hitherto.memory.importers.records import Said
from hitherto.memory.importers.storing import repairs
from hitherto.memory.importers.storing.intake import Intake
from hitherto.memory.importers.storing.note_locations import NoteLocations
from hitherto.memory.records import log, provenance, tombstones
from hitherto.memory.text import one_line
from hitherto.memory.times import stamp


class FormerNote:
    """Replaces a note with the chat messages that it holds, without bringing back what was erased from the note."""

    def __init__(self, intake: Intake, locations: NoteLocations, source: Source) -> None:
        self._intake, self._db = intake, intake.db
        self._row = locations.row(source)
        self._stored = list(log.between(self._db, self._row["name"])) if self._row else []
        self._left = one_line(" ".join(message.text for message in self._stored))
        self._erased = one_line(" ".join(self._erased_paragraphs(source)))
        # What was said after the last erasure was not erased, even if it has the same words.
        self._until = (
            stamp() if self._row or not self._erased else self._db.value("SELECT max(at) FROM tombstones") or stamp()
        )

    def check(self, said: Said) -> None:
        """Leave a tombstone for a message whose words were erased from the note."""
        if not self._erased or stamp(said.at) > self._until or log.find(self._db, said.id):
            return
        is_encoded = said.conversation.name.startswith("mail")  # so its words cannot be compared
        pieces = (piece for piece in map(one_line, re.split(r"\n\s*\n", said.text)) if piece not in self._left)
        if any(is_encoded or piece[:40] in self._erased for piece in pieces):
            tombstones.add(self._db, [said.id])

    def remove(self) -> None:
        if self._row is None:
            return
        self._db.run("UPDATE sessions SET file_stamp = NULL, file_name = NULL WHERE id = ?", self._row["id"])
        provenance.remove(self._db, [self._row["id"]])
        for message in self._stored:
            repairs.unlearn(self._db, message)
            repairs.drop_message(self._db, message)
            self._intake.tally.mended += 1

    def _erased_paragraphs(self, source: Source) -> list[str]:
        if not self._db.value("SELECT 1 FROM tombstones") and all(map(repairs.is_intact, self._stored)):
            return []
        if source.suffix == ".mbox" and not (self._row or self._intake.forgotten(note_files.session_id(source.name))):
            return []  # too large to parse on a mere chance
        name = (self._row and self._row["file_name"]) or source.file.name
        try:
            with source.text() as file:
                parts = paragraphs.under_headings(file)
                return [text for _, text in parts if self._is_erased(note_files.stem(name, text), text)]
        except InputError:  # so it was never a note
            return []

    def _is_erased(self, stem: str, text: str) -> bool:
        if self._intake.has_forgotten_stem(stem) or not all(map(repairs.is_intact, log.starting_with(self._db, stem))):
            return True
        # The chat has grown since, so its last paragraph has another id.
        return any(not repairs.is_intact(each) and text.startswith(each.text[:20]) for each in self._stored)
