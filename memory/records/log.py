"""The log of each session. It only grows, and never holds a tool result without its call."""

import json
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from itertools import takewhile
from typing import Any

from hitherto.memory.errors import InputError
from hitherto.memory.ids import new_id
from hitherto.memory.index import passages
from hitherto.memory.messages import (
    MEMORY_TOOLS,
    OUTCOME_UNKNOWN,
    Block,
    Content,
    Copy,
    Kind,
    Message,
    Origin,
    Outcome,
    blocks_of,
    checked_message,
    checked_origin,
    result_block,
    text_of,
)
from hitherto.memory.records import provenance, sessions
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.text import checked, encodable
from hitherto.memory.times import SITTING_GAP, local, stamp

END = 2**62
_BETWEEN = "SELECT * FROM messages WHERE session = ? AND seq BETWEEN ? AND ? ORDER BY seq"
_NEIGHBOURS = "FROM messages WHERE session = ? AND kind = 'said' AND text != '' AND seq {} ? ORDER BY seq {} LIMIT ?"
_BEFORE, _AFTER = _NEIGHBOURS.format("<", "DESC"), _NEIGHBOURS.format(">", "ASC")
_UNREAD = {"user": "new", "import": "import"}  # by origin: why the learner has yet to read a message


def append(
    db: Database,
    session: str,
    message: Mapping[str, Any],
    *,
    at: datetime | None = None,
    speaker: str | None = None,
    origin: Origin | None = None,
    dateline: str = "",
    recalled: Sequence[Copy] = (),
    kind: Kind = "said",
    thinking_tokens: int = 0,
    message_id: str | None = None,
    outcome: Outcome | None = None,
    reason: str | None = None,
    outdated_at: datetime | None = None,
    typed: int | None = None,
) -> str:
    """Log a message and return its id. Calls that it leaves unanswered for good are closed first."""
    role, content = checked_message(message)
    results = blocks_of(content, "tool_result")
    speaker = checked(speaker, "name") if speaker else None
    origin = checked_origin(origin or ("tool" if results else "user" if role == "user" else "assistant"))
    message_id, is_own = message_id or new_id("message"), (role, kind, speaker) == ("user", "said", None)
    with db.write():
        when = stamp(at)
        sessions.ensure(db, session, at=at)
        answered = {block["tool_use_id"] for block in results}
        if len(results) < len(blocks_of(content)):
            for call_id in unanswered(db, session):
                if call_id not in answered:
                    closing = result_block(call_id, OUTCOME_UNKNOWN, error=True)
                    append(db, session, {"role": "user", "content": [closing]}, at=at, kind="aside")
        text = readable(db, session, content)
        seq = db.insert(
            "messages",
            id=message_id,
            session=session,
            role=role,
            text=text,
            blocks=stored_blocks(content),
            dateline=encodable(dateline),
            speaker=speaker,
            origin=origin,
            at=when,
            kind=kind,
            thinking_tokens=thinking_tokens,
            outcome=outcome,
            reason=reason,
            outdated_at=outdated_at and stamp(outdated_at),
            unread=_UNREAD.get(origin) if is_own and text and outcome not in ("refused", "undone") else None,
            sitting=_open_sitting(db, session, when) or 0,
            typed=typed,
        )
        db.run("UPDATE messages SET sitting = seq WHERE seq = ? AND NOT sitting", seq)
        _pair(db, session, seq, content)
        sql = "UPDATE sessions SET messages = messages + 1, updated_at = max(updated_at, ?) WHERE name = ?"
        db.run(sql, when, session)
        if recalled:
            set_recalled(db, message_id, recalled)
        if kind == "said":
            passages.add(db, message_id, text)
    return message_id


def rewrite(db: Database, message: Message) -> None:
    """Store what an erasure has left of a message, or delete it if that is nothing. Its tool blocks must stay."""
    if not message.content:
        passages.remove(db, [message.id])
        db.run("DELETE FROM messages WHERE id = ?", message.id)
        db.run("UPDATE sessions SET messages = messages - 1 WHERE name = ?", message.session)
        return
    text = readable(db, message.session, message.content)
    same = "SELECT text = ? AND speaker IS ? AND kind = ? FROM messages WHERE id = ?"
    indexed = db.value(same, text, message.speaker, message.kind, message.id)
    columns = "text = ?, blocks = ?, dateline = ?, speaker = ?, kind = ?, thinking_tokens = ?, reason = ?"
    details = (message.dateline, message.speaker, message.kind, message.thinking_tokens, message.reason)
    db.run(f"UPDATE messages SET {columns} WHERE id = ?", text, stored_blocks(message.content), *details, message.id)
    set_recalled(db, message.id, message.recalled)
    if not indexed:
        db.run("UPDATE messages SET read_to = 0 WHERE id = ?", message.id)
        db.run("UPDATE provenance SET start = NULL, stop = NULL WHERE source = ?", message.id)
        passages.remove(db, [message.id])
        if message.searchable:
            passages.add(db, message.id, text)


def mark_end(db: Database, session: str, outcome: Outcome, reason: str | None) -> None:
    """Record how the session's last turn ended, on the last of its messages that a person reads."""
    last = "SELECT max(seq) FROM messages WHERE session = ? AND origin != 'tool' AND outcome IS NOT 'undone'"
    db.run(f"UPDATE messages SET outcome = ?, reason = ? WHERE seq = ({last})", outcome, encodable(reason), session)


def withdraw(db: Database, asked: Message) -> None:
    """Mark the turn that began with this message as refused. Only the user's own words can still be searched."""
    later = takewhile(lambda message: not message.starts_turn, between(db, asked.session, asked.seq + 1))
    ids = [message.id for message in later if message.outcome != "undone"]
    db.run("UPDATE messages SET outcome = 'refused', unread = NULL WHERE id = ?", asked.id)
    db.run(f"UPDATE messages SET outcome = 'refused', kind = 'aside' WHERE id IN {ANY}", listed(ids))
    db.run("DELETE FROM plans WHERE source = ?", asked.id)
    passages.remove(db, ids)


def current_sitting(db: Database, session: str, now: datetime | None = None) -> int | None:
    """The sitting that a message would join now, unless the last one is over."""
    return _open_sitting(db, session, stamp(now))


def set_recalled(db: Database, message_id: str, copies: Sequence[Copy]) -> None:
    """Record what a message repeats of the store."""
    stored = json.dumps(encodable([[copy.source, copy.text] for copy in copies]), ensure_ascii=False)
    with db.write():
        if db.value(
            "UPDATE messages SET recalled = ? WHERE id = ? RETURNING 1", stored if copies else None, message_id
        ):
            provenance.set_sources(db, message_id, (copy.source for copy in copies))


def readable(db: Database, session: str, content: Content) -> str:
    """A message's text without memory tool traffic, which would fill the index with its own echo."""
    names = {block["id"]: block["name"] for block in blocks_of(content, "tool_use")}
    for block in blocks_of(content, "tool_result"):
        names[block["tool_use_id"]] = tool_name(db, session, block["tool_use_id"])
    return text_of(content, skip={call_id for call_id, name in names.items() if name in MEMORY_TOOLS})


def stored_blocks(content: Content) -> str | None:
    return None if isinstance(content, str) else json.dumps(content, ensure_ascii=False)


def tool_name(db: Database, session: str, call_id: str) -> str | None:
    name: str | None = db.value("SELECT name FROM calls WHERE session = ? AND id = ?", session, call_id)
    return name


def stored_call(db: Database, session: str, call_id: str) -> Block | None:
    sql = "SELECT m.* FROM calls c JOIN messages m ON m.seq = c.message WHERE c.session = ? AND c.id = ?"
    calls = Message.from_row(row).calls if (row := db.row(sql, session, call_id)) else []
    return next((call for call in calls if call["id"] == call_id), None)


def unanswered(db: Database, session: str) -> list[str]:
    sql = "SELECT id FROM calls INDEXED BY calls_unanswered WHERE session = ? AND result IS NULL ORDER BY rowid"
    return db.column(sql, session)


def between(db: Database, session: str, first: int = 0, last: int = END) -> Iterator[Message]:
    return map(Message.from_row, db.each(_BETWEEN, session, first, last))


def backwards(db: Database, session: str) -> Iterator[Message]:
    return map(Message.from_row, db.each("SELECT * FROM messages WHERE session = ? ORDER BY seq DESC", session))


def latest_sittings(db: Database, count: int, now: datetime, *, without: int | None) -> list[int]:
    """The last few sittings of the user's own conversations, latest first."""
    ends: list[tuple[str, int]] = []
    last = "SELECT at, sitting FROM messages WHERE session = ? AND seq < ? ORDER BY seq DESC LIMIT 1"
    for session in db.column(
        "SELECT name FROM sessions WHERE kind = 'chat' ORDER BY updated_at DESC LIMIT ?", count + 1
    ):
        before = END
        for _ in range(count + 1):
            if row := db.row(last, session, before):
                ends.append((row["at"], before := row["sitting"]))
    return [sitting for at, sitting in sorted(ends, reverse=True) if sitting != without and at <= stamp(now)][:count]


def said_in(db: Database, sitting: int, count: int, *, from_end: bool = False) -> list[Message]:
    """The first or the last few things that people said in a sitting, from that end inwards."""
    said = "sitting = ? AND role = 'user' AND origin = 'user' AND kind = 'said' AND outcome IS NOT 'refused'"
    sql = f"SELECT * FROM messages WHERE {said} ORDER BY seq {'DESC' if from_end else 'ASC'} LIMIT ?"
    return [Message.from_row(row) for row in db.rows(sql, sitting, count)]


class Rereader:
    """Reads the same range of the log repeatedly, parsing only rows that are new or have changed."""

    def __init__(self, db: Database, session: str) -> None:
        self._db, self._session = db, session
        self._parsed: dict[sqlite3.Row, Message] = {}

    def between(self, first: int, last: int = END) -> list[Message]:
        rows = self._db.rows(_BETWEEN, self._session, first, last)
        self._parsed = parsed = {row: self._parsed.get(row) or Message.from_row(row) for row in rows}
        return list(parsed.values())


def find(db: Database, message_id: str) -> Message | None:
    row = db.row("SELECT * FROM messages WHERE id = ?", message_id)
    return Message.from_row(row) if row else None


def starting_with(db: Database, stem: str) -> list[Message]:
    sql = "SELECT * FROM messages WHERE id BETWEEN ?1 AND ?1 || '~' ORDER BY seq"
    return [Message.from_row(row) for row in db.rows(sql, stem)]


def around(db: Database, message: Message, *, before: int, after: int) -> list[Message]:
    """The message between its neighbours, in order. Only what can be searched counts as a neighbour."""
    return [*reversed(list(beside(db, message, -before))), message, *beside(db, message, after)]


def beside(db: Database, message: Message, count: int) -> Iterator[Message]:
    """So many neighbours after a message, or before it if `count` is negative. The nearest comes first."""
    rows = (
        db.rows(f"SELECT * {_AFTER if count > 0 else _BEFORE}", message.session, message.seq, abs(count))
        if count
        else ()
    )
    return map(Message.from_row, rows)


def text_before(db: Database, message: Message) -> str:
    return db.value(f"SELECT text {_BEFORE}", message.session, message.seq, 1) or ""


def turn_of(db: Database, message: Message) -> list[Message]:
    """The whole turn that a message is in."""
    sql = "SELECT seq FROM messages WHERE session = ? AND seq <= ? AND role = 'user' AND origin != 'tool'"
    first = db.value(f"{sql} ORDER BY seq DESC LIMIT 1", message.session, message.seq) or 0
    onward = between(db, message.session, first)
    return list(takewhile(lambda each: each.seq <= message.seq or not each.starts_turn, onward))


def _open_sitting(db: Database, session: str, at: str) -> int | None:
    last = db.row("SELECT at, sitting FROM messages WHERE session = ? ORDER BY seq DESC LIMIT 1", session)
    return last["sitting"] if last and abs(local(at) - local(last["at"])).total_seconds() <= SITTING_GAP else None


def _pair(db: Database, session: str, seq: int, content: Content) -> None:
    for block in blocks_of(content, "tool_use"):
        if tool_name(db, session, block["id"]) is not None:
            raise InputError(f"The tool_use id {block['id']!r} is already used in this session.")
        db.insert("calls", session=session, id=block["id"], name=block["name"], message=seq)
    for block in blocks_of(content, "tool_result"):
        sql = "UPDATE calls SET result = ? WHERE session = ? AND id = ? AND result IS NULL RETURNING 1"
        if not db.value(sql, seq, session, block["tool_use_id"]):
            raise InputError(f"The tool_result for {block['tool_use_id']!r} answers no open tool_use.")
