"""Rows that say who spoke, from CSV or JSON, as conversations. What a friend said is no fact about the user."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from hitherto.memory.ids import derived_id
from hitherto.memory.importers.parsing import timestamps
from hitherto.memory.importers.parsing.columns import DATE, THREAD, WORDS, columns, first, is_message, speaker_columns
from hitherto.memory.importers.parsing.sources import Source
from hitherto.memory.importers.parsing.timestamps import DateOrder
from hitherto.memory.importers.records import HIDDEN, Conversation, Record, Said, Sender, Skipped, guarded, texts_in

_USER = {"user", "human", "me", "you", "我", "用户"}
_ASSISTANT = {"assistant", "ai", "bot", "model", "gpt", "chatgpt", "助手"}
_NO_ONE = {"system", "developer", "tool", "function"}
_COUNTED = 10_000  # rows among which repeats are told apart, so that memory stays flat


def recognises(fields: dict[str, Any]) -> bool:
    """Whether an object holds a list of such rows."""
    rows = fields["messages"] if isinstance(fields.get("messages"), list) else []
    return any(isinstance(row, dict) and is_message(columns(row)) for row in rows)


def read(fields: dict[str, Any], source: Source, where: str, *, order: DateOrder | None) -> Iterator[Record]:
    chat = Chat(source, {"id": where.removeprefix(source.name)} | fields)
    order = order or timestamps.order_of(dates((where, row) for row in fields["messages"]))
    for row in fields["messages"]:
        yield from guarded(partial(chat.take, row, order, where), where)


def date_in(row: dict[str, Any]) -> Any:
    named = columns(row)
    if named.get("date") and ":" in str(named.get("time")) and ":" not in str(named["date"]):
        return f"{named['date']} {named['time']}"
    return first(named, (*DATE, "time", "ts", "datetime", "sent_at", "createdat", "timestamp_ms"))


class Chat:
    """Reads the rows of one file, or of one conversation in it, in order."""

    def __init__(self, source: Source, about: dict[str, Any] | None = None) -> None:
        self._source, self._about = source, about or {}
        self._before, self._when = "", ""
        self._repeats: Counter[str] = Counter()
        self._at = timestamps.exported(date_in(self._about)) or source.modified

    def take(self, row: dict[str, Any], order: DateOrder | None, where: str) -> Iterator[Record]:
        named = columns(row)
        names = [name for column in speaker_columns(named) if (name := _name(named[column]))]
        kinds = {name.casefold() for name in names}
        if kinds & _NO_ONE:
            yield Skipped(HIDDEN, where)
            return
        speaker = next((name for name in names if name.casefold() not in _USER | _ASSISTANT), None)
        if not names:
            speaker = "someone"
        words = first(named, WORDS)
        text = str(words) if isinstance(words, int | float) else "".join(texts_in(words))
        written = timestamps.typed(date_in(row), order)
        self._at = written or self._at
        thread = str(first(named, THREAD) or first(self._about, ("id", *THREAD)) or "")
        title = first(self._about, ("title", "name")) or first(named, THREAD) or self._source.file.stem
        conversation = Conversation.of("chat", (self._source.name, thread), title, self._source.name)
        # With the row before it, so that a second "ok" is another message, and a row added above moves no other.
        when = written.isoformat() if written else self._source.file.name
        made = self._distinct(derived_id("message", "chat", thread, when, *names, self._before, text), when)
        self._before = text
        role = "assistant" if kinds & _ASSISTANT else "user"
        is_user = None if speaker else True
        sender = Sender("chat", (speaker or "me",), is_user, lasting=False) if role == "user" else None
        yield Said(conversation, made, role, text, self._at, speaker=speaker, sender=sender)

    def _distinct(self, made: str, when: str) -> str:
        """Give a row a distinct id. Rows without a time of day can repeat word for word."""
        if when != self._when or len(self._repeats) > _COUNTED:
            self._when, self._repeats = when, Counter()
        self._repeats[made] += 1
        return made if self._repeats[made] == 1 else derived_id("message", made, str(self._repeats[made]))


def dates(rows: Iterable[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    return ((where.rpartition(", ")[2], date_in(row)) for where, row in rows if isinstance(row, dict))


def _name(value: Any) -> str:
    if isinstance(value, dict):
        value = first(value, ("name", "nickname", "username", "role", "id"))
    return "" if value is None else str(value).strip()
