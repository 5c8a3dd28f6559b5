"""Reading again the PDFs that an earlier release stored, since its reader garbled some and left out their forms."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from hitherto.memory.errors import InputError
from hitherto.memory.importers.parsing.sources import Finder, Source
from hitherto.memory.importers.readers import note_files
from hitherto.memory.importers.records import Said
from hitherto.memory.importers.storing import repairs
from hitherto.memory.importers.storing.intake import Intake
from hitherto.memory.importers.storing.note_locations import NoteLocations
from hitherto.memory.importers.storing.note_sync import Document
from hitherto.memory.importers.storing.tally import Tally
from hitherto.memory.media import pdf
from hitherto.memory.media.attachments import Attachment
from hitherto.memory.messages import Message
from hitherto.memory.records import files, log
from hitherto.memory.records.files import Files
from hitherto.memory.storage.database import Database

STALE = "stale_pdfs"  # a meta key, which an upgrade sets
_IMPORTED = """SELECT id, name, source FROM sessions s WHERE file_name IS NOT NULL AND coalesce(file_stamp, '') = ''
AND EXISTS (SELECT 1 FROM messages WHERE session = s.name AND speaker = ?)"""


def finish(db: Database) -> None:
    """Read the stored PDFs again with today's reader. Where that is impossible, only normalise their characters."""
    for name in db.column("SELECT name FROM sessions WHERE kind = 'file'"):
        if (file := Files(db).find(name)) and file.media_type in ("application/pdf", None):
            with suppress(InputError):
                if _is_first_try(db, file.id):
                    _attached(db, file)
            _retype(db, name)
    for item, name, path in db.rows(_IMPORTED, note_files.DOCUMENT):
        with suppress(InputError, OSError):
            if _is_first_try(db, item):
                _imported(db, path)
        _retype(db, name)
    db.run("DELETE FROM meta WHERE key = ?1 OR key GLOB ?1 || ':*'", STALE)


def _is_first_try(db: Database, item: str) -> bool:
    """Record an attempt at a file, and return whether it is the first. A file that crashed the reader is skipped."""
    return bool(db.value("INSERT OR IGNORE INTO meta VALUES (?, 'true') RETURNING 1", f"{STALE}:{item}"))


def _attached(db: Database, file: files.File) -> None:
    """Read an attached PDF again. If its bytes are still stored, none of its text was erased."""
    if file.media_type is None:
        return
    parts = Attachment.of(file.name, Files(db).data(file.id)).parts
    with db.write():
        if Files(db).find(file.id) != file or not (stored := Files(db).parts(file)):
            return
        by_page: defaultdict[str, list[Message]] = defaultdict(list)
        for message in stored:
            by_page[message.text.partition("\n")[0]].append(message)
        for part in parts:
            if not (same := by_page[part.partition("\n")[0]]):
                log.append(db, file.session, {"role": "user", "content": part}, at=stored[0].at, origin="tool")
            elif (message := same.pop(0)).text != part:
                log.rewrite(db, replace(message, content=part))
        for spare in (message for rest in by_page.values() for message in rest):
            repairs.drop_message(db, spare)


def _imported(db: Database, path: str) -> None:
    """Read an imported PDF again, but only if the file on disk is unchanged."""
    intake, (outer, mark, _) = Intake(db, Tally(), dry_run=False), path.partition(".zip!")
    locations = NoteLocations(intake)
    for found in Finder(db.path.parent, lambda source: path.startswith(source.name)).find(Path(outer + mark[:-1])):
        if isinstance(found, Source) and found.name == path and locations.has_bytes_of(found):
            document = Document(intake, locations, found)
            pages = [record for record in note_files.read_pdf(document.source) if isinstance(record, Said)]
            with db.write():
                for page in pages:
                    with suppress(InputError):  # it was forgotten
                        document.take(page)
                document.finish()


def _retype(db: Database, session: str) -> None:
    with db.write():
        for message in list(log.between(db, session)):
            if isinstance(message.content, str) and (text := pdf.as_typed(message.content)) != message.content:
                log.rewrite(db, replace(message, content=text))
