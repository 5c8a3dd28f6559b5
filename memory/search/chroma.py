"""Embedded Chroma, made safe between processes. It holds passage numbers and vectors, never text.

Chroma corrupts or crashes when two processes share its folder, when a flush is cut short, or when a file is damaged.
So it is touched only under a file lock, and SQLite records a seal: the checksum of each file after the last complete
write. The seal is cleared before a write and set after it. A folder that does not match is deleted unopened.
"""

import logging
import secrets
import shutil
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import Timeout

from hitherto.memory.database import Database
from hitherto.memory.errors import HithertoError
from hitherto.memory.home import lock
from hitherto.memory.search import vectors
from hitherto.memory.search.embedder import Vectors

BATCH = 2000
INDEX = {"hnsw": {"space": "cosine"}}
STATE = "chroma"
logger = logging.getLogger(__name__)


def client_settings() -> Any:
    from chromadb.config import Settings

    # No .env: the working directory's could point Chroma at another project's server.
    return Settings(anonymized_telemetry=False, _env_file=None)


def add_next(db: Database, collection: Any, watermark: int) -> int:
    """Copy one batch of vectors into a collection, and return the new watermark."""
    seqs, matrix = vectors.after(db, watermark, BATCH)
    if seqs:
        collection.upsert(ids=[str(seq) for seq in seqs], embeddings=matrix)
    return max(seqs, default=watermark)


def nearest(collection: Any, query: Vectors, limit: int) -> dict[int, float]:
    found = collection.query(query_embeddings=[query], n_results=limit, include=["distances"])
    return {int(seq): 1 - distance for seq, distance in zip(found["ids"][0], found["distances"][0], strict=True)}


class EmbeddedChroma:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._folder = db.path.parent / "chroma"
        self._file_lock = lock(db.path.parent, "chroma")
        self._thread_lock = threading.Lock()
        self._client: Any = None
        self._collection: Any = None
        self._opened: object = None  # the epoch and watermark that the open client has seen
        self._checksums: dict[tuple[Path, int, int], int] = {}

    def behind(self) -> bool:
        state = self._db.get(STATE) or {"watermark": 0}
        return bool(self._db.value("SELECT 1 FROM vectors WHERE passage > ? LIMIT 1", state["watermark"]))

    def search(self, query: Vectors, limit: int) -> tuple[dict[int, float], int]:
        """The nearest passages and the watermark that they are complete up to, which is 0 when Chroma cannot help."""
        with self._held() as held:
            if held and (state := self._open()):
                return nearest(self._collection, query, limit), state["watermark"]
        return {}, 0

    def sync(self) -> bool:
        """Add the next batch of vectors. Returns whether it did."""
        with self._held() as held:
            if held and self.behind():
                state = self._open(verify=True) or {"epoch": secrets.token_hex(8), "watermark": 0}
                self._db.put(STATE, state | {"seal": None})
                self._connect()
                self._seal(state | {"watermark": add_next(self._db, self._collection, state["watermark"])})
                return True
        return False

    def discard(self) -> None:
        """Delete the whole index. Chroma keeps a deleted vector on disk, so nothing less erases one."""
        with self._thread_lock, self._file_lock:
            self._wipe()

    def close(self) -> None:
        with self._thread_lock:
            self._disconnect()

    @contextmanager
    def _held(self) -> Iterator[bool]:
        """Take both locks if they are free. If Chroma then fails, drop the index: SQLite answers while it rebuilds."""
        if not self._thread_lock.acquire(blocking=False):
            yield False
            return
        try:
            self._file_lock.acquire(timeout=0)
        except Timeout:
            self._thread_lock.release()
            yield False
            return
        try:
            yield True
        except (HithertoError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # noqa: BLE001  (a Rust panic is no Exception)
            logger.warning("The vector index failed and will be rebuilt: %s", error)
            self._wipe()
        finally:
            self._file_lock.release()
            self._thread_lock.release()

    def _open(self, *, verify: bool = False) -> dict[str, Any] | None:
        """The index's state, with a client that has seen all of it; or None, with the folder cleared."""
        state: dict[str, Any] | None = self._db.get(STATE)
        fresh = state is not None and self._opened == (state["epoch"], state["watermark"])
        if not fresh:
            self._disconnect()
        if not state or not state.get("seal") or ((verify or not fresh) and state["seal"] != self._fingerprint()):
            if state or self._folder.exists():
                self._wipe()
            return None
        if not fresh:
            self._connect()
            self._collection.count()  # loads the index, which may rewrite its files
            self._seal(state)
        return state

    def _connect(self) -> None:
        if self._client is None:
            import chromadb

            self._client = chromadb.PersistentClient(self._folder, client_settings())
            self._collection = self._client.get_or_create_collection(
                "passages", configuration=INDEX, embedding_function=None
            )

    def _seal(self, state: dict[str, Any]) -> None:
        self._db.put(STATE, state | {"seal": self._fingerprint()})
        self._opened = (state["epoch"], state["watermark"])

    def _fingerprint(self) -> dict[str, int]:
        files = [(path, path.stat()) for path in self._folder.rglob("*") if path.is_file()]
        versions = [(path, stat.st_size, stat.st_ctime_ns) for path, stat in files]
        self._checksums = {key: self._checksums.get(key) or _checksum(key[0]) for key in versions}
        return {path.relative_to(self._folder).as_posix(): value for (path, _, _), value in self._checksums.items()}

    def _disconnect(self) -> None:
        if self._client is not None:
            self._client.close()
        self._client = self._collection = self._opened = None

    def _wipe(self) -> None:
        self._db.put(STATE, None)
        self._disconnect()
        if self._folder.is_dir():
            shutil.rmtree(self._folder)
        self._folder.unlink(missing_ok=True)


def _checksum(path: Path) -> int:
    value = 1
    with path.open("rb") as file:
        while chunk := file.read(1 << 20):
            value = zlib.crc32(chunk, value)
    return value
