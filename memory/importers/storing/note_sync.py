"""Keeping the session of a note or a PDF in step with its file. Text that the file has lost is marked, and stays."""

from dataclasses import replace
from functools import cached_property

from hitherto.memory.errors import InputError
from hitherto.memory.ids import derived_id
from hitherto.memory.importers.parsing.sources import Source
from hitherto.memory.importers.readers import note_files
from hitherto.memory.importers.records import Conversation, Said
from hitherto.memory.importers.storing import repairs
from hitherto.memory.importers.storing.intake import FORGOTTEN, Intake
from hitherto.memory.importers.storing.note_locations import NoteLocations
from hitherto.memory.messages import Message
from hitherto.memory.records import facts, log
from hitherto.memory.text import checked


class Document:
    """Stores one reading of one file."""

    def __init__(self, intake: Intake, locations: NoteLocations, source: Source) -> None:
        self._intake, self._db, self._tally, self._locations = intake, intake.db, intake.tally, locations
        self._place = locations.place(source)
        self.source = replace(source, first_name=self._place.first_name)
        holders = locations.with_content(self._place.content)
        self._is_same_file = self._place.session in holders
        self._copies = {*holders, *filter(None, [self._place.session])}
        self._seen: set[str] = set()
        self._moved: list[Said] = []  # their words are here under other headings, which the file may still have too
        self._conversation: Conversation | None = None

    def take(self, said: Said) -> None:
        self._conversation = replace(said.conversation, id=self._place.id)
        if said.page and self._took_old_page(said, said.page):
            return
        kin = self._kin(said)
        own = [message for message in kin if message.session == self._place.session]
        salted = derived_id("message", said.id, self._place.id)[-4:]
        same = next((message for message in own if message.id in (said.id, f"{said.stem}{salted}")), None)
        twin = next((message for message in kin if message.id == said.id), None)
        if same:
            self._keep(same, said)
        elif cut := [message for message in kin if not repairs.is_intact(message)]:
            self._seen.update(message.id for message in cut)
            raise InputError(FORGOTTEN)
        elif twin and not twin.outdated_at:  # in another file of the same name
            self._tally.present["messages"] += 1
        elif own:
            self._moved.append(replace(said, id=f"{said.stem}{salted}") if twin else said)
        else:
            self._add(replace(said, id=f"{said.stem}{salted}") if twin else said)

    def finish(self) -> None:
        """Call once the whole file has been read."""
        for said in self._moved:
            kin = self._kin(said)
            spare = [each for each in kin if each.session == self._place.session and each.id not in self._seen]
            try:
                self._keep(spare[0], said) if spare else self._add(said)
            except InputError as error:
                self._tally.skip(str(error), self.source.name)
        lost = [item for item in self._locations.current(self._place.session) if item not in self._seen]
        self._locations.outdate(lost, self._place)
        self._locations.settle(self._place, self.source, self._conversation)

    def _kin(self, said: Said) -> list[Message]:
        """The stored messages with the same text, whether this release or an earlier one imported them."""
        return [message for stem in (str(said.stem), *said.formerly) for message in log.starting_with(self._db, stem)]

    def _took_old_page(self, said: Said, page: int) -> bool:
        """Whether this page is already stored from release 0.1, whose text differs. It is matched by page number."""
        marks = {note_files.page_mark(name, page) for name in (self._place.first_name, self.source.file.name)}
        stored = [message for mark in marks for message in self._pages.get(mark, ())]
        if cut := [message for message in stored if not repairs.is_intact(message)]:
            self._seen.update(message.id for message in cut)
            raise InputError(FORGOTTEN)
        for message in stored:
            is_same = message.text.partition("\n")[2] == said.body
            if message.session == self._place.session and (is_same or (self._is_same_file and not message.outdated_at)):
                self._keep(message, said)
                return True
            if is_same and not message.outdated_at:  # in a copy of the file
                self._tally.present["messages"] += 1
                return True
        if not stored and self._copies and not marks.isdisjoint(self._locations.erased_marks):
            raise InputError(FORGOTTEN)
        return False

    @cached_property
    def _pages(self) -> dict[str, list[Message]]:
        """The messages of this file and of its copies, by how their ids end."""
        pages: dict[str, list[Message]] = {}
        for message in (message for name in self._copies for message in log.between(self._db, name)):
            pages.setdefault(message.id[-4:], []).append(message)
        return pages

    def _keep(self, stored: Message, said: Said) -> None:
        self._seen.add(stored.id)
        self._tally.present["messages"] += 1
        if stored.outdated_at:
            self._db.run("UPDATE messages SET outdated_at = NULL WHERE id = ?", stored.id)
            facts.follow_sources(self._db, [stored.id])
        is_dated = said.at != self.source.modified
        redated = is_dated and repairs.redate(self._db, stored, said.at, whole_session=True)
        reworded = stored.text != said.text and repairs.reword(self._db, stored, self._safely_headed(said))
        self._tally.mended += bool(stored.outdated_at or redated or reworded)

    def _add(self, said: Said) -> None:
        assert self._conversation
        pieces = said.body.split("\n\n")  # as release 0.1 may have cut the block
        for piece in pieces if len(pieces) > 1 else ():
            self._intake.check_stem(note_files.stem(self._place.first_name, piece))
        for stem in said.formerly:
            self._intake.check_stem(stem)
        if self._intake.is_new("messages", said.id, self._place.id, stem=said.stem):
            message = {"role": said.role, "content": checked(self._safely_headed(said).text, "message")}
            self._place.session = self._intake.session(self._conversation, said.at)
            self._locations.mark(self._place)
            session, speaker = self._place.session, said.speaker
            log.append(self._db, session, message, at=said.at, speaker=speaker, origin="import", message_id=said.id)
            self._intake.added("messages", said.id)
        self._seen.add(said.id)

    def _safely_headed(self, said: Said) -> Said:
        """Without a title that was erased. Without its headings too if erasure has taken all that stood under them,
        since they may be what was meant."""
        if said.text != said.body and self._place.session and self._locations.lost_heading(self._place, said):
            return replace(said, text=said.body)
        if self._place.lost_title:
            return replace(said, text="\n".join(filter(None, ("" if said.page else said.headings, said.body))))
        return said
