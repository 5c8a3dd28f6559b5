"""Open WebUI's export: the branch on screen of each chat."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Any

from hitherto.memory.ids import derived_id
from hitherto.memory.importers.parsing import branches
from hitherto.memory.importers.parsing.sources import Source
from hitherto.memory.importers.parsing.timestamps import exported
from hitherto.memory.importers.records import (
    FILE,
    HIDDEN,
    REASONING,
    TOOL,
    Conversation,
    Record,
    Said,
    Skipped,
    guarded,
    texts_in,
)

_FOLDED = re.compile(r'<details type="(\w+)".*?(?:</details>|\Z)|\A\s*<think>.*?</think>', re.DOTALL)


def recognises(fields: dict[str, Any]) -> bool:
    chat = fields.get("chat", fields)
    if not isinstance(chat, dict):
        return False
    has_tree = isinstance(chat.get("history"), dict) and "messages" in chat["history"]
    return has_tree or (chat is not fields and isinstance(chat.get("messages"), list))


def read(fields: dict[str, Any], source: Source, where: str) -> Iterator[Record]:
    chat = fields.get("chat", fields)
    history = chat.get("history") or {}
    messages: dict[str, Any] = history.get("messages") or {}

    def time(key: str) -> datetime:
        return (
            exported(messages[key].get("timestamp"), fields.get("created_at"), chat.get("timestamp")) or source.modified
        )

    def said(key: str) -> Iterator[Record]:
        message = messages[key]
        role, text = message["role"], "\n\n".join(texts_in(message.get("content")))
        if role == "assistant":
            yield from (
                Skipped(REASONING if kind in ("", "reasoning") else TOOL, where) for kind in _FOLDED.findall(text)
            )
            output = (item["content"] for item in message.get("output") or [] if item["type"] == "message")
            text = _FOLDED.sub("", text).strip() or "\n\n".join(text for each in output for text in texts_in(each))
        yield from (Skipped(FILE, where) for _ in message.get("files") or [])
        made = derived_id("message", conversation.id, key)
        yield (
            Said(conversation, made, role, text, time(key)) if role in ("user", "assistant") else Skipped(HIDDEN, where)
        )

    if messages:
        branch = branches.branch(
            {key: each.get("parentId") for key, each in messages.items()}, history.get("currentId"), time
        )
    else:
        messages = {str(each.get("id") or place): each for place, each in enumerate(chat.get("messages") or [])}
        branch = list(messages)
    title = fields.get("title") or chat.get("title")
    conversation = Conversation.of("webui", fields.get("id") or (title, branch[:1]), title, source.name)
    for key in branch:
        yield from guarded(partial(said, key), where)
    yield from (Skipped(branches.OFF_BRANCH, where) for _ in messages.keys() - branch)
