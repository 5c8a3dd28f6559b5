"""One conversation: its log, and the window onto it that fits a budget."""

import hashlib
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from datetime import datetime
from functools import partial
from typing import TYPE_CHECKING, Any

from filelock import Timeout

from hitherto.memory.errors import BudgetError, BusyError
from hitherto.memory.messages import Message
from hitherto.memory.records import log, sessions
from hitherto.memory.records.digest_notes import Digest, Summarize
from hitherto.memory.storage.database import Database
from hitherto.memory.storage.home import lock, open_in_memory
from hitherto.memory.text import checked
from hitherto.memory.window.journal import Journal

if TYPE_CHECKING:
    from hitherto.memory.window.prompter import Compaction


class Session:
    """A named conversation. It comes to exist with its first message."""

    def __init__(self, store: Database, name: str, *, private: bool = False) -> None:
        """A `private` one can read the store, and has its own log in RAM, which ends with this object."""
        self.name, self.private = checked(name, "name").strip(), private
        self.db = open_in_memory() if private else store
        self._in_turn = threading.Lock()
        self.journal = Journal(self.db, self.name, store)

    @property
    def id(self) -> str | None:
        """It has none before its first message."""
        return found.id if (found := sessions.find(self.db, self.name)) else None

    def append(self, message: Mapping[str, Any], *, at: datetime | None = None, speaker: str | None = None) -> str:
        """Log a Messages API message and return its id. It is searchable at once."""
        return log.append(self.db, self.name, message, at=at, speaker=speaker)

    def messages(self) -> list[Message]:
        """The whole transcript, folded or not."""
        return list(log.between(self.db, self.name))

    def compact(self, *, budget: int, summarize: Summarize | None = None, force: bool = False) -> "Compaction | None":
        """Fold older turns into digests if the window is over the budget. It is cheap to call before every request.

        `force` folds all but the last turn, whatever the window's size.
        """
        prompter = self.journal.prompter(budget)
        if force or prompter.tokens(prompter.window()) > budget:
            return prompter.compact(summarize and partial(_summarized, summarize), last_turn_only=force)
        return None

    def window(self, *, budget: int) -> list[dict[str, Any]]:
        """The messages to send: the merged digests, then the recent turns verbatim."""
        prompter = self.journal.prompter(budget)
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
        busy = BusyError(f"The session {self.name!r} is busy with another turn. Wait, or use another.")
        with ExitStack() as held:
            if not self._in_turn.acquire(blocking=False):
                raise busy
            held.callback(self._in_turn.release)
            if not self.private:
                name = "turn-" + hashlib.sha256(self.name.encode()).hexdigest()[:16]
                try:
                    held.enter_context(lock(self.db.path.parent, name).acquire(timeout=0))
                except Timeout:
                    raise busy from None
            yield


def _summarized(summarize: Summarize, messages: Sequence[Message]) -> Digest:
    return summarize([{"role": message.role, "content": message.content} for message in messages])
