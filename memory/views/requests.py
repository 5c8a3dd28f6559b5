"""The requests that a session has sent, and where it was compacted between them."""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from hitherto.memory.errors import NotFoundError
from hitherto.memory.records import frames, log
from hitherto.memory.records.trace import Step
from hitherto.memory.storage import paging
from hitherto.memory.storage.database import Database
from hitherto.memory.storage.paging import Cursor, Page

_REQUESTS = "SELECT * FROM steps WHERE kind = 'model'"
_LONGEST_TOKEN = 8  # characters, as an average that no real text reaches


@dataclass(frozen=True)
class SentRequest:
    number: int
    step: Step


@dataclass(frozen=True)
class FullRequest:
    """A request as the model receives it, with its tokens by part."""

    budget: int
    tokens: int
    parts: dict[str, int]
    system: str
    tools: Sequence[Any]
    messages: list[dict[str, Any]]
    changed: bool = False  # what it was built from has been corrected, erased or taken back since


class Requests:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, number: int) -> SentRequest:
        if (row := self._db.row(f"{_REQUESTS} AND seq = ?", number)) is None:
            raise NotFoundError(f"No request has the number {number}. Its conversation may have been forgotten.")
        return _request(row)

    def last_of_turn(self, turn: str) -> SentRequest:
        """The request that led to the answer, and so holds the turn's tool results too."""
        if (row := self._db.row(f"{_REQUESTS} AND turn = ? ORDER BY seq DESC LIMIT 1", turn)) is None:
            raise NotFoundError(f"No request to a model is recorded for the message {turn!r}.")
        return _request(row)

    def page(self, session: str, cursor: Cursor, size: int) -> Page[SentRequest]:
        return paging.select(self._db, f"{_REQUESTS} AND session = ?", session, cursor=cursor, size=size).map(_request)

    def beside(self, chosen: SentRequest, each_side: int) -> tuple[Page[SentRequest], Page[SentRequest]]:
        """The requests before and after one. Near an end of the session, the other side gets the spare room."""
        session, number = chosen.step.session, str(chosen.number)
        later = self.page(session, Cursor(after=number), each_side)
        earlier = self.page(session, Cursor(before=number), 2 * each_side - len(later.items))
        if len(earlier.items) < each_side:
            later = self.page(session, Cursor(after=number), 2 * each_side - len(earlier.items))
        return earlier, later

    def after_compaction(self, requests: list[SentRequest]) -> set[int]:
        """Which of some consecutive requests had messages folded or shortened since the one before."""
        layouts = {seq: frames.get(self._db, seq) for seq in {each.step.frame for each in requests}}
        pairs = ((layouts[old.step.frame], layouts[new.step.frame], new) for old, new in pairwise(requests))
        return {
            new.number for was, now, new in pairs if (was.first, was.turn, was.cuts) != (now.first, now.turn, now.cuts)
        }

    def overflows(self, session: str, budget: int) -> bool:
        """Whether a session has far more uncompacted text than the budget allows, as after an import."""
        sql = """SELECT count(*) >= ?3 OR total(size) > ?4 FROM (SELECT min(length(text), ?3) AS size FROM messages
            WHERE session = ?1 AND seq >= ?2 LIMIT ?3)"""
        return bool(
            self._db.value(sql, session, frames.latest(self._db, session).first, budget // 4, budget * _LONGEST_TOKEN)
        )

    def in_full(self, session: str, budget: int, step: Step | None = None) -> FullRequest:
        """The session's window now, or the request of a past step, less whatever has been erased since."""
        from hitherto.memory.window.prompter import Prompter

        frame = frames.get(self._db, step.frame) if step else frames.latest(self._db, session)
        prompter = Prompter(self._db, session, (step and step.budget) or budget, frames.prefix_of(self._db, frame))
        view = prompter.window(frame, (step.through or 0) if step else log.END, turn=step.turn if step else None)
        tokens = (step and step.input_tokens) or prompter.tokens(view)
        changed = step is not None and step.checksum not in (None, view.checksum)
        return FullRequest(
            prompter.budget, tokens, prompter.breakdown(view, tokens), view.system, view.tools, view.messages, changed
        )

    def tokens_in_use(self, session: str) -> int:
        """The provider's count of the last request and its reply. Unlike an estimate, it needs no tokenizer."""
        sql = "SELECT input_tokens + output_tokens FROM steps WHERE session = ? AND kind = 'model' AND input_tokens"
        return int(self._db.value(f"{sql} ORDER BY seq DESC LIMIT 1", session) or 0)


def _request(row: sqlite3.Row) -> SentRequest:
    return SentRequest(row["seq"], Step.from_row(row))
