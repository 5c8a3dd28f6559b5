"""What a hit gains from having come out of a file: the file's name, and whether the file still says it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import PureWindowsPath

from hitherto.memory.recall.hits import Hit
from hitherto.memory.records import files, log
from hitherto.memory.storage.database import Database

OUTDATED = 100.0  # what a paragraph loses when its note no longer has it, which is more than any match gains


def marked(db: Database, hits: Iterable[Hit], moment: datetime, *, limit: int) -> Iterator[Hit]:
    """Outdated text comes last, and has at most half of the places, so that it cannot crowd out the present."""
    left = limit // 2
    for hit in hits:
        if hit.kind != "message" or (message := log.find(db, hit.id)) is None:
            yield hit
            continue
        row = db.rows("SELECT kind, title, source, file_name FROM sessions WHERE name = ?", message.session)[0]
        if file := row["title"] if row["kind"] == "file" else row["file_name"] and row["source"]:
            name, heading = (
                PureWindowsPath(file.rpartition(".zip!")[2]).name,
                hit.text.partition("\n")[0],
            )  # it takes either slash
            hit = replace(hit, file=file, place=heading if heading.startswith(f"{name}, ") else name)
        elif shown := [each.name for each in files.of_turn(db, message) if each.is_picture]:
            hit = replace(hit, file=shown[0], place=f"about the picture {' and '.join(shown)}")
        if not (message.outdated_at and message.outdated_at <= moment):
            yield hit
        elif (left := left - 1) >= 0:
            yield replace(
                hit, outdated=True, score=hit.score - OUTDATED, reasons=(*hit.reasons, f"outdated {-OUTDATED:+.2f}")
            )
