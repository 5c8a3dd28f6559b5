"""`Memory`: the one object that the library, the commands, the servers and the model's tools all go through."""

from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from hitherto.memory.erasure import erase, scrub
from hitherto.memory.erasure.erase import Erasure
from hitherto.memory.errors import HithertoError, InputError, NotFoundError
from hitherto.memory.index.chroma_address import ChromaAddress
from hitherto.memory.messages import Message, Origin
from hitherto.memory.records import digests, facts, log
from hitherto.memory.records.digests import StoredDigest
from hitherto.memory.records.facts import Fact
from hitherto.memory.storage.home import open_database
from hitherto.memory.text import checked, encodable
from hitherto.memory.window.session import Session

if TYPE_CHECKING:
    from hitherto.memory.index.chroma import Index
    from hitherto.memory.index.semantic import Semantic
    from hitherto.memory.recall.search import Hit


class Memory:
    """A store in a folder. Any number of threads and processes can share one."""

    def __init__(
        self,
        path: str | Path,
        *,
        embedder: str | None = None,
        one_shot: bool = False,
        server: ChromaAddress | None = None,
    ) -> None:
        """`one_shot` suits a process that will search once or twice: it scans the vectors and never opens Chroma."""
        self.path = Path(path).expanduser().absolute()
        self.db = open_database(self.path)
        self._embedder, self._one_shot, self._server = embedder, one_shot, server
        scrub.finish(self.db)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if "semantic" in vars(self):
            self.semantic.close()
        with suppress(HithertoError):  # a store that is closed or damaged must still close
            scrub.finish(self.db)
        self.db.close()

    @cached_property
    def semantic(self) -> "Semantic":
        from hitherto.memory.index.semantic import Semantic

        return Semantic(self.db, model=self._embedder, chroma=self._index(), one_shot=self._one_shot)

    def save(
        self,
        text: str,
        *,
        key: str | None = None,
        replaces: str | None = None,
        valid_from: datetime | None = None,
        pinned: bool | None = None,
        origin: Origin = "user",
        source: str | None = None,
    ) -> Fact:
        """Remember a fact. The same `key`, or `replaces` with an id, turns the old value into history."""
        return facts.save(
            self.db,
            text,
            key=key,
            replaces=replaces,
            valid_from=valid_from,
            pinned=pinned,
            origin=origin,
            source=source,
        )

    def recall(
        self,
        query: str,
        *,
        limit: int = 10,
        as_of: datetime | None = None,
        now: datetime | None = None,
        session: str | None = None,
        wait: float | None = None,
        without: str | None = None,
    ) -> "list[Hit]":
        """The facts, messages and digests that best match, best first.

        `as_of` asks what held at a date, and `now` is what "last week" counts from. Text that has no vector yet is
        embedded first; `wait` bounds that in seconds, after which such text is found by keyword alone.
        `without` is the id of a message to leave out, such as the one that asks.
        """
        from hitherto.memory.recall.search import recall

        query = checked(query, "query")
        if limit < 1:
            raise InputError(f"The limit must be at least 1, not {limit}.")
        self.semantic.catch_up(wait)
        now = now or datetime.now()
        return recall(
            self.db, self.semantic, query, limit=limit, as_of=as_of, now=now, session=session, without=without
        )

    def facts(self) -> list[Fact]:
        """All the facts that hold now, oldest first."""
        return facts.current(self.db)

    def history(self, key_or_id: str) -> list[Fact]:
        """Every version of a fact, oldest first."""
        return facts.history(self.db, key_or_id)

    def pin(self, fact_id: str) -> Fact:
        """Put a fact in the profile that every prompt carries."""
        return facts.set_pinned(self.db, fact_id, True)

    def unpin(self, fact_id: str) -> Fact:
        return facts.set_pinned(self.db, fact_id, False)

    def get(self, item: str) -> Fact | Message | StoredDigest:
        """The fact, message or digest with this id."""
        item = encodable(item)
        found = (
            log.find(self.db, item) or digests.find(self.db, item) or next(iter(facts.by_ids(self.db, [item])), None)
        )
        if found is None:
            raise NotFoundError(f"Nothing is stored under the id {item!r}.")
        return found

    def forget(self, target: str | None = None, *, matching: str | None = None, dry_run: bool = False) -> Erasure:
        """Erase a fact with all its versions, a message, a session, or whatever contains `matching`, and all copies."""
        erasure = erase.forget(self.db, target, matching, dry_run=dry_run)
        if dry_run:
            return erasure
        clean = scrub.finish(self.db, wait=2)
        if self._server:
            self.semantic.chroma.discard()
        return replace(erasure, pending=not clean)

    def session(self, name: str = "main") -> Session:
        return Session(self.db, name)

    def _index(self) -> "Index":
        from hitherto.memory.index.chroma import EmbeddedChroma
        from hitherto.memory.index.chroma_server import ServerChroma

        return ServerChroma(self.db, self._server) if self._server else EmbeddedChroma(self.db)
