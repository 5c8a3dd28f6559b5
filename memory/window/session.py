"""One conversation: its log, and the window onto it that fits a budget."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from filelock import Timeout

from hitherto.memory.errors import BudgetError, BusyError
from hitherto.memory.messages import Message
from hitherto.memory.records import log
from hitherto.memory.records.notes import Summarize
from hitherto.memory.storage.database import Database
from hitherto.memory.storage.home import lock
from hitherto.memory.text import checked
from hitherto.memory.window.prompter import Compaction, Prompter


class Session:
    """A named conversation. It comes to exist with its first message."""

    def __init__(self, db: Database, name: str) -> None:
        self._db = db
        self.name = checked(name, "name").strip()

    def append(self, message: Mapping[str, Any], *, at: datetime | None = None, speaker: str | None = None) -> str:
        """Log a Messages API message and return its id. It is searchable at once."""
        return log.append(self._db, self.name, message, at=at, speaker=speaker)

    def messages(self) -> list[Message]:
        """The whole transcript, folded or not."""
        return list(log.between(self._db, self.name))

    def compact(self, *, budget: int, summarize: Summarize | None = None, force: bool = False) -> Compaction | None:
        """Fold older turns into digests if the window is over the budget. It is cheap to call before every request.

        `force` folds all but the last turn, whatever the window's size.
        """
        prompter = Prompter(self._db, self.name, budget)
        if force or prompter.tokens(prompter.window()) > budget:
            return prompter.compact(summarize, last_turn_only=force)
        return None

    def window(self, *, budget: int) -> list[dict[str, Any]]:
        """The messages to send: the merged digests, then the recent turns verbatim."""
        prompter = Prompter(self._db, self.name, budget)
        view = prompter.window()
        if (tokens := prompter.tokens(view)) > budget:
            raise BudgetError(
                f"The window takes about {tokens:,} tokens, over the budget of {budget:,}. "
                f"Call compact(budget={budget}) first."
            )
        return view.messages

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Hold the session for one turn, against other threads and processes."""
        held = lock(self._db.path.parent, "turn-" + hashlib.sha256(self.name.encode()).hexdigest()[:16])
        try:
            held.acquire(timeout=0)
        except Timeout:
            raise BusyError(f"The session {self.name!r} is busy with another turn. Wait, or use another.") from None
        try:
            yield
        finally:
            held.release()
