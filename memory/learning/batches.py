"""What a learner reads next: unread messages, oldest first, in whole sittings where they fit.

A batch is sized by the lines that a model will be shown. The user's words are split where need be, and never clipped.
"""

from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, partial
from heapq import merge
from itertools import groupby
from typing import Literal

from hitherto.memory.learning.finding import TROUBLES, Trouble
from hitherto.memory.messages import ATTACHED, Message
from hitherto.memory.recall import render
from hitherto.memory.records import facts, log, tombstones
from hitherto.memory.records.facts import HOLDS, Fact
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.text import one_line
from hitherto.memory.times import stamp
from hitherto.memory.tokens import estimate

# Why a message is unread. History was said before learning existed, came with an export, or is to be read again.
UnreadReason = Literal["new", "history", "import"] | Trouble
NEW_SITTING = "--- a conversation ---"
SAVED_FACTS = "saved facts"  # the session of a fact that is shown as a message, for the learner to mark
REPLY_PART = 300  # characters of anything but the user's own words
_STANDS = "outdated_at IS NULL"  # a paragraph that its note has lost waits, unread, in case it comes back
_OWN = """role = 'user' AND kind = 'said' AND speaker IS NULL AND text != '' AND outcome IS NOT 'refused'
AND (origin = 'user' OR (origin = 'import' AND ?1))"""


@dataclass
class Batch:
    messages: list[Message] = field(default_factory=list)  # the user's with their context, as text without secrets
    unread: dict[str, int | None] = field(default_factory=dict)  # by id: where its next part begins, if it has one
    tokens: int = 0


@dataclass(frozen=True)
class Backlog:
    messages: int
    tokens: int  # roughly, with their context


def backlog(db: Database, why: Sequence[UnreadReason], *, again: bool = False) -> Backlog:
    """With `again`, what there would be to read after `mark_unread`."""
    size = "count(*), total(length(CAST(text AS BLOB)))"
    wanted = f"(unread IN (SELECT value FROM json_each(?2)) AND unread IS NOT NULL){f' OR ({_OWN})' * again}"
    [(said, length)] = db.rows(
        f"SELECT {size} FROM messages WHERE ({wanted}) AND {_STANDS}", "import" in why, listed(why)
    )
    [(saved, more)] = db.rows(f"SELECT {size} FROM facts WHERE {HOLDS} AND unread IN {ANY}", stamp(), listed(why))
    return Backlog(said + saved, int((length + more) / 3 + (said + saved) * 30 + said * REPLY_PART / 3))


def next_batch(
    db: Database,
    why: Sequence[UnreadReason],
    room: int,
    *,
    finished_only: bool,
    before: int,
    most: int | None = None,
    passed: Container[str] = (),
) -> Batch | None:
    """The next unread messages: at `most` so many, before the seq `before`, that fit `room` tokens."""
    batch, open_sitting = Batch(), cache(partial(log.current_sitting, db))
    with db.read():
        waiting = (m for m in _unread(db, why, before) if m[0].id not in passed)
        waiting = (m for m in waiting if not finished_only or m[0].sitting != open_sitting(m[0].session))
        for _, sitting in groupby(waiting, key=lambda each: each[0].sitting):
            whole_sittings = replace(batch, messages=[*batch.messages], unread={**batch.unread})
            for message, read_to in sitting:
                if len(batch.unread) == most:
                    return batch
                if not _add(db, batch, message, read_to, room):
                    return whole_sittings if whole_sittings.unread else batch
        return batch if batch.unread else _saved_facts(db, why, room, most, passed)


def learner_transcript(messages: Sequence[Message]) -> Iterator[str]:
    for number, (last, message) in enumerate(zip([None, *messages], messages, strict=False), 1):
        if last is None or last.sitting != message.sitting:
            yield NEW_SITTING
        yield render.transcript_line(number, message, message.text if message.is_own else _ends(message.text))


def lead_in(db: Database, first: Message, count: int) -> list[str]:
    """The user's words just before a sitting is taken up again, which may have set up a game or a draft."""
    *earlier, _ = log.around(db, first, before=count, after=0) if first.session != SAVED_FACTS else [first]
    own = (message for message in earlier if message.is_own and message.sitting == first.sitting)
    return [f"(read before) {_ends(_as_read(db, message).text)}" for message in own]


def mark_read(db: Database, batch: Batch) -> None:
    for item, read_to in batch.unread.items():
        db.run("UPDATE messages SET unread = iif(?1, unread, NULL), read_to = ?1 WHERE id = ?2", read_to or 0, item)
        db.run("UPDATE facts SET unread = NULL WHERE id = ?", item)


def set_aside(db: Database, batch: Batch, trouble: Trouble) -> None:
    for table in ("messages", "facts"):
        db.run(f"UPDATE {table} SET unread = ? WHERE id IN {ANY}", trouble, listed(batch.unread))


def mark_unread(db: Database, *, imports: bool) -> None:
    """Mark all messages unread, except those from which an erased fact was learned."""
    with db.write():
        read = db.column(f"SELECT id FROM messages WHERE {_OWN} AND (unread IS NULL OR read_to)", imports)
        erased = tombstones.among(db, map(tombstones.of_learning, read))
        again = listed(item for item in read if tombstones.of_learning(item) not in erased)
        sql = "UPDATE messages SET read_to = 0, unread = iif(origin = 'import', 'import', 'history')"
        db.run(f"{sql} WHERE id IN {ANY}", again)


def _unread(db: Database, why: Sequence[UnreadReason], before: int) -> Iterator[tuple[Message, int]]:
    """The unread messages in order. Those that were set aside come last, so that they do not block the rest."""
    sql = f"SELECT * FROM messages WHERE unread = ? AND {_STANDS} AND +seq <= ? ORDER BY at, seq"
    for reasons in ([each for each in why if each not in TROUBLES], [each for each in why if each in TROUBLES]):
        for row in merge(*(db.each(sql, each, before) for each in reasons), key=lambda row: (row["at"], row["seq"])):
            yield Message.from_row(row), row["read_to"]


def _add(db: Database, batch: Batch, message: Message, read_to: int, room: int) -> bool:
    """Add a message between what it answers and the replies to it. Returns whether the batch can take more."""
    own, given = _as_read(db, message), {each.id for each in batch.messages[-5:]}
    text, left = own.text[read_to:], room - batch.tokens
    part = render.first_part(text, max(room - _cost([_saying(own, "")]) - 5, 20))
    own, (earlier, later) = _saying(own, part), _context(db, message)
    earlier = [each for each in earlier if each.id not in given and not read_to]
    choices = ([*earlier, own, *later], [*earlier, own], [own]) if part == text else ([own],)
    fitting = [turn for turn in choices if _cost(turn) <= left]
    if batch.unread and (part != text or choices[0] not in fitting):
        return False
    batch.messages += (turn := fitting[0] if fitting else [own])
    batch.tokens += _cost(turn)
    batch.unread[message.id] = None if part == text else read_to + len(part)
    return part == text


def _context(db: Database, message: Message) -> tuple[list[Message], list[Message]]:
    """The replies around a message, from the assistant or another speaker."""
    near = log.around(db, message, before=1, after=4)
    near = [m for m in near if m is message or (m.words and m.sitting == message.sitting and not m.withheld)]
    place = near.index(message)
    ends = next((i for i, m in enumerate(near) if i > place and m.is_own), len(near))
    earlier = [_as_read(db, m) for m in near[:place] if not m.is_own]
    return earlier, [_as_read(db, m) for m in near[place + 1 : ends]]


def _saved_facts(
    db: Database, why: Sequence[UnreadReason], room: int, most: int | None, passed: Container[str]
) -> Batch | None:
    """Facts that came with no message of the user's: imports, and what another assistant saved."""
    batch = Batch()
    for fact in facts.where(
        db, f"{HOLDS} AND unread IN {ANY} AND unread IS NOT NULL ORDER BY seq", stamp(), listed(why)
    ):
        shown = _as_message(fact, room)
        if len(batch.unread) == most or (batch.unread and batch.tokens + _cost([shown]) > room):
            break
        if fact.id not in passed:
            batch.messages.append(shown)
            batch.tokens += _cost([shown])
            batch.unread[fact.id] = None
    return batch if batch.unread else None


def _as_message(fact: Fact, room: int) -> Message:
    """A saved fact in the form of a message. Its start is enough, since the learner only classifies it."""
    text = render.first_part(render.masked(fact.text, fact.key or ""), room // 2)
    return Message(0, fact.id, SAVED_FACTS, "user", text, text, "", (), None, "import", fact.valid_from, "said", 0)


def _as_read(db: Database, message: Message) -> Message:
    words = message.words.partition(ATTACHED)[0].rstrip() if message.origin == "import" else message.words
    return _saying(message, render.quote(db, replace(message, text=words)))


def _saying(message: Message, text: str) -> Message:
    return replace(message, text=text, content=text, recalled=(), dateline="")


def _cost(turn: Sequence[Message]) -> int:
    """An upper estimate of a message's tokens in the learner's transcript."""
    return sum(estimate(line) + 4 for line in learner_transcript(turn))


def _ends(text: str) -> str:
    text = one_line(text)
    return text if len(text) <= REPLY_PART else f"{text[: REPLY_PART // 2]} … {text[-REPLY_PART // 2 :]}"
