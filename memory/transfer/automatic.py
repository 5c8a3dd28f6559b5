"""`Memory.backups`: the daily backup, and its encrypted copy elsewhere."""

import logging
import time
from contextlib import suppress
from pathlib import Path

from filelock import Timeout

from hitherto.memory.erasure import scrub
from hitherto.memory.errors import HithertoError, StoreError
from hitherto.memory.storage import backup_folder, backups
from hitherto.memory.storage.backup_folder import BackupFolder, Manifest
from hitherto.memory.storage.database import Database
from hitherto.memory.worker import Job, Worker

EVERY = 10.0  # seconds between looks at the newest backup and at the folder
_AFTER_FAILURE = 600.0
_NO_COPY = "The backups in {} are not up to date: {}."
logger = logging.getLogger(__name__)


class Backups:
    def __init__(self, db: Database, folder: BackupFolder | None) -> None:
        self._db, self._home, self.folder = db, db.path.parent, folder
        self._job = Job("Backing up", self._step, every=EVERY)
        self._worker = Worker(self._job)  # of its own: a slow disk must not hold up indexing, nor need the model
        self._told: set[str] = set()

    def start(self) -> None:
        """From now on, make a backup whenever the newest is a day old."""
        self._worker.start()

    def close(self) -> None:
        """Make a backup that is still due, since a short chat may end before the background thread gets to it."""
        self._worker.close()
        if self._worker.running and not self._job.due:
            self._job.due = time.monotonic()
            self._step()

    def make(self) -> Path:
        """Make the daily backup now, with its copy."""
        scrub.finish(self._db, wait=2)
        with backups.lock(self._home):
            made = self._make()
            faults = backup_folder.update(self._db, self.folder)
        if self.folder and (cause := faults.get(str(self.folder.path))):
            raise StoreError(f"Made {made}. {_NO_COPY.format(self.folder.path, cause)}")
        return made

    def folders(self) -> list[str]:
        """Where this store has encrypted copies, or may have."""
        return list(dict.fromkeys([*Manifest.of(self._home).used, *([str(self.folder.path)] if self.folder else [])]))

    def register(self) -> None:
        """Record the backup folder before an erasure, so that copies made by another machine are replaced too."""
        if self.folder:
            with backups.lock(self._home):
                backup_folder.register(self._db, self.folder)

    def follow_erasure(self, *, wait: float = 0) -> list[str]:
        """Replace the copies that hold erased text. Returns the folders where that has to wait."""
        if Manifest.of(self._home).stale:
            with suppress(Timeout, HithertoError, OSError), backups.lock(self._home).acquire(timeout=wait):
                backup_folder.update(self._db, self.folder)
        return Manifest.of(self._home).stale

    def give_up(self) -> list[str]:
        """Stop waiting for the folders that an erasure could not reach, and return them."""
        with backups.lock(self._home):
            ledger = Manifest.of(self._home)
            waiting, ledger.stale = ledger.stale, []
            ledger.save(self._home)
        return waiting

    def _make(self) -> Path:
        made = backups.make(self._db, scrub.finish_in_copy)
        backups.prune(backups.daily(self._home))
        return made

    def _step(self) -> None:
        faults, is_slow = set(), False
        try:
            with suppress(Timeout), backups.lock(self._home).acquire(timeout=0):  # or another process is at it
                if all(backups.age(newest) >= backups.DAY for newest in backups.daily(self._home)[:1]):
                    self._make()
                for place, cause in backup_folder.update(self._db, self.folder).items():
                    if place in Manifest.of(self._home).stale or (self.folder and place == str(self.folder.path)):
                        faults.add(_NO_COPY.format(place, cause))
                        is_slow |= cause != backup_folder.AWAY
        except (HithertoError, OSError) as error:
            faults, is_slow = {f"The daily backup failed. {error}"}, True
        for fault in faults - self._told:
            logger.warning(fault)
        self._told = faults
        self._job.every = _AFTER_FAILURE if is_slow else EVERY  # a copy that fails is too costly to try often
