"""Folders of notes that a running chat or server keeps up to date."""

import logging
import os
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from hitherto.memory.errors import InputError
from hitherto.memory.importers.parsing.sources import NOTES, Source
from hitherto.memory.importers.storing import loading
from hitherto.memory.importers.storing.tally import Tally
from hitherto.memory.storage.database import Database

EVERY = 10.0  # seconds between looks at the folders
_UNCLEAR = "It is not known which speaker is you, so none counts as you. Run `hitherto import` on the chat to say."
_STEP_SECONDS = 0.2
logger = logging.getLogger(__name__)


class Watcher:
    def __init__(self, db: Database, folders: Sequence[Path]) -> None:
        self._db, self._folders = db, folders
        self._round: Iterator[object] | None = None
        self._read: dict[str, str] = {}  # the stamp of each file, so that one which is refused is not read again
        self._looked: dict[Path, object] = {}  # how each folder and the store stood when they were last in step
        self._generation = db.generation
        self._missing: set[Path] = set()
        self._told: dict[str, str] = {}

    def step(self) -> bool:
        """Do a small part of a scan of the folders. Returns whether more remains."""
        work, self._round = self._round or self._look(), None
        deadline = time.monotonic() + _STEP_SECONDS
        for _ in work:
            if time.monotonic() > deadline:
                self._round = work
                return True
        return False

    def _look(self) -> Iterator[object]:
        for folder in self._folders:
            state = (_fingerprint(folder.expanduser()), self._db.generation)
            if self._looked.get(folder) == state:
                continue
            if self._generation != state[1]:  # a restore may have taken back what was read
                self._read, self._generation = {}, state[1]
            stamps: dict[str, str] = {}

            def wanted(source: Source, stamps: dict[str, str] = stamps) -> bool:
                stamps[source.name] = source.stamp
                return source.suffix in NOTES and self._read.get(source.name) != source.stamp

            try:
                yield from loading.load(self._db, folder.expanduser(), tally := Tally(), notes_only=wanted)
            except InputError as error:  # a drive that is not mounted has lost none of its notes
                if folder not in self._missing:
                    logger.warning("A notes folder is not being kept up to date. %s", error)
                self._missing.add(folder)
                self._looked.pop(folder, None)
                continue
            self._missing.discard(folder)
            # Another file of the same name may still have what one has lost, so that takes a second look.
            self._read = {} if tally.outdated else self._read | stamps
            self._looked[folder] = None if tally.outdated else state
            faults = tally.refused | {f"{product} in {folder}": _UNCLEAR for product in tally.unclear}
            for name, cause in faults.items():
                if self._told.get(name) != cause:
                    logger.warning("%s: %s", name, cause)
            self._told |= faults


def _fingerprint(root: Path) -> int:
    """A number that changes when any note does. It is all that an idle watch computes.

    Not the system's change events, which miss what another machine does to a network drive.
    """
    total, waiting, endings = int(root.is_dir()), [str(root)], tuple(NOTES)
    while waiting:
        with suppress(OSError), os.scandir(waiting.pop()) as entries:
            for entry in entries:
                if entry.name.startswith("."):
                    continue
                if entry.is_dir(follow_symlinks=False):
                    waiting.append(entry.path)
                elif entry.name.lower().endswith(endings):
                    try:
                        status = entry.stat()
                    except OSError:  # a link to nothing
                        continue
                    total += hash((entry.path, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return total
