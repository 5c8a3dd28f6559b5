"""What a hit gains from having come out of a file: the file's name, and whether the file still says it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import PureWindowsPath

from hitherto.memory.recall.hits import Hit
from hitherto.memory.records import files, log
from hitherto.memory.storage.database import Database
from hitherto.memory.times import local

OUTDATED = 100.0  # what a paragraph loses when its note no longer has it, which is more than any match gains
_WHERE_FROM = """SELECT m.outdated_at, s.kind, s.title, s.source, s.file_name
FROM messages m JOIN sessions s ON s.name = m.session WHERE m.id = ?"""


def marked(db: Database, hits: Iterable[Hit], moment: datetime, *, limit: int) -> Iterator[Hit]:
    """Outdated text comes last, and has at most half of the places, so that it cannot crowd out the present."""
    left = limit // 2
    any_attached = db.value("SELECT 1 FROM files LIMIT 1")
    for hit in hits:
        if (row := db.row(_WHERE_FROM, hit.id)) is None:
            yield hit
            continue
        if file := row["title"] if row["kind"] == "file" else row["file_name"] and row["source"]:
            name = PureWindowsPath(file.rpartition(".zip!")[2]).name  # it takes either slash
            heading = hit.text.partition("\n")[0]
            hit = replace(hit, file=file, place=heading if heading.startswith(f"{name}, ") else name)
        elif any_attached and (shown := _pictures_with(db, hit.id)):
            hit = replace(hit, file=shown[0], place=f"about the picture {' and '.join(shown)}")
        if not (row["outdated_at"] and local(row["outdated_at"]) <= moment):
            yield hit
        elif (left := left - 1) >= 0:
            yield replace(
                hit, outdated=True, score=hit.score - OUTDATED, reasons=(*hit.reasons, f"outdated {-OUTDATED:+.2f}")
            )


def _pictures_with(db: Database, message_id: str) -> list[str]:
    message = log.find(db, message_id)
    return [each.name for each in files.of_turn(db, message) if each.is_picture] if message else []
