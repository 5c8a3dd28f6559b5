"""The requests that a session has sent, and where it was compacted between them."""

import sqlite3
from dataclasses import dataclass
from itertools import pairwise

from hitherto.memory.errors import NotFoundError
from hitherto.memory.records import frames
from hitherto.memory.records.trace import Step
from hitherto.memory.storage import paging
from hitherto.memory.storage.database import Database
from hitherto.memory.storage.paging import Page, Place

_REQUESTS = "SELECT * FROM steps WHERE kind = 'model'"
_LONGEST_TOKEN = 8  # characters, as an average that no real text reaches


@dataclass(frozen=True)
class SentRequest:
    number: int
    step: Step


def request(db: Database, number: int) -> SentRequest:
    if (row := db.row(f"{_REQUESTS} AND seq = ?", number)) is None:
        raise NotFoundError(f"No request has the number {number}. Its conversation may have been forgotten.")
    return _request(row)


def last_of_turn(db: Database, turn: str) -> SentRequest:
    """The request that led to the answer, and so holds the turn's tool results too."""
    if (row := db.row(f"{_REQUESTS} AND turn = ? ORDER BY seq DESC LIMIT 1", turn)) is None:
        raise NotFoundError(f"No request to a model is recorded for the message {turn!r}.")
    return _request(row)


def page(db: Database, session: str, place: Place, size: int) -> Page[SentRequest]:
    return paging.select(db, f"{_REQUESTS} AND session = ?", session, place=place, size=size).map(_request)


def beside(db: Database, chosen: SentRequest, each_side: int) -> tuple[Page[SentRequest], Page[SentRequest]]:
    """The requests before and after one. Near an end of the session, the other side gets the spare room."""
    session, number = chosen.step.session, str(chosen.number)
    later = page(db, session, Place(after=number), each_side)
    earlier = page(db, session, Place(before=number), 2 * each_side - len(later.items))
    if len(earlier.items) < each_side:
        later = page(db, session, Place(after=number), 2 * each_side - len(earlier.items))
    return earlier, later


def after_compaction(db: Database, requests: list[SentRequest]) -> set[int]:
    """Which of some consecutive requests had messages folded or shortened since the one before."""
    layouts = {seq: frames.get(db, seq) for seq in {each.step.frame for each in requests}}
    pairs = ((layouts[old.step.frame], layouts[new.step.frame], new) for old, new in pairwise(requests))
    return {new.number for was, now, new in pairs if (was.first, was.turn, was.cuts) != (now.first, now.turn, now.cuts)}


def overflows(db: Database, session: str, budget: int) -> bool:
    """Whether far more is unfolded than could be sent, as after an import. It reads no more than a budget's worth."""
    sql = """SELECT count(*) >= ?3 OR total(size) > ?4 FROM (SELECT min(length(text), ?3) AS size FROM messages
        WHERE session = ?1 AND seq >= ?2 LIMIT ?3)"""
    return bool(db.value(sql, session, frames.latest(db, session).first, budget // 4, budget * _LONGEST_TOKEN))


def _request(row: sqlite3.Row) -> SentRequest:
    return SentRequest(row["seq"], Step.from_row(row))
