"""`Memory.transfers`: the ways into and out of one store."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Literal, TextIO

from hitherto.memory.importers.parsing.timestamps import DateOrder
from hitherto.memory.importers.storing import loading
from hitherto.memory.importers.storing.tally import Tally
from hitherto.memory.storage.database import Database
from hitherto.memory.transfer import backup, export

ExportFormat = Literal["jsonl", "md", "csv"]
_WRITERS = {"jsonl": export.as_json_lines, "md": export.as_markdown, "csv": export.as_csv}


class Transfers:
    def __init__(self, db: Database) -> None:
        self._db = db

    def load(
        self,
        path: Path,
        tally: Tally,
        *,
        dry_run: bool = False,
        date_order: DateOrder | None = None,
        me: Collection[str] = (),
    ) -> Iterator[str]:
        """Import a file, a zip or a folder. It yields the current file's name after each batch, to show progress."""
        return loading.load(self._db, path, tally, dry_run=dry_run, date_order=date_order, me=me)

    def export(self, file: TextIO, form: ExportFormat = "jsonl") -> None:
        _WRITERS[form](self._db, file)

    def backup(self, target: Path) -> None:
        backup.backup(self._db, target)
