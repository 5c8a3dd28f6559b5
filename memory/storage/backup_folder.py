"""Encrypted copies of the daily backups, in a folder that may be out of reach for months.

A copy's name has its store's id, so that no other store's is touched, and an era, which each erasure renews. A copy of
an earlier era is deleted whenever it is seen, so an erasure reaches a disk however late that comes back.
"""

import json
import logging
import os
import secrets
from dataclasses import asdict, dataclass, field
from pathlib import Path

from hitherto.memory.errors import HithertoError
from hitherto.memory.storage import backups, encryption
from hitherto.memory.storage.database import Database
from hitherto.memory.storage.home import STAMP, lock

KEY_FILE = "backup.key"
AWAY = "it cannot be reached"
NEW_KEY = (
    "The copies in {} are encrypted with a new key, which is in {}. Keep a copy of that key somewhere else, such as "
    "in a password manager: if this disk is lost, nothing else can open them."
)
_LEDGER, _FIRST_ERA = "backups.json", "0"
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class BackupFolder:
    """What the settings say about the copies."""

    path: Path
    key_file: Path  # for a key that hitherto makes
    given_key: str | None = field(default=None, repr=False)
    space: str = "default"

    def key(self) -> str:
        with lock(self.key_file.parent, "key"):  # the spaces share it
            if not (key := self.given_key or stored_key(self.key_file)):
                _write(self.key_file, f"{(key := encryption.new_key())}\n")
                logger.warning(NEW_KEY.format(self.path, self.key_file))
        return key


@dataclass
class Manifest:
    """The record of where encrypted copies were put. It is outside the database, so a restore does not reset it."""

    era: str = _FIRST_ERA
    folders: dict[str, list[str]] = field(default_factory=dict)  # each with how this store's names in it begin
    used: list[str] = field(default_factory=list)  # those of them that a copy has gone to
    stale: list[str] = field(default_factory=list)  # the folders that have not been cleaned since an erasure
    found: str | None = None  # the one whose stale copies are being deleted, in case that is cut short

    @classmethod
    def of(cls, home: Path) -> "Manifest":
        try:
            return cls(**json.loads((home / _LEDGER).read_bytes()))
        except FileNotFoundError:
            return cls()
        except (ValueError, TypeError):  # a new era costs only the older copies, where the first could leave text
            return cls(era="unknown")

    def save(self, home: Path) -> None:
        _write(home / _LEDGER, json.dumps(asdict(self), indent=2))

    def copies(self, folder: Path | str) -> list[Path]:
        """This store's finished copies there, newest first."""
        found = (Path(folder).glob(f"{prefix}-{STAMP}-*.db.age") for prefix in self.folders.get(str(folder), ()))
        return backups.newest_first(copy for each in found for copy in each)

    def is_stale(self, copy: Path) -> bool:
        return self.era != _FIRST_ERA and not copy.name.endswith(f"-{self.era}.db.age")


def stored_key(key_file: Path) -> str | None:
    return key_file.read_text("utf-8").strip() if key_file.exists() else None


def register(db: Database, folder: BackupFolder) -> str:
    """Add a folder to the manifest, and return the prefix of this store's files there. Hold the backups' lock."""
    prefix, ledger = f"hitherto-{folder.space}-{backups.store_id(db)}", Manifest.of(db.path.parent)
    if prefix not in (prefixes := ledger.folders.setdefault(str(folder.path), [])):
        prefixes.append(prefix)
        ledger.save(db.path.parent)
    return prefix


def begin_era(home: Path) -> None:
    """Mark all existing copies as stale, after an erasure. Hold the backups' lock."""
    if (ledger := Manifest.of(home)).folders:
        ledger.era = secrets.token_hex(3)
        ledger.stale = [place for place in ledger.folders if place in ledger.used or ledger.copies(place)]
        ledger.save(home)


def update(db: Database, folder: BackupFolder | None) -> dict[str, str]:
    """Copy the newest backup out, and then remove what is stale or old. Hold the backups' lock.

    Returns why, for each folder where that could not be done. Folders of earlier settings are only cleaned.
    """
    home, faults = db.path.parent, {}
    prefix = register(db, folder) if folder else ""
    ledger = Manifest.of(home)
    for place in ledger.folders:
        try:
            if not Path(place).is_dir() and not _created(Path(place), folder, ledger):
                faults[place] = AWAY
                continue
            if folder and place == str(folder.path):
                _copy_newest(home, folder, prefix, ledger)
            _clean(place, ledger, home)
        except (HithertoError, OSError) as error:
            faults[place] = str(error).rstrip(".")
    return faults


def _created(place: Path, folder: BackupFolder | None, ledger: Manifest) -> bool:
    """Create the folder, but only before its first copy. If it is missing later, its disk is not mounted."""
    if folder and place == folder.path and str(place) not in ledger.used and place.parent.is_dir():
        place.mkdir()
    return place.is_dir()


def _copy_newest(home: Path, folder: BackupFolder, prefix: str, ledger: Manifest) -> None:
    for newest in backups.daily(home)[:1]:
        copy = folder.path / f"{prefix}-{newest.stem.removeprefix('daily-')}-{ledger.era}.db.age"
        if not copy.exists():
            if str(folder.path) not in ledger.used:
                ledger.used.append(str(folder.path))
                ledger.save(home)
            encryption.encrypt(newest, copy, folder.key())


def _clean(place: str, ledger: Manifest, home: Path) -> None:
    for prefix in ledger.folders[place]:
        for unfinished in Path(place).glob(f"{prefix}-{STAMP}-*.db.age.partial"):
            unfinished.unlink()
    # A folder without the stale copies may be the mount point of a disk that is away, and so stays owed.
    if stale := list(filter(ledger.is_stale, ledger.copies(place))):
        ledger.found = place
        ledger.save(home)
        for copy in stale:
            copy.unlink()
    if ledger.found == place:
        ledger.found, ledger.stale = None, [other for other in ledger.stale if other != place]
        ledger.save(home)
    backups.prune(ledger.copies(place))


def _write(path: Path, text: str) -> None:
    """Write a private file atomically."""
    partial = path.with_name(f"{path.name}.partial")
    partial.touch(0o600)
    with partial.open("w", encoding="utf-8") as file:
        file.write(text)
        file.flush()
        os.fsync(file.fileno())
    partial.replace(path)
