"""Storing what the readers make, in short transactions. Whatever is there already, or was forgotten, is passed over."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from hitherto.memory.erasure import bloom_filters
from hitherto.memory.errors import InputError
from hitherto.memory.ids import derived_id, is_a
from hitherto.memory.importers import formats
from hitherto.memory.importers.captured import CapturedCopies
from hitherto.memory.importers.own_export.export_reader import ArchiveReader
from hitherto.memory.importers.parsing.sources import NOTES, Debris, Finder, Refused, Source
from hitherto.memory.importers.parsing.timestamps import DateOrder
from hitherto.memory.importers.records import Exported, Record, Said, Sender, Skipped, Stated
from hitherto.memory.importers.storing import pdf_upgrade, repairs
from hitherto.memory.importers.storing.chats_stored_as_notes import FormerNote
from hitherto.memory.importers.storing.intake import Intake
from hitherto.memory.importers.storing.note_locations import NoteLocations
from hitherto.memory.importers.storing.note_sync import Document
from hitherto.memory.importers.storing.speakers import Speakers
from hitherto.memory.importers.storing.tally import Tally
from hitherto.memory.records import facts, log, provenance
from hitherto.memory.storage.database import Database
from hitherto.memory.text import checked, gist

_BATCH_RECORDS, _BATCH_CHARACTERS = 1000, 1_000_000
_CODING_AGENTS = ("code-", "codex-", "gemini-")  # how the names of conversations begin that hooks may have captured


def load(
    db: Database,
    path: Path,
    tally: Tally,
    *,
    dry_run: bool = False,
    date_order: DateOrder | None = None,
    me: Collection[str] = (),
    notes_only: Callable[[Source], bool] | None = None,
) -> Iterator[str]:
    """Import a file, a zip or a folder into `tally` and the store, yielding the file's name after each batch.

    `me` has the user's own names or addresses, for chats with other people.
    With `notes_only`, just the files that it picks are opened, and none is read as facts or as another's export.
    """
    intake = Intake(db, tally, dry_run=dry_run)
    locations, damaged = NoteLocations(intake), False
    speakers = Speakers(db, [me] if isinstance(me, str) else me, _senders(db, path, date_order))
    if path.is_dir() and _is_empty(path) and any(locations.current(row["name"]) for row in locations.inside(path)):
        raise InputError(f"{path} is empty, as the folder of a drive that is not mounted is. Its notes are kept.")

    def wanted(source: Source) -> bool:
        if unchanged := locations.is_unchanged(source):
            tally.files += 1
        return not unchanged and (notes_only is None or notes_only(source))

    for found in Finder(db.path.parent, wanted).find(path):
        if isinstance(found, Refused):
            tally.refused[found.source], damaged = found.cause, True
        elif isinstance(found, Skipped):
            tally.skip(found.reason, found.where)
        elif isinstance(found, Debris):
            tally.skip(found.reason, found.source)
            locations.outdate_file(found.source)
        elif found.suffix in NOTES and not (found.chosen or locations.row(found)) and _is_blank(found):
            tally.skip("It is an empty note.", found.name)
        else:
            try:
                yield from _file(found, intake, locations, speakers, date_order, as_note=notes_only is not None)
                tally.files += 1
            except InputError as error:
                tally.refused[found.name] = str(error)
    if path.is_dir() or not damaged:
        locations.outdate_missing(path)
    tally.unclear, tally.unmet = speakers.unclear, speakers.unmet
    while tally.added and not dry_run and bloom_filters.step(db):  # or the first `forget` would have to build them
        yield path.name


def _senders(db: Database, path: Path, order: DateOrder | None) -> Iterator[Sender]:
    for found in Finder(db.path.parent).find(path):
        with suppress(InputError):  # the import itself reports it
            if isinstance(found, Source) and not formats.is_document(found, may_be_empty=True):
                yield from (
                    each.sender for each in formats.read(found, order) if isinstance(each, Said) and each.sender
                )


def _is_empty(folder: Path) -> bool:
    for _, inner, names in os.walk(folder):
        inner[:] = [name for name in inner if not name.startswith(".")]
        if any(not name.startswith(".") for name in names):
            return False
    return True


def _is_blank(source: Source) -> bool:
    with suppress(InputError), source.binary() as data:  # its reader names the cause
        return not (start := data.read(100)).strip() and len(start) < 100
    return False


def _file(
    source: Source,
    intake: Intake,
    locations: NoteLocations,
    speakers: Speakers,
    order: DateOrder | None,
    *,
    as_note: bool,
) -> Iterator[str]:
    document = former = None
    if formats.is_chat(source):
        former = FormerNote(intake, locations, source)
    elif as_note or formats.is_document(source, may_be_empty=bool(locations.row(source))):
        document = Document(intake, locations, source)
    loader, is_ours = _Loader(intake, speakers, document, former), False
    records = formats.read_document(document.source, order) if document else formats.read(source, order)
    before = intake.tally.added["messages"]
    for batch in _batches(records):
        with intake.db.write(rehearse=intake.dry_run):
            for record in batch:
                loader.store(record)
                is_ours = isinstance(record, Exported)
        yield source.name
    with intake.db.write(rehearse=intake.dry_run):
        if document:
            document.finish()
        if former:
            former.remove()
    if is_ours and intake.tally.added["messages"] > before and not intake.dry_run:  # it may be an earlier release's
        pdf_upgrade.finish(intake.db)


def _batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    """Read records in batches outside the write transaction, so other writers are not blocked by the parsing."""
    batch: list[Record] = []
    length = 0
    try:
        for record in records:
            batch.append(record)
            length += len(record.text) if isinstance(record, Said | Stated) else len(str(record))
            if len(batch) >= _BATCH_RECORDS or length >= _BATCH_CHARACTERS:
                yield batch
                batch, length = [], 0
    except InputError:
        yield batch
        raise
    yield batch


class _Loader:
    """Stores the records of one file."""

    def __init__(
        self, intake: Intake, speakers: Speakers, document: Document | None, former: FormerNote | None
    ) -> None:
        self._intake, self._db, self._tally = intake, intake.db, intake.tally
        self._archive, self._document = ArchiveReader(intake), document
        self._speakers, self._former = speakers, former
        self._stated: Counter[str] = Counter()
        self._captured = CapturedCopies(intake.db)

    def store(self, record: Record) -> None:
        try:
            match record:
                case Said():
                    self._document.take(record) if self._document else self._say(record)
                case Stated():
                    self._state(record)
                case Exported():
                    self._archive.store(record.fields)
                case Skipped():
                    raise InputError(record.reason)
        except InputError as error:
            self._tally.skip(str(error), str(record.conversation.source) if isinstance(record, Said) else record.where)

    def _say(self, said: Said) -> None:
        said, is_settled = self._speakers.resolve(said)
        if self._former:
            self._former.check(said)
        if said.conversation.name.startswith(_CODING_AGENTS) and (copy := self._captured.id_of(said)):
            self._intake.is_new("messages", copy)  # which counts it as present, or as forgotten
        elif self._intake.is_new("messages", said.id, said.conversation.id, *said.formerly, stem=said.stem):
            message = {"role": said.role, "content": checked(said.text, "message")}
            speaker = said.speaker and checked(said.speaker, "name")
            session = self._intake.session(said.conversation, said.at)
            log.append(self._db, session, message, at=said.at, speaker=speaker, origin="import", message_id=said.id)
            self._intake.added("messages", said.id)
        elif said.text.strip() and (stored := log.find(self._db, said.id)):
            if reworded := repairs.reword(self._db, stored, said):
                stored = log.find(self._db, said.id) or stored
            reattributed = is_settled and repairs.reattribute(self._db, stored, said.speaker)
            is_exact = bool(said.sender and said.sender.account and said.at.tzinfo)  # as Telegram's times are
            redated = is_exact and repairs.redate(self._db, stored, said.at, whole_session=False)
            self._tally.mended += reworded or reattributed or redated

    def _fact_id(self, stated: Stated) -> str:
        """The id of an imported fact, from its key, its text, and how often the file has had that pair before."""
        words = derived_id("fact", (stated.key or "").strip().casefold(), gist(checked(stated.text, "fact")))
        if stated.key and stated.since and not stated.standing:
            self._stated[words] += 1
        return derived_id("fact", words, str(max(self._stated[words], 1)))

    def _state(self, stated: Stated) -> None:
        made, said = self._fact_id(stated), stated.source
        owners = [*filter(None, [stated.known_as]), *([said.id, said.conversation.id] if said else [])]
        # A repeat is not stored under its own id, but must stay away when the fact that it repeated is forgotten.
        repeated = (source for source in provenance.sources(self._db, made) if is_a("fact", source))
        if not self._intake.is_new("facts", next(chain(repeated, [made])), *owners):
            return
        edited = facts.history(self._db, stated.known_as) if stated.known_as and is_a("fact", stated.known_as) else []
        if any(fact.id == stated.known_as and fact.text == stated.text.strip() for fact in edited):
            self._tally.present["facts"] += 1
            return
        versions = edited or (facts.history(self._db, stated.key) if stated.key else [])
        if versions and versions[-1].pinned and gist(versions[-1].text) != gist(stated.text):
            raise InputError("Its key belongs to a pinned fact, which an import does not change.")
        sources = [said.id] if said and log.find(self._db, said.id) else []
        fact = facts.save(
            self._db,
            stated.text,
            key=stated.key,
            replaces=edited[-1].id if edited else None,
            valid_from=None if edited else stated.since,
            origin="user" if edited else "import",  # they changed their own store's words
            sources=sources,
            fact_id=made,
        )
        if fact.id == made:
            self._intake.added("facts", made)
            self._tally.replaced += bool(versions) and versions[-1].origin != "import" and fact.valid_to is None
        else:
            provenance.add(self._db, made, [fact.id])
            self._tally.present["facts"] += 1
