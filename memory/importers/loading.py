"""Storing what the readers make, in short transactions. Whatever is there already, or was forgotten, is passed over."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from hitherto.memory.errors import InputError
from hitherto.memory.ids import derived_id, is_a
from hitherto.memory.importers import formats
from hitherto.memory.importers.archive_reader import ArchiveReader
from hitherto.memory.importers.intake import Intake
from hitherto.memory.importers.moments import DateOrder
from hitherto.memory.importers.records import Exported, Misread, Record, Said, Skipped, Stated
from hitherto.memory.importers.sources import Finder, Refused, Source
from hitherto.memory.importers.tally import Tally
from hitherto.memory.records import facts, log, provenance
from hitherto.memory.storage.database import Database
from hitherto.memory.text import checked, gist

_BATCH_RECORDS, _BATCH_CHARACTERS = 1000, 1_000_000


def load(
    db: Database, path: Path, tally: Tally, *, dry_run: bool = False, date_order: DateOrder | None = None
) -> Iterator[str]:
    """Import a file, a zip or a folder into `tally` and the store, yielding the file's name after each batch."""
    intake = Intake(db, tally, dry_run=dry_run)
    for found in Finder(db.path.parent).find(path):
        if isinstance(found, Refused):
            tally.refused[found.source] = found.cause
        elif isinstance(found, Skipped):
            tally.skip(found.reason, found.where)
        else:
            loader = _Loader(intake)
            for batch in _batches(found, date_order, tally):
                with db.write(rehearse=dry_run):
                    for record in batch:
                        loader.store(record)
                yield found.name


def _batches(source: Source, order: DateOrder | None, tally: Tally) -> Iterator[list[Record]]:
    """Read outside the transaction, so that other writers get their turn. What came before a fault still counts."""
    batch: list[Record] = []
    length = 0
    try:
        for record in formats.read(source, order):
            batch.append(record)
            length += len(record.text) if isinstance(record, Said | Stated) else len(str(record))
            if len(batch) >= _BATCH_RECORDS or length >= _BATCH_CHARACTERS:
                yield batch
                batch, length = [], 0
        tally.files += 1
    except InputError as error:
        tally.refused[source.name] = str(error)
    yield batch


class _Loader:
    """Stores the records of one file."""

    def __init__(self, intake: Intake) -> None:
        self._intake, self._db, self._tally = intake, intake.db, intake.tally
        self._archive = ArchiveReader(intake)
        self._stated: Counter[str] = Counter()

    def store(self, record: Record) -> None:
        if isinstance(record, Misread):
            return
        try:
            match record:
                case Said():
                    self._say(record)
                case Stated():
                    self._state(record)
                case Exported():
                    self._archive.store(record.fields)
                case Skipped():
                    raise InputError(record.reason)
        except InputError as error:
            self._tally.skip(str(error), str(record.conversation.source) if isinstance(record, Said) else record.where)

    def _say(self, said: Said) -> None:
        if self._intake.is_new("messages", said.id, said.conversation.id, stem=said.stem):
            message = {"role": said.role, "content": checked(said.text, "message")}
            session = self._intake.session(said.conversation, said.at)
            log.append(
                self._db, session, message, at=said.at, speaker=said.speaker, origin="import", message_id=said.id
            )
            self._intake.added("messages", said.id)

    def _state(self, stated: Stated) -> None:
        """A fact's id comes from its words, and from how often the file has given that key that value before."""
        words = derived_id("fact", (stated.key or "").strip().casefold(), gist(checked(stated.text, "fact")))
        self._stated[words] += bool(stated.key and stated.since and not stated.standing)
        made = derived_id("fact", words, str(max(self._stated[words], 1)))
        # A repeat is not stored under its own id, but must stay away when the fact that it repeated is forgotten.
        if not self._intake.is_new(
            "facts", next((s for s in provenance.sources(self._db, made) if is_a("fact", s)), made)
        ):
            return
        versions = facts.history(self._db, stated.key) if stated.key else []
        if versions and versions[-1].pinned and gist(versions[-1].text) != gist(stated.text):
            raise InputError("Its key belongs to a pinned fact, which an import does not change.")
        fact = facts.save(self._db, stated.text, key=stated.key, valid_from=stated.since, origin="import", fact_id=made)
        if fact.id == made:
            self._intake.added("facts", made)
            self._tally.replaced += bool(versions) and versions[-1].origin != "import" and fact.valid_to is None
        else:
            provenance.add(self._db, made, [fact.id])
            self._tally.present["facts"] += 1
