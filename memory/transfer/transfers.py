"""`Memory.transfers`: the ways into and out of one store."""

from functools import partial

from hitherto.memory.importers import loading
from hitherto.memory.storage.database import Database
from hitherto.memory.transfer import backup, export


class Transfers:
    def __init__(self, db: Database) -> None:
        self.load = partial(loading.load, db)
        self.backup = partial(backup.backup, db)
        self.as_json_lines = partial(export.as_json_lines, db)
        self.as_markdown = partial(export.as_markdown, db)
        self.as_csv = partial(export.as_csv, db)
