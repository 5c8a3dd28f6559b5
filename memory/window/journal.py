"""All that an agent reads and writes of its session in the course of a turn."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import TYPE_CHECKING, Any

from hitherto.memory.messages import Block, Copy, Message, Outcome
from hitherto.memory.records import digests, frames, log, plans, rate_limits, sessions, trace
from hitherto.memory.records.digest_notes import StoredNote
from hitherto.memory.records.files import Files
from hitherto.memory.records.frames import Prefix
from hitherto.memory.records.trace import Step
from hitherto.memory.storage.database import Database
from hitherto.memory.times import local

if TYPE_CHECKING:
    from hitherto.memory.embedding.embedder import Embedder
    from hitherto.memory.recall.item_reader import ItemReader
    from hitherto.memory.window.prompter import Prompter

_USUAL_BUDGET = 32_000  # for a session whose frame names none


class Journal:
    def __init__(self, db: Database, session: str, store: Database) -> None:
        self._db, self._session, self._store = db, session, store
        self.files = Files(db)

    def transaction(self) -> AbstractContextManager[object]:
        return self._db.write()

    def append(self, message: Mapping[str, Any], **details: Any) -> str:
        """Log a message and return its id. The `details` are those of `log.append`."""
        return log.append(self._db, self._session, message, **details)

    def find(self, message_id: str) -> Message | None:
        return log.find(self._db, message_id)

    def around(self, message: Message, *, before: int, after: int) -> list[Message]:
        return log.around(self._db, message, before=before, after=after)

    def stored_call(self, call_id: str) -> Block | None:
        return log.stored_call(self._db, self._session, call_id)

    def set_recalled(self, message_id: str, lines: Sequence[Copy]) -> None:
        log.set_recalled(self._db, message_id, lines)

    def mark_end(self, outcome: Outcome, reason: str | None) -> None:
        log.mark_end(self._db, self._session, outcome, reason)

    def record(self, step: Step) -> None:
        trace.record(self._db, step)

    def current_notes(self, limit: int = 150) -> list[StoredNote]:
        """The notes of this session's digests that no later note has replaced."""
        return digests.standing(self._db, self._session, limit)

    def plan(self) -> str:
        return plans.current(self._db, self._session)

    def set_plan(self, text: str, *, source: str | None) -> None:
        plans.update(self._db, self._session, text, source=source)

    def admit_call(self, tool: str, per_minute: int) -> bool:
        """Count a call of a tool, and return whether it is within the rate limit."""
        return rate_limits.admit(self._db, tool, per_minute)

    def set_backstage(self, message_id: str | None) -> None:
        sessions.set_backstage(self._db, self._session, message_id)

    def prompter(
        self, budget: int, prefix: Prefix | None = None, model: "Embedder | None" = None, *, profile_only: bool = False
    ) -> "Prompter":
        from hitherto.memory.window.prompter import Prompter

        return Prompter(self._db, self._session, budget, prefix, model, store=self._store, profile_only=profile_only)

    def renew_window(self, first: Message, *, answering: bool) -> None:
        """Start a new frame, after the messages from this one on were taken back."""
        budget = frames.latest(self._db, self._session).budget or _USUAL_BUDGET
        self.prompter(budget).renew(first, answering=answering)

    def reader(self, asked: str, *, own: bool) -> "ItemReader":
        """For the items of the store, or for this session's `own`, which a private one keeps apart."""
        from hitherto.memory.recall.item_reader import ItemReader
        from hitherto.memory.recall.render import Asked

        return ItemReader(self._db if own else self._store, Asked(asked))

    def begin_as(self, kind: sessions.Kind) -> None:
        """Create the session with this kind, if it does not exist yet."""
        sessions.ensure(self._db, self._session, kind=kind)

    def turn_times(self, count: int) -> list[datetime]:
        """When the user's latest turns began."""
        sql = "SELECT at FROM messages WHERE session = ? AND origin = 'user' ORDER BY seq DESC LIMIT ?"
        return list(map(local, self._db.column(sql, self._session, count)))

    def last_turn(self) -> list[Message]:
        last = next(log.backwards(self._db, self._session), None)
        return log.turn_of(self._db, last) if last else []

    def warned(self, feature: str, now: bool) -> bool:
        """Record whether the user knows that a feature has fallen back. Returns whether they knew."""
        if (before := bool(self._db.get(f"warned:{feature}"))) != now:
            self._db.put(f"warned:{feature}", now)
        return before
