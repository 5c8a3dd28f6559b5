"""Embedded Chroma, made safe between processes. It holds passage numbers and vectors, never text.

Chroma corrupts or crashes when two processes share its folder, when a flush is cut short, or when a file is damaged.
So it is touched only under a file lock, and SQLite records a seal: the checksum of each file after the last complete
write. The seal is cleared before a write and set after it. A folder that does not match is deleted unopened.
"""

import logging
import secrets
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any, Protocol

from filelock import Timeout

from hitherto.memory.embedding.embedder import Vectors
from hitherto.memory.errors import HithertoError
from hitherto.memory.index import chroma_state, empty_graph, vectors
from hitherto.memory.index.chroma_state import STATE
from hitherto.memory.storage.database import Database
from hitherto.memory.storage.home import checksum, lock
from hitherto.memory.worker import give_way

BATCH = 5000
OPENED_AT_ONCE = 5000  # vectors. No search waits for a larger index to load: `sync` opens it
COLLECTION = "passages"
INDEX = {"hnsw": {"space": "cosine"}}
_SLICE, _BATCH_SECONDS = 100, 3
_BETWEEN_BATCHES = 0.1  # seconds, or an erasure in another process would not find the lock free during a rebuild
_AFTER_FAILURES = 600  # seconds for which Chroma is left alone, once a rebuild has failed too
_PATIENCE = 0.05  # seconds that a search waits for a write, before the sketches answer instead
logger = logging.getLogger(__name__)


class Index(Protocol):
    """A vector index for fast search. If it fails, searches fall back to the vectors in SQLite."""

    def behind(self) -> bool:
        """Whether `sync` has work to do."""

    def search(self, query: Vectors, limit: int) -> tuple[dict[int, float], int]:
        """The nearest passages and the watermark that they are complete up to, which is 0 when Chroma cannot help."""

    def sync(self) -> bool:
        """Add the next batch of vectors. Returns whether it did."""

    def discard(self) -> None:
        """Delete the whole index, so that it is built again."""

    def fault(self) -> str | None:
        """What a thorough check finds wrong, if anything."""

    def close(self) -> None: ...


def import_chroma() -> Any:
    try:
        return import_module("chromadb")
    except ValueError as error:  # it reads its default settings as it is imported, though none of them is used
        cause = " ".join(str(error).splitlines()[:2])
        raise ImportError(f"Chroma rejects the working folder's .env, or a variable of its own: {cause}") from error


def client_settings() -> Any:
    # No .env: the working directory's could point Chroma at another project's server.
    return import_chroma().Settings(anonymized_telemetry=False, _env_file=None)


def above(db: Database, watermark: int) -> bool:
    return bool(db.value("SELECT 1 FROM vectors WHERE passage > ? LIMIT 1", watermark))


def nearest(collection: Any, query: Vectors, limit: int) -> dict[int, float]:
    found = collection.query(query_embeddings=[query], n_results=limit, include=["distances"])
    return {int(seq): 1 - distance for seq, distance in zip(found["ids"][0], found["distances"][0], strict=True)}


def sample_of(db: Database, watermark: int) -> list[Vectors]:
    """Vectors from all along an index."""
    picks = (vectors.after(db, watermark * tenth // 10, 1) for tenth in range(10))
    return [matrix[0] for seqs, matrix in picks if seqs and seqs[0] <= watermark]


def finds_its_own(collection: Any, sample: list[Vectors]) -> bool:
    """Whether the index finds a sample of its own vectors. One miss is allowed, since the search is approximate."""
    misses = sum(max(nearest(collection, vector, 50).values(), default=0) < 0.999 for vector in sample)
    return misses <= len(sample) // 5


class _Connection:
    """The process's one client for a folder. Chroma shares a folder's state between clients, so a second would keep
    the first from ever seeing the files anew."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.lock = threading.Lock()
        self._client: Any = None
        self.collection: Any = None
        self.seen: object = None  # the epoch and watermark that the open client knows

    def open(self) -> None:
        if self._client is None:
            self._client = import_chroma().PersistentClient(self._folder, client_settings())
            self.collection = self._client.get_collection(COLLECTION, embedding_function=None)

    def close(self) -> None:
        if self._client is not None:
            self._client.close()
        self._client = self.collection = self.seen = None


_connection = cache(_Connection)


class EmbeddedChroma:
    def __init__(self, db: Database) -> None:
        self._db = db
        self._folder = chroma_state.folder_of(db)
        self._file_lock = lock(db.path.parent, "chroma")
        self._chroma = _connection(self._folder.resolve())
        self._checksums: dict[tuple[Path, int, int], int] = {}
        self._failure: str | None = None  # the latest, until a write succeeds
        self._retry_at = 0.0

    def behind(self) -> bool:
        state = self._db.get(STATE)
        return above(self._db, state["watermark"] if state else 0)

    def search(self, query: Vectors, limit: int) -> tuple[dict[int, float], int]:
        if (state := self._db.get(STATE)) and state["watermark"] > OPENED_AT_ONCE and not self._has_seen(state):
            return {}, 0
        with self._held(_PATIENCE) as held:
            if held and (state := self._open()):
                return nearest(self._chroma.collection, query, limit), state["watermark"]
        return {}, 0

    def sync(self) -> bool:
        if (added := self._add_batch()) and self.behind():
            time.sleep(_BETWEEN_BATCHES)
        return added

    def discard(self) -> None:
        self._retry_at = 0
        self.close()
        chroma_state.discard(self._db)

    def close(self) -> None:
        with self._chroma.lock:
            self._chroma.close()

    def fault(self) -> str | None:
        if not self._db.get(STATE):
            self._retry_at = 0
            self._add_batch()
            if self._failure:
                return f"it cannot be built ({self._failure})"
        with self._held(10) as held:
            if held and (state := self._db.get(STATE)) and state["seal"]:
                if state["seal"] != self._fingerprint():
                    return "its files have been changed or damaged"
                if self._open() and not finds_its_own(self._chroma.collection, sample_of(self._db, state["watermark"])):
                    logger.info("The vector index does not find its own vectors, and will be rebuilt.")
                    self._wipe()  # its files are sound, and many equal vectors can leave its graph badly connected
        return None

    def _add_batch(self) -> bool:
        with self._held(0) as held:
            if held and self.behind():
                state = self._open(verify=True) or {"epoch": secrets.token_hex(8), "watermark": 0}
                seqs, matrix = vectors.after(self._db, state["watermark"], BATCH)
                if seqs:  # unless an erasure has just taken them
                    self._db.put(STATE, state | {"seal": None})
                    if not state["watermark"]:
                        empty_graph.copy_to(self._folder, matrix.shape[1])
                    self._chroma.open()
                    self._seal(state | {"watermark": _add_some(self._chroma.collection, seqs, matrix)})
                return True
            if held and (state := self._db.get(STATE)) and state["watermark"] > OPENED_AT_ONCE:
                return not (self._has_seen(state) or self._open())  # a damaged one is now to be built again
        return False

    @contextmanager
    def _held(self, wait: float) -> Iterator[bool]:
        """Take both locks if they come free. If Chroma then fails, drop the index: SQLite answers while it rebuilds."""
        with ExitStack() as locks:
            if held := time.monotonic() >= self._retry_at and self._chroma.lock.acquire(timeout=wait):
                locks.callback(self._chroma.lock.release)
                try:
                    locks.enter_context(self._file_lock.acquire(timeout=wait, poll_interval=0.005))
                except Timeout:
                    held = False
            try:
                yield held
            except (HithertoError, KeyboardInterrupt, SystemExit):
                raise
            except BaseException as error:  # noqa: BLE001  (a Rust panic is no Exception)
                if self._failure:
                    self._retry_at = time.monotonic() + _AFTER_FAILURES
                if self._failure != str(error):
                    logger.warning("The vector index failed and will be rebuilt: %s", error)
                self._failure = str(error)
                self._wipe()

    def _open(self, *, verify: bool = False) -> dict[str, Any] | None:
        """The index's state, with a client that has seen all of it; or None, with the folder cleared."""
        state: dict[str, Any] | None = self._db.get(STATE)
        fresh = state is not None and self._has_seen(state)
        if not fresh:
            self._chroma.close()
        seal = (state and state["seal"]) or {}
        if not state or not empty_graph.is_saved(seal) or ((verify or not fresh) and seal != self._fingerprint()):
            if state or self._folder.exists():
                self._wipe()
            return None
        if not fresh:
            self._chroma.open()
            # This loads the index, which may rewrite its files. `count` would too, but it holds the GIL meanwhile.
            self._chroma.collection.get(limit=1, include=["embeddings"])
            self._seal(state)
        return state

    def _has_seen(self, state: dict[str, Any]) -> bool:
        return self._chroma.seen == (state["epoch"], state["watermark"])

    def _seal(self, state: dict[str, Any]) -> None:
        self._db.put(STATE, state | {"seal": self._fingerprint()})
        self._chroma.seen, self._failure = (state["epoch"], state["watermark"]), None

    def _fingerprint(self) -> dict[str, int]:
        files = [(path, path.stat()) for path in self._folder.rglob("*") if path.is_file()]
        versions = [(path, stat.st_size, stat.st_ctime_ns) for path, stat in files]
        self._checksums = {key: self._checksums.get(key) or checksum(key[0]) for key in versions}
        return {path.relative_to(self._folder).as_posix(): value for (path, _, _), value in self._checksums.items()}

    def _wipe(self) -> None:
        self._chroma.close()
        chroma_state.wipe(self._db)


def _add_some(collection: Any, seqs: list[int], matrix: Vectors) -> int:
    """Returns the last passage that was added. Chroma holds the GIL while it writes, which would freeze a turn and its
    Stop. So it writes a slice at a time, and other threads go first."""
    deadline = time.monotonic() + _BATCH_SECONDS
    for start in range(0, len(seqs), _SLICE):
        added = seqs[start : start + _SLICE]
        collection.upsert(ids=list(map(str, added)), embeddings=matrix[start : start + _SLICE])
        if added[-1] == seqs[-1] or time.monotonic() > deadline:
            break
        give_way()
    return added[-1]
