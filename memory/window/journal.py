"""All that an agent reads and writes of its session in the course of a turn."""

from functools import partial
from typing import TYPE_CHECKING

from hitherto.memory.messages import Message
from hitherto.memory.records import digests, files, log, plans, rates, sessions, trace
from hitherto.memory.records.frames import Prefix
from hitherto.memory.storage.database import Database

if TYPE_CHECKING:
    from hitherto.memory.embedding.embedder import Embedder
    from hitherto.memory.recall.reading import ItemReader
    from hitherto.memory.window.prompter import Prompter


class Journal:
    def __init__(self, db: Database, session: str, store: Database) -> None:
        self._db, self._session, self._store = db, session, store
        self.transaction = db.write
        self.append = partial(log.append, db, session)
        self.find = partial(log.find, db)
        self.around = partial(log.around, db)
        self.set_recalled = partial(log.set_recalled, db)
        self.stored_call = partial(log.stored_call, db, session)
        self.add_file = partial(files.add, db)
        self.file = partial(files.find, db)
        self.file_parts = partial(files.parts, db)
        self.file_data = partial(files.data, db)
        self.files_of_turn = partial(files.of_turn, db)
        self.mark_end = partial(log.mark_end, db, session)
        self.record = partial(trace.record, db)
        self.standing_notes = partial(digests.standing, db, session)
        self.plan = partial(plans.current, db, session)
        self.set_plan = partial(plans.update, db, session)
        self.admit_call = partial(rates.admit, db)
        self.set_backstage = partial(sessions.set_backstage, db, session)

    def prompter(self, budget: int, prefix: Prefix | None = None, model: "Embedder | None" = None) -> "Prompter":
        from hitherto.memory.window.prompter import Prompter

        return Prompter(self._db, self._session, budget, prefix, model, store=self._store)

    def reader(self, asked: str, *, own: bool) -> "ItemReader":
        """For the items of the store, or for this session's `own`, which a private one keeps apart."""
        from hitherto.memory.recall.reading import ItemReader
        from hitherto.memory.recall.render import Asked

        return ItemReader(self._db if own else self._store, Asked(asked))

    def begin_as(self, kind: sessions.Kind) -> None:
        """Give a session that is new another kind than a chat's."""
        sessions.ensure(self._db, self._session, kind=kind)

    def last_turn(self) -> list[Message]:
        last = next(log.backwards(self._db, self._session), None)
        return log.turn_of(self._db, last) if last else []

    def warned(self, feature: str, now: bool) -> bool:
        """Record whether the user knows that a feature has fallen back. Returns whether they knew."""
        if (before := bool(self._db.get(f"warned:{feature}"))) != now:
            self._db.put(f"warned:{feature}", now)
        return before
