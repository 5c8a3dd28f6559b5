"""Chat apps send a conversation's history with every message, and seldom an id. This finds where a message belongs.

Each exchange leaves a row of fingerprints, with no text. The row outlives an erasure, so that history which is sent
again is known and is not stored again.
"""

import sqlite3
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from hitherto.memory.erasure.undo import take_back
from hitherto.memory.ids import derived_id, new_id
from hitherto.memory.messages import ERASED
from hitherto.memory.records import log, sessions
from hitherto.memory.storage.database import Database
from hitherto.memory.times import stamp
from hitherto.memory.window.session import Session

_DISTINCTIVE = 30  # characters. Longer words identify an exchange without its other half
_REGENERATING = timedelta(minutes=30)  # after this, the same opening message begins a new conversation
_CANDIDATES = 50
_STANDING = """SELECT e.* FROM exchanges e JOIN messages m ON m.id = e.message
WHERE e.session = ? AND e.seq > ? AND m.outcome IS NOT 'undone' AND m.kind != 'erased' ORDER BY e.seq LIMIT 2"""


@dataclass(frozen=True)
class Exchange:
    """A client may have trimmed away the question, and a turn may have ended with no answer."""

    asked: str = ""
    answered: str = ""


@dataclass(frozen=True)
class Position:
    session: str  # its name
    chat: str | None  # the fingerprint of the client's id for it
    parent: int | None = None  # the exchange that the message follows
    unseen: Sequence[Exchange] = ()  # history that the session lacks
    replaces: str | None = None  # the first message that an edit or a regeneration takes back
    erased: bool = False  # the message itself is an old one, which the user has erased


class ResentHistory:
    def __init__(self, db: Database) -> None:
        self._db = db

    def locate(self, history: Sequence[Exchange], text: str, chat_id: str | None) -> Position:
        chat = _mark(chat_id or "")
        row, count = self._anchor(history, text, chat)
        if row is None:
            opening = None if history else self._opening(text, chat)
            session = opening and sessions.named(self._db, opening["session"])
            position = Position(session or _new_name(), chat, None, history, opening["message"] if opening else None)
        else:
            session, parent = row["session"], row["seq"]
            while row and (message := log.find(self._db, row["message"] or "")) and message.outcome == "undone":
                row, count = self._row(row["parent"]), max(count - 1, 0)  # the client went back to an earlier branch
                parent = row and row["seq"]
            later, name = self._db.rows(_STANDING, session, parent or 0), sessions.named(self._db, session)
            if not (parent or chat) and len(later) > 1:  # two conversations may have begun with the same words
                later, name = [], None
            replaces = later[0]["message"] if later else None
            position = Position(name or _new_name(), chat, parent, history[count:], replaces)
        same = self._db.rows("SELECT * FROM exchanges WHERE asked = ? AND parent IS ?", _mark(text), position.parent)
        return replace(position, erased=any(self._is_erased(row["message"]) for row in same))

    def prepare(self, position: Position) -> Position:
        """Undo the turns that the chat app edited or retried, store those that are new, and return the position."""
        db, session = self._db, Session(self._db, position.session)
        if not (position.replaces or position.unseen):
            return position
        with session.turn(), db.write():
            if position.replaces:
                take_back(session, position.replaces)
            for exchange in position.unseen:
                made = None
                if exchange.asked and not self._was_erased(exchange):
                    made = log.append(db, session.name, {"role": "user", "content": exchange.asked}, typed=0)
                    if exchange.answered:
                        log.append(db, session.name, {"role": "assistant", "content": exchange.answered})
                position = replace(position, parent=self._add(position, exchange, made))
        return replace(position, unseen=(), replaces=None)

    def begin(self, position: Position, text: str) -> int | None:
        """Record the turn that a message has just begun, unless it was refused before it was logged."""
        made = None
        if not position.erased:
            made = next((m.id for m in log.backwards(self._db, position.session) if m.starts_turn and m.is_own), None)
            known = "SELECT 1 FROM exchanges WHERE session = (SELECT id FROM sessions WHERE name = ?) AND message = ?"
            if not made or self._db.value(known, position.session, made):
                return None
        return self._add(position, Exchange(text), made)

    def finish(self, exchange: int | None, answer: str) -> None:
        """`answer` is all that the client was sent."""
        self._db.run("UPDATE exchanges SET answered = ? WHERE seq = ?", _mark(answer), exchange)

    def tokens(self, session: str, message_id: str) -> tuple[int, int]:
        """How many a turn's requests read and wrote."""
        sql = "SELECT total(input_tokens), total(output_tokens) FROM steps WHERE session = ? AND turn = ?"
        [(read, written)] = self._db.rows(sql, session, message_id)
        return int(read), int(written)

    def _anchor(self, history: Sequence[Exchange], text: str, chat: str | None) -> tuple[sqlite3.Row | None, int]:
        """The latest exchange of a history that is known, and how much of the history ends with it."""
        sql = f"""SELECT * FROM exchanges WHERE (asked = ?1 OR answered = ?2) AND (?3 IS NULL OR chat = ?3)
        ORDER BY (asked IS ?1) + (answered IS ?2) DESC, seq DESC LIMIT {_CANDIDATES}"""
        for count in range(len(history), 0, -1):
            last, ranked = history[count - 1], []
            for row in self._db.rows(sql, _mark(last.asked), _mark(last.answered), chat):
                agreement = self._agreement(row, history[:count])
                if agreement >= 2 or chat or _is_enough(row, last):
                    later = self._db.row(_STANDING, row["session"], row["seq"])
                    # Of two conversations that began alike, it is the one that loses nothing by it.
                    ranked.append((agreement, not later or later["asked"] == _mark(text), row["seq"], row))
            if ranked:
                return max(ranked)[-1], count
        return None, 0

    def _agreement(self, row: sqlite3.Row | None, history: Sequence[Exchange]) -> int:
        """How many messages are the same, going back."""
        total = 0
        for each in reversed(history[-10:]):
            if row is None or not (same := sum(_matches(row, each))):
                break
            total, row = total + same, self._row(row["parent"])
        return total

    def _opening(self, text: str, chat: str | None) -> sqlite3.Row | None:
        """The only exchange of a conversation, if this message edits or regenerates it."""
        if chat:
            session = self._db.value("SELECT session FROM exchanges WHERE chat = ? ORDER BY seq DESC LIMIT 1", chat)
        else:
            sql = "SELECT session FROM exchanges WHERE asked = ? AND parent IS NULL AND chat IS NULL AND at > ?"
            since = stamp(datetime.now() - _REGENERATING)
            session = self._db.value(f"{sql} ORDER BY seq DESC LIMIT 1", _mark(text), since)
        standing = self._db.rows(_STANDING, session, 0)
        return standing[0] if len(standing) == 1 and standing[0]["parent"] is None else None

    def _was_erased(self, exchange: Exchange) -> bool:
        sql = "SELECT * FROM exchanges WHERE asked = ? OR answered = ?"
        for row in self._db.rows(sql, _mark(exchange.asked), _mark(exchange.answered)):
            if all(_matches(row, exchange)) or _is_enough(row, exchange):
                if self._is_erased(row["message"]):
                    return True
                asked = log.find(self._db, row["message"])
                replies = [m for m in log.turn_of(self._db, asked) if m.role == "assistant"] if asked else []
                if any(ERASED in m.text for m in replies) or (row["answered"] and not replies):
                    return True
        return False

    def _is_erased(self, message_id: str | None) -> bool:
        message = log.find(self._db, message_id or "")
        return message is None or ERASED in message.text

    def _add(self, position: Position, exchange: Exchange, message_id: str | None) -> int:
        found = sessions.find(self._db, position.session)
        return self._db.insert(
            "exchanges",
            parent=position.parent,
            chat=position.chat,
            session=found.id if found else "",
            message=message_id,
            asked=_mark(exchange.asked) or "",
            answered=_mark(exchange.answered),
            at=stamp(),
        )

    def _row(self, seq: int | None) -> sqlite3.Row | None:
        return self._db.row("SELECT * FROM exchanges WHERE seq = ?", seq)


def _matches(row: sqlite3.Row, exchange: Exchange) -> tuple[bool, bool]:
    asked, answered = _mark(exchange.asked), _mark(exchange.answered)
    return row["asked"] == asked, answered is not None and row["answered"] == answered


def _is_enough(row: sqlite3.Row, exchange: Exchange) -> bool:
    """Whether one half of an exchange identifies it: the other is missing, or this one is long."""
    asked, answered = _matches(row, exchange)
    by_question = asked and (not row["answered"] or not exchange.answered or len(exchange.asked) >= _DISTINCTIVE)
    return by_question or (answered and (not exchange.asked or len(exchange.answered) >= _DISTINCTIVE))


def _mark(text: str) -> str | None:
    return derived_id("message", "resent", words) if (words := "".join(text.split())) else None


def _new_name() -> str:
    return f"app-{new_id('session')[2:]}"
