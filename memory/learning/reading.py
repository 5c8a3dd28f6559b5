"""What a learner reads next: unread messages, oldest first, in whole sittings where they fit."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cache, partial
from heapq import merge
from math import inf
from typing import Literal

from hitherto.memory.language import credentials
from hitherto.memory.messages import Message
from hitherto.memory.records import log
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.times import SITTING_GAP, stamp
from hitherto.memory.tokens import estimate

Why = Literal["new", "history", "import"]  # history was said before learning existed, or came with an export
USERS_PART, REPLY_PART = 4000, 300  # characters of a message that a model is shown
ATTACHED = "[Attached: "  # in an imported message, where the user's words end and a file's text begins
_STANDS = "outdated_at IS NULL"  # a paragraph that its note has lost waits, unread, in case it comes back
_LINE = 12  # tokens around each message
_GAP = timedelta(seconds=SITTING_GAP)


@dataclass(frozen=True)
class Batch:
    messages: list[Message]  # the user's with their context, as plain text without secrets
    unread: list[str]


@dataclass(frozen=True)
class Backlog:
    messages: int
    tokens: int  # roughly, with their context


def backlog(db: Database, why: Sequence[Why]) -> Backlog:
    sql = f"SELECT count(*), total(length(CAST(substr(text, 1, ?) AS BLOB))) FROM messages WHERE unread IN {ANY}"
    [(count, size)] = db.rows(f"{sql} AND unread IS NOT NULL AND {_STANDS}", USERS_PART, listed(why))
    return Backlog(count, int(size / 3 + count * (2 * _LINE + REPLY_PART / 4)))


def next_batch(db: Database, why: Sequence[Why], room: int, *, finished_only: bool, before: int) -> Batch | None:
    """About `room` tokens of the messages up to the seq `before`."""
    chosen: dict[str, Message] = {}
    unread: list[str] = []
    open_from = cache(partial(_open_from, db))
    with db.read():
        for first in _unread(db, why, before):
            if first.id in chosen or (finished_only and first.seq >= open_from(first.session)):
                continue
            turns = [_with_context(db, message) for message in _sitting(db, first, why, before, room)]
            if chosen and sum(map(_cost, turns)) > room:
                break
            for turn in turns:
                if chosen and _cost(turn) > room:
                    return Batch(list(chosen.values()), unread)
                room -= _cost(turn)
                chosen |= {message.id: message for message in turn}
                unread += [message.id for message in turn if _is_unread(db, message, why)]
    return Batch(list(chosen.values()), list(dict.fromkeys(unread))) if chosen else None


def mark_read(db: Database, batch: Batch) -> None:
    db.run(f"UPDATE messages SET unread = NULL WHERE id IN {ANY}", listed(batch.unread))


def as_read(message: Message, before: Message | None = None) -> Message:
    words = message.words.partition(ATTACHED)[0].rstrip() if message.origin == "import" else message.words
    text = credentials.mask_reply(words, before.words if before else "")
    return replace(message, text=text, content=text, recalled=(), dateline="")


def _unread(db: Database, why: Sequence[Why], before: int) -> Iterator[Message]:
    sql = f"SELECT * FROM messages WHERE unread = ? AND {_STANDS} AND +seq <= ? ORDER BY at, seq"
    return merge(*(map(Message.from_row, db.each(sql, each, before)) for each in why), key=lambda m: (m.at, m.seq))


def _is_unread(db: Database, message: Message, why: Sequence[Why]) -> bool:
    return db.value(f"SELECT unread FROM messages WHERE seq = ? AND {_STANDS}", message.seq) in why


def _sitting(db: Database, first: Message, why: Sequence[Why], before: int, room: int) -> Iterator[Message]:
    """The unread messages from one to the end of its sitting, or to more than could fit."""
    last = first
    for message in log.between(db, first.session, first.seq, before):
        if abs(message.at - last.at) > _GAP or room < 0:
            return
        if _is_unread(db, last := message, why):
            room -= _LINE
            yield message


def _open_from(db: Database, session: str) -> float:
    """The first seq of the sitting that goes on until now, or infinity if the last one is over."""
    first, moment = inf, datetime.now().astimezone()
    for seq, at in db.each("SELECT seq, at FROM messages WHERE session = ? ORDER BY seq DESC", session):
        if at < stamp(moment - _GAP):
            break
        first, moment = seq, datetime.fromisoformat(at)
    return first


def _with_context(db: Database, message: Message) -> list[Message]:
    """A message between what it answers and the replies to it, which may be another speaker's."""
    near = [
        m
        for m in log.around(db, message, before=1, after=4)
        if (m.words and abs(m.at - message.at) <= _GAP) or m is message
    ]
    place = near.index(message)
    earlier = [m for m in near[:place] if not _is_own(m)]
    ends = next((i for i, m in enumerate(near) if i > place and _is_own(m)), len(near))
    turn = [*earlier, *near[place:ends]]
    return [as_read(each, previous) for previous, each in zip([None, *turn], turn, strict=False)]


def _is_own(message: Message) -> bool:
    return message.is_users and message.speaker is None


def _cost(turn: list[Message]) -> int:
    return sum(_LINE + estimate(message.text[: USERS_PART if _is_own(message) else REPLY_PART]) for message in turn)
