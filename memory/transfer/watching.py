"""Folders of notes that a running chat or server keeps up to date."""

import logging
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from hitherto.memory.errors import InputError
from hitherto.memory.importers import loading
from hitherto.memory.importers.sources import Source
from hitherto.memory.importers.tally import Tally
from hitherto.memory.storage.database import Database

EVERY = 10.0  # seconds between looks at the folders
_SUFFIXES = {".md", ".markdown", ".txt", ".text", ".pdf"}
_STEP_SECONDS = 0.2
logger = logging.getLogger(__name__)


class Watcher:
    def __init__(self, db: Database, folders: Sequence[Path]) -> None:
        self._db, self._folders = db, folders
        self._round: Iterator[object] | None = None
        self._read: dict[str, str] = {}  # the stamp of each file, so that one which is refused is not read again
        self._missing: set[Path] = set()
        self._told: dict[str, str] = {}

    def step(self) -> bool:
        """Do a little of a look at the folders. Returns whether there is more of it."""
        work, self._round = self._round or self._look(), None
        deadline = time.monotonic() + _STEP_SECONDS
        for _ in work:
            if time.monotonic() > deadline:
                self._round = work
                return True
        return False

    def _look(self) -> Iterator[object]:
        for folder in self._folders:
            stamps: dict[str, str] = {}

            def wanted(source: Source, stamps: dict[str, str] = stamps) -> bool:
                stamps[source.name] = source.stamp
                return source.suffix in _SUFFIXES and self._read.get(source.name) != source.stamp

            try:
                yield from loading.load(self._db, folder.expanduser(), tally := Tally(), notes_only=wanted)
            except InputError as error:  # a drive that is not mounted has lost none of its notes
                if folder not in self._missing:
                    logger.warning("A notes folder is not being kept up to date. %s", error)
                self._missing.add(folder)
                continue
            self._missing.discard(folder)
            self._read = {} if tally.outdated else self._read | stamps
            for name, cause in tally.refused.items():
                if self._told.get(name) != cause:
                    logger.warning("%s: %s", name, cause)
            self._told |= tally.refused
