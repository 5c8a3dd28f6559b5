"""ChatGPT's export: the branch on screen of each conversation, and the memories that it saved there."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Any

from hitherto.memory.ids import derived_id
from hitherto.memory.importers.parsing import branches
from hitherto.memory.importers.parsing.sources import Source
from hitherto.memory.importers.parsing.timestamps import exported
from hitherto.memory.importers.readers import chatgpt_memories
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
)

_MARKER = re.compile("\ue200([^\ue201]{0,5000})\ue201|[\ue200-\ue206]")
_WRITING = re.compile(r":::writing(?:\{[^\n]*?\})?\n?(.*?)(?:\n?:::|\Z)", re.DOTALL)
_SECOND_ITEM = re.compile(r'\s*\[\s*"[^"]*"\s*,\s*("(?:[^"\\]|\\.)*")')


def read(fields: dict[str, Any], source: Source, where: str) -> Iterator[Record]:
    if fields.get("is_do_not_remember"):
        yield Skipped("It is marked as not to be remembered.", where)
        return
    nodes = {key: node for key, node in fields["mapping"].items() if isinstance(node, dict)}
    parents = {key: node.get("parent") for key, node in nodes.items()}
    branch = branches.branch(parents, fields.get("current_node"), lambda key: _time(nodes[key]))
    outside_id = fields.get("id") or fields.get("conversation_id") or (branch[:1], fields.get("create_time"))
    conversation = Conversation.of("chatgpt", outside_id, fields.get("title"), source.name)
    at = exported(fields.get("create_time")) or min(filter(None, map(_time, nodes.values())), default=source.modified)
    asked: Said | None = None
    for key in branch:
        if message := nodes[key].get("message"):
            at = _time(nodes[key]) or at
            for record in guarded(partial(_message, message, conversation, key, at, asked, where), where):
                if isinstance(record, Said) and record.role == "user":
                    asked = record
                yield record
    for key in nodes.keys() - branch:
        if nodes[key].get("message"):
            yield Skipped(branches.OFF_BRANCH, where)


def _time(node: dict[str, Any]) -> datetime | None:
    at = exported(message.get("create_time")) if isinstance(message := node.get("message"), dict) else None
    return at and at.astimezone()


def _message(
    message: dict[str, Any], conversation: Conversation, key: str, at: datetime, asked: Said | None, where: str
) -> Iterator[Record]:
    role, content, metadata = message["author"]["role"], message.get("content") or {}, message.get("metadata") or {}
    parts = content.get("parts") or [content.get("text")]
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    text = "\n".join(text for text in texts if isinstance(text, str) and text)
    recipient = (message.get("recipient") or "all") if role == "assistant" else "all"
    made = derived_id("message", conversation.id, key)
    if memories := list(chatgpt_memories.in_context(content, metadata, at, where)):
        yield from memories
    elif recipient == "bio":
        yield from chatgpt_memories.saved(text, at, asked, where)
    elif content.get("content_type") in ("thoughts", "reasoning_recap"):
        yield Skipped(REASONING, where)
    elif recipient in ("canmore.create_textdoc", "canmore.update_textdoc"):
        yield Said(conversation, made, role, _canvas(json.loads(text, strict=False)), at)
    elif role == "system" or metadata.get("is_visually_hidden_from_conversation") or _is_context(content):
        yield Skipped(HIDDEN, where)
    elif role not in ("user", "assistant") or recipient != "all":
        yield Skipped(TOOL, where)
    else:
        files = max(len(metadata.get("attachments") or []), sum(map(_is_file, parts)))
        yield from (Skipped(FILE, where) for _ in range(files))
        if text or not files:
            yield Said(conversation, made, role, _WRITING.sub(r"\1", _MARKER.sub(_shown, text)), at)


def _is_context(content: dict[str, Any]) -> bool:
    return str(content.get("content_type")).endswith("_editable_context")


def _is_file(part: object) -> bool:
    return isinstance(part, dict) and "asset_pointer" in part


def _shown(marker: re.Match[str]) -> str:
    """The words that a marker puts in its sentence. A citation has none."""
    kind, *arguments = (marker[1] or "").split("\ue202")
    if kind.endswith("entity") and arguments and (name := _SECOND_ITEM.match(arguments[0])):
        return str(json.loads(name[1], strict=False))
    return arguments[0] if kind in ("url", "video", "link_title") and arguments else ""


def _canvas(call: dict[str, Any]) -> str:
    if "updates" in call:
        return "\n\n".join(["[Canvas, edited]", *(update["replacement"] for update in call["updates"])])
    return f"[Canvas: {call.get('name') or 'untitled'}]\n{call['content']}"
