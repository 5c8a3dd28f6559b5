"""Telegram Desktop's export as JSON, of one chat or of a whole account."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from hitherto.memory.importers.parsing import timestamps
from hitherto.memory.importers.parsing.sources import Source
from hitherto.memory.importers.readers import chat_rows
from hitherto.memory.importers.records import FILE, HIDDEN, Record, Said, Sender, Skipped, guarded
from hitherto.memory.text import clip

_OF_TWO = ("personal_chat", "bot_chat")  # whose id is the other one's
_KINDS = ("_chat", "_group", "_supergroup", "_channel", "saved_messages")


def recognises(fields: dict[str, Any]) -> bool:
    is_chat = isinstance(fields.get("messages"), list) and str(fields.get("type")).endswith(_KINDS)
    return is_chat or any(isinstance(chat, dict) and "messages" in chat for chat in _chats(fields))


def read(fields: dict[str, Any], source: Source, where: str) -> Iterator[Record]:
    own = (fields.get("personal_information") or {}).get("user_id")
    for number, chat in enumerate(_chats(fields) or [fields], 1):
        place = where if chat is fields else f"{where}, chat {number}"
        yield from guarded(partial(_chat, chat, own, source, place), place)


def _chats(account: dict[str, Any]) -> list[Any]:
    lists = (account[name].get("list") for name in ("chats", "left_chats") if isinstance(account.get(name), dict))
    return [chat for each in lists if isinstance(each, list) for chat in each]


def _chat(chat: dict[str, Any], own: object, source: Source, where: str) -> Iterator[Record]:
    rows = chat_rows.Chat(source, {"id": ""} | chat)  # for its ids, which earlier releases gave these messages too

    def message(row: dict[str, Any]) -> Iterator[Record]:
        for record in rows.take(row, None, where):
            if not isinstance(record, Said):
                yield record
            elif row.get("type") == "service":
                yield Skipped(HIDDEN, where)
            elif not record.text.strip():
                yield Skipped(FILE, where)
            else:
                at = timestamps.exported(float(row.get("date_unixtime") or 0)) or record.at  # `date` names no zone
                yield _attributed(replace(record, role="user", at=at), row, chat, own)

    for row in chat["messages"]:
        yield from guarded(partial(message, row), where)


def _attributed(said: Said, row: dict[str, Any], chat: dict[str, Any], own: object) -> Said:
    if "forwarded_from" in row:
        name = clip(str(row["forwarded_from"] or "someone"), 200)
        return replace(said, speaker=name, sender=Sender("Telegram", (name,), False))
    name, number = clip(str(row.get("from") or "someone"), 200), str(row.get("from_id") or "").removeprefix("user")
    is_user = None
    if number and isinstance(own, int):
        is_user = number == str(own)
    elif number and chat.get("type") in _OF_TWO and isinstance(chat.get("id"), int):
        is_user = number != str(chat["id"])
    elif chat.get("type") == "saved_messages":
        is_user = True
    return replace(said, speaker=name, sender=Sender("Telegram", (name,), is_user, account=number or None))
