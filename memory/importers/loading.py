"""Storing what the readers make, in short transactions. Whatever is there already, or was forgotten, is passed over."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path

from hitherto.memory.errors import InputError
from hitherto.memory.ids import derived_id, is_a
from hitherto.memory.importers import formats, mending
from hitherto.memory.importers.archive_reader import ArchiveReader
from hitherto.memory.importers.documents import Document
from hitherto.memory.importers.intake import Intake
from hitherto.memory.importers.moments import DateOrder
from hitherto.memory.importers.records import Exported, Misread, Record, Said, Skipped, Stated
from hitherto.memory.importers.shelf import Shelf
from hitherto.memory.importers.sources import Finder, Refused, Source
from hitherto.memory.importers.tally import Tally
from hitherto.memory.records import facts, log, provenance
from hitherto.memory.storage.database import Database
from hitherto.memory.text import checked, encodable, gist

_BATCH_RECORDS, _BATCH_CHARACTERS = 1000, 1_000_000


def load(
    db: Database,
    path: Path,
    tally: Tally,
    *,
    dry_run: bool = False,
    date_order: DateOrder | None = None,
    notes_only: Callable[[Source], bool] | None = None,
) -> Iterator[str]:
    """Import a file, a zip or a folder into `tally` and the store, yielding the file's name after each batch.

    With `notes_only`, just the files that it picks are opened, and each is read as a note or a PDF.
    """
    intake = Intake(db, tally, dry_run=dry_run)
    shelf, damaged = Shelf(intake), False

    def wanted(source: Source) -> bool:
        if unchanged := shelf.is_unchanged(source):
            tally.files += 1
        return not unchanged and (notes_only is None or notes_only(source))

    for found in Finder(db.path.parent, wanted).find(path):
        if isinstance(found, Refused):
            tally.refused[found.source], damaged = found.cause, True
        elif isinstance(found, Skipped):
            tally.skip(found.reason, found.where)
        else:
            try:
                yield from _file(found, intake, shelf, date_order, as_note=notes_only is not None)
                tally.files += 1
            except InputError as error:
                tally.refused[found.name] = str(error)
    if path.is_dir() or not damaged:
        shelf.outdate_missing(path)


def _file(source: Source, intake: Intake, shelf: Shelf, order: DateOrder | None, *, as_note: bool) -> Iterator[str]:
    document = None
    if as_note or formats.is_document(source, may_be_empty=shelf.knows(source)):
        document = Document(intake, shelf, source)
    loader = _Loader(intake, document)
    records = formats.read_document(document.source, order) if document else formats.read(source, order)
    for batch in _batches(records):
        with intake.db.write(rehearse=intake.dry_run):
            for record in batch:
                loader.store(record)
        yield source.name
    if document:
        with intake.db.write(rehearse=intake.dry_run):
            document.finish()


def _batches(records: Iterable[Record]) -> Iterator[list[Record]]:
    """Read outside the transaction, so that other writers get their turn. What came before a fault still counts."""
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

    def __init__(self, intake: Intake, document: Document | None) -> None:
        self._intake, self._db, self._tally = intake, intake.db, intake.tally
        self._archive, self._document = ArchiveReader(intake), document
        self._stated: Counter[str] = Counter()

    def store(self, record: Record) -> None:
        try:
            match record:
                case Said():
                    self._document.take(record) if self._document else self._say(record)
                case Stated():
                    self._state(record)
                case Misread():
                    self._retract(record.record)
                case Exported():
                    self._archive.store(record.fields)
                case Skipped():
                    raise InputError(record.reason)
        except InputError as error:
            if not isinstance(record, Misread):
                self._tally.skip(
                    str(error), str(record.conversation.source) if isinstance(record, Said) else record.where
                )

    def _say(self, said: Said) -> None:
        if self._intake.is_new("messages", said.id, said.conversation.id, stem=said.stem):
            message = {"role": said.role, "content": checked(said.text, "message")}
            speaker = said.speaker and checked(said.speaker, "name")
            session = self._intake.session(said.conversation, said.at)
            log.append(self._db, session, message, at=said.at, speaker=speaker, origin="import", message_id=said.id)
            self._intake.added("messages", said.id)
        elif said.text.strip() and (stored := log.find(self._db, said.id)):
            self._tally.mended += mending.reword(self._db, stored, said)

    def _retract(self, record: Said | Stated) -> None:
        if isinstance(record, Stated):
            self._tally.mended += mending.drop_fact(self._db, self._fact_id(record))
        elif (stored := log.find(self._db, record.id)) and encodable(record.text) in stored.text:
            mending.drop_message(self._db, stored)
            self._tally.mended += 1

    def _fact_id(self, stated: Stated) -> str:
        """It comes from the fact's words, and from how often the file has given that key that value before."""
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
            self._tally.mended += mending.rezone(self._db, made, stated.since)
            return
        versions = facts.history(self._db, stated.key) if stated.key else []
        if versions and versions[-1].pinned and gist(versions[-1].text) != gist(stated.text):
            raise InputError("Its key belongs to a pinned fact, which an import does not change.")
        sources = [said.id] if said and log.find(self._db, said.id) else []
        fact = facts.save(
            self._db,
            stated.text,
            key=stated.key,
            valid_from=stated.since,
            origin="import",
            sources=sources,
            fact_id=made,
        )
        if fact.id == made:
            self._intake.added("facts", made)
            self._tally.replaced += bool(versions) and versions[-1].origin != "import" and fact.valid_to is None
        else:
            provenance.add(self._db, made, [fact.id])
            self._tally.present["facts"] += 1
