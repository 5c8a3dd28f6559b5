"""The vector index on a Chroma server, in a collection of this store's own. The server may be down at any moment.

SQLite records the collection's name and watermark, and the names of the collections that are still to be deleted.
Writes are upserts, so one that was cut short is simply made again.
"""

import logging
import secrets
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from filelock import Timeout

from hitherto.memory.embedding.embedder import Vectors
from hitherto.memory.index import chroma_state, vectors
from hitherto.memory.index.chroma import INDEX, above, client_settings, finds_its_own, import_chroma, nearest, sample_of
from hitherto.memory.index.chroma_address import ChromaAddress
from hitherto.memory.index.chroma_state import RETIRED, SERVER_STATE
from hitherto.memory.storage.database import Database
from hitherto.memory.storage.home import lock
from hitherto.memory.worker import in_background

BATCH = 300  # small enough for a distributed deployment's quota
SEARCH_SECONDS = 3
WRITE_SECONDS = 20
RETRY_SECONDS = 5
T = TypeVar("T")
logger = logging.getLogger(__name__)


class UnreachableError(Exception):
    """The server did not answer as it should."""


class ServerChroma:
    def __init__(self, db: Database, address: ChromaAddress) -> None:
        self._db, self._address = db, address
        self._place = [address.url, address.tenant, address.database]
        self._owner = str(db.path.resolve())
        self._client: Any = None
        self._checked: tuple[str, Any] | None = None  # a collection that was found sound since the last failure
        self._retry_at = 0.0
        self._fault: str | None = None

    def behind(self) -> bool:
        state = self._state()
        return bool(self._retired()) or above(self._db, state["watermark"] if state else 0)

    def search(self, query: Vectors, limit: int) -> tuple[dict[int, float], int]:
        with suppress(UnreachableError):
            if (state := self._state()) and state["watermark"] and (collection := self._collection(state)):
                return self._call(lambda: nearest(collection, query, limit), SEARCH_SECONDS), state["watermark"]
        return {}, 0

    def sync(self) -> bool:
        with suppress(UnreachableError, Timeout), lock(self._db.path.parent, "chroma").acquire(timeout=0):
            self._delete_retired()
            state = self._state()
            if not above(self._db, state["watermark"] if state else 0):
                return False
            state = state or self._begin()
            if collection := self._collection(state):
                seqs, matrix = vectors.after(self._db, state["watermark"], BATCH)
                self._call(lambda: collection.upsert(ids=list(map(str, seqs)), embeddings=matrix), WRITE_SECONDS)
                added = {"watermark": max(seqs, default=state["watermark"]), "count": state["count"] + len(seqs)}
                with self._db.write():
                    if self._state() == state:
                        self._db.put(SERVER_STATE, state | added)
            return True
        return False

    def discard(self) -> None:
        chroma_state.discard(self._db)
        self._retry_at = 0
        try:
            self._delete_retired()
        except UnreachableError:
            logger.warning("The old vectors are still on the Chroma server, and will be deleted once it answers.")

    def close(self) -> None:
        client, self._client, self._checked = self._client, None, None
        if client is not None:
            client.close()

    def fault(self) -> str | None:
        self._checked, self._retry_at = None, 0
        try:
            self._call(lambda: self._connected().heartbeat(), SEARCH_SECONDS)
            lost = (state := self._state()) and not self._collection(state)
        except UnreachableError:
            return f"the server at {self._address.url} does not answer ({self._fault})"
        return "the server has lost part of it" if lost else None

    def _state(self) -> dict[str, Any] | None:
        """This store's collection. A folder that was copied, or pointed at another server, starts a new one."""
        state: dict[str, Any] | None = self._db.get(SERVER_STATE)
        if state and (state["place"], state["owner"]) != (self._place, self._owner):
            chroma_state.retire(self._db, state["name"])
            return None
        return state

    def _begin(self) -> dict[str, Any]:
        name = f"hitherto-{secrets.token_hex(12)}"
        state = {"name": name, "place": self._place, "owner": self._owner, "watermark": 0, "count": 0}
        self._db.put(SERVER_STATE, state)
        return state

    def _collection(self, state: dict[str, Any]) -> Any:
        """The state's collection, or None if the server has lost any of it."""
        if self._checked and self._checked[0] == state["name"]:
            return self._checked[1]
        sample = sample_of(self._db, state["watermark"])

        def checked() -> Any:
            from chromadb.errors import NotFoundError

            client = self._connected()
            if not state["count"]:
                return client.get_or_create_collection(state["name"], configuration=INDEX, embedding_function=None)
            with suppress(NotFoundError):
                found = client.get_collection(state["name"], embedding_function=None)
                return found if found.count() >= state["count"] and finds_its_own(found, sample) else None
            return None

        if (collection := self._call(checked, SEARCH_SECONDS)) is None:
            logger.warning("The Chroma server has lost part of the index, which will be rebuilt.")
            chroma_state.retire(self._db, state["name"])
        else:
            self._checked = state["name"], collection
        return collection

    def _retired(self) -> list[str]:
        return [name for name, place in self._db.get(RETIRED, {}).items() if place == self._place]

    def _delete_retired(self) -> None:
        def delete(name: str) -> None:
            from chromadb.errors import NotFoundError

            with suppress(NotFoundError):
                self._connected().delete_collection(name)

        for name in self._retired():
            self._call(partial(delete, name), WRITE_SECONDS)
            with self._db.write():
                self._db.put(RETIRED, {kept: place for kept, place in self._db.get(RETIRED).items() if kept != name})

    def _connected(self) -> Any:
        if self._client is None:
            address = self._address
            self._client = import_chroma().HttpClient(
                address.url,
                ssl=address.secure,
                headers=address.headers,
                settings=client_settings(),
                tenant=address.tenant,
                database=address.database,
            )
        return self._client

    def _call(self, work: Callable[[], T], seconds: float) -> T:
        """Run a request in a thread that can be left behind, because Chroma's client has no timeout."""
        if time.monotonic() < self._retry_at:
            raise UnreachableError
        try:
            import_chroma()  # not on the request's clock
            result = in_background(work, "chroma").result(seconds)
        except Exception as error:  # the client raises plain ValueError and Exception
            self._failed(str(error) or "it took too long")
            raise UnreachableError from error
        self._fault = None
        return result

    def _failed(self, cause: str) -> None:
        if self._fault is None:
            logger.warning(
                "The Chroma server at %s is not answering, so searches use SQLite for now.", self._address.url
            )
        self._fault = cause.replace(self._address.token or "\0", "[token]")
        self._checked, self._retry_at = None, time.monotonic() + RETRY_SECONDS
