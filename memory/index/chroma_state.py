"""What the store records of its vector index, and throwing that index away, which needs no import of Chroma."""

import shutil
from pathlib import Path

from hitherto.memory.storage.database import Database
from hitherto.memory.storage.home import lock

STATE = "chroma"  # of the embedded index
SERVER_STATE = "chroma_server"
RETIRED = "chroma_retired"  # collections that are still to be deleted, each with its server


def folder_of(db: Database) -> Path:
    return db.path.parent / "chroma"


def discard(db: Database) -> None:
    """Delete the whole index. Chroma keeps deleted vectors on disk, so erasure needs this."""
    with lock(db.path.parent, "chroma"):
        retire(db)
        wipe(db)


def retire(db: Database, only: str | None = None) -> None:
    """Give up the collection on a server. The next process that reaches the server deletes it."""
    with db.write():
        if (state := db.get(SERVER_STATE)) and only in (None, state["name"]):
            db.put(RETIRED, db.get(RETIRED, {}) | {state["name"]: state["place"]})
            db.put(SERVER_STATE, None)


def wipe(db: Database) -> None:
    """Delete the embedded index. The caller holds its lock."""
    db.put(STATE, None)
    if (folder := folder_of(db)).is_dir():
        shutil.rmtree(folder)
    folder.unlink(missing_ok=True)
