"""What the names of a row's columns say that it is: a message, a fact, or some program's own record."""

import re
from collections.abc import Collection, Iterable, Mapping
from typing import Any

from hitherto.memory.language.spelling import simplified

TEXT = ("value", "text")
WORDS = ("text", "content", "message", "body", "value", "内容", "消息")
DATE = ("date", "valid_from", "since", "created_at", "timestamp", "at")
THREAD = ("conversation", "conversation_id", "chat", "chat_id", "thread", "session", "session_id", "channel")
_SPEAKER = ("speaker", "sender", "sender_name", "role", "发送人", "发送者")
_MAYBE_SPEAKER = ("author", "from", "user", "username", "user_name", "who", "name")  # a fact may have these too
_OF_A_FACT = {"key", *TEXT, *DATE, "id", "valid_to", "pinned", "origin", "source", "category", "tags", "note", "notes"}
_HOUSEKEEPING = re.compile(
    r"\w+[a-z](?:Id|ID)|agentType|uuid|version|\$schema|(?:session|conversation|message|user)_id"
)
# A manifest or a configuration has one of the first, or two of the second, which a person's facts may have one of.
_SETTINGS = re.compile(
    r"(?:\w+D|d)ependencies|compilerOptions|mcpServers|packageManager|workspaces|require-dev|autoload"
)
_MANIFEST = {"scripts", "main", "module", "bin", "exports", "engines", "private", "license", "type", "repository"}
_MANIFEST |= {"require", "extends", "plugins", "rules", "include", "exclude", "keywords", "start_url", "icons"}
_SAME = {
    **dict.fromkeys(("日期", "message_date", "date_sent", "sent_date"), "date"),
    **dict.fromkeys(("时间", "发送时间", "message_time", "time_sent", "sent_time", "date_time", "date/time"), "time"),
}


def column(name: str) -> str:
    name = "_".join(simplified(name).lower().split())
    return _SAME.get(name, name)


def columns(row: Mapping[str, Any]) -> dict[str, Any]:
    return {column(name): value for name, value in row.items()}


def first(row: Mapping[str, Any], names: Iterable[str]) -> Any:
    return next((row[name] for name in names if row.get(name) not in (None, "")), None)


def speaker_columns(names: Collection[str]) -> list[str]:
    of_a_fact = "key" in names or ("value" in names and "from" not in names) or {"from", "to", "value"} <= set(names)
    return [name for name in (_SPEAKER if of_a_fact else (*_SPEAKER, *_MAYBE_SPEAKER)) if name in names]


def is_message(names: Collection[str]) -> bool:
    return bool(speaker_columns(names)) and not set(WORDS).isdisjoint(names)


def has_text(names: Collection[str]) -> bool:
    return not set(TEXT).isdisjoint(names)


def only_a_facts(names: Collection[str]) -> bool:
    return set(names) <= _OF_A_FACT


def housekeeping(fields: Mapping[str, Any]) -> str | None:
    """The name of a field that marks a row as a program's own record, such as an id or a setting, if there is one."""
    for name, value in fields.items():
        if _SETTINGS.fullmatch(name) or (name in _MANIFEST and len(_MANIFEST & fields.keys()) > 1):
            return name
        if _HOUSEKEEPING.fullmatch(name) or (isinstance(value, list) and any(isinstance(v, dict) for v in value)):
            return name
    return None
