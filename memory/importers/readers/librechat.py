"""LibreChat's JSON export of a conversation, whose messages are a list or are nested. The newest branch is taken."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from hitherto.memory.ids import derived_id
from hitherto.memory.importers.parsing import branches
from hitherto.memory.importers.parsing.sources import Source
from hitherto.memory.importers.parsing.timestamps import exported
from hitherto.memory.importers.records import FILE, REASONING, TOOL, Conversation, Record, Said, Skipped, guarded


def recognises(fields: dict[str, Any]) -> bool:
    messages = fields.get("messagesTree") or fields.get("messages")
    return isinstance(messages, list) and any(isinstance(each, dict) and "isCreatedByUser" in each for each in messages)


def read(fields: dict[str, Any], source: Source, where: str) -> Iterator[Record]:
    messages, parents = _flattened(fields.get("messagesTree") or fields["messages"])
    outside_id = fields.get("conversationId") or next(iter(messages))
    conversation = Conversation.of("librechat", outside_id, fields.get("title"), source.name)
    times = {key: exported(message.get("createdAt")) for key, message in messages.items()}
    at = next(filter(None, times.values()), source.modified)

    def said(key: str) -> Iterator[Record]:
        message, texts = messages[key], []
        for part in filter(None, message.get("content") or []):
            if part["type"] == "text":
                texts.append(part["text"]["value"] if isinstance(part["text"], dict) else part["text"])
            else:
                yield Skipped(REASONING if part["type"] == "think" else TOOL, where)
        yield from (Skipped(FILE, where) for _ in message.get("files") or [])
        if message.get("error"):
            yield Skipped("It is an error message.", where)
        else:
            role, text = "user" if message["isCreatedByUser"] else "assistant", "\n\n".join(texts) or message["text"]
            yield Said(conversation, derived_id("message", conversation.id, key), role, text, at)

    branch = branches.branch(parents, None, times.get)
    for key in branch:
        at = times[key] or at
        yield from guarded(partial(said, key), where)
    yield from (Skipped(branches.OFF_BRANCH, where) for _ in messages.keys() - branch)


def _flattened(top: list[dict[str, Any]]) -> tuple[dict[str, dict[str, Any]], dict[str, str | None]]:
    """Each message and its parent. One that names no parent follows the message before it."""
    messages: dict[str, dict[str, Any]] = {}
    parents: dict[str, str | None] = {}
    waiting, before = top[::-1], None
    while waiting:
        message = waiting.pop()
        key = str(message.get("messageId") or len(messages))
        messages[key], parents[key], before = message, message.get("parentMessageId", before), key
        waiting += [{"parentMessageId": key} | child for child in reversed(message.get("children") or [])]
    return messages, parents
