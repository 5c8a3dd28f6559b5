"""ChatGPT's export. A conversation is a tree of edits, of which the branch on screen is taken."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Any

from hitherto.memory.ids import derived_id
from hitherto.memory.importers.moments import exported
from hitherto.memory.importers.records import Conversation, Record, Said, Skipped, guarded
from hitherto.memory.importers.sources import Source

_MARKUP = re.compile("\ue200[^\ue201]{0,2000}\ue201|[\ue200-\ue206]")
_WRITING = re.compile(r":::writing(?:\{[^\n]*?\})?\n?(.*?)(?:\n?:::|\Z)", re.DOTALL)
_UNSAID = {
    "thoughts": "It is the model's reasoning.",
    "reasoning_recap": "It is the model's reasoning.",
    "user_editable_context": "It is a profile or custom instructions, not a message.",
    "model_editable_context": "It is a profile or custom instructions, not a message.",
}


def read(fields: dict[str, Any], source: Source, where: str) -> Iterator[Record]:
    if fields.get("is_do_not_remember"):
        yield Skipped("It is marked as not to be remembered.", where)
        return
    nodes = {key: node for key, node in fields["mapping"].items() if isinstance(node, dict)}
    branch = _branch(nodes, fields.get("current_node"))
    outside_id = fields.get("id") or fields.get("conversation_id") or (branch[:1], fields.get("create_time"))
    conversation = Conversation.of("chatgpt", outside_id, fields.get("title"), source.name)
    at = exported(fields.get("create_time")) or min(filter(None, map(_time, nodes.values())), default=source.modified)
    for key in branch:
        if message := nodes[key].get("message"):
            at = _time(nodes[key]) or at
            yield from guarded(partial(_message, message, conversation, key, at, where), where)
    for key in nodes.keys() - branch:
        if nodes[key].get("message"):
            yield Skipped("It was edited or regenerated, and is not on the last branch.", where)


def _branch(nodes: dict[str, dict[str, Any]], last: str | None) -> list[str]:
    """The keys from the root to the last node, by `parent`, since some exports leave out child links."""
    if last not in nodes:
        parents = {node.get("parent") for node in nodes.values()}
        leaves = [key for key in reversed(nodes) if key not in parents]
        last = max(leaves, key=lambda key: at.timestamp() if (at := _time(nodes[key])) else 0, default=None)
    branch: dict[str, None] = {}
    while last is not None and last in nodes and last not in branch:
        branch[last] = None
        last = nodes[last].get("parent")
    return list(reversed(branch))


def _time(node: dict[str, Any]) -> datetime | None:
    at = exported(message.get("create_time")) if isinstance(message := node.get("message"), dict) else None
    return at and at.astimezone()


def _message(message: dict[str, Any], conversation: Conversation, key: str, at: datetime, where: str) -> list[Record]:
    role, content = message["author"]["role"], message.get("content") or {}
    parts = content.get("parts") or [content.get("text")]
    texts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    text = _MARKUP.sub("", "\n".join(text for text in texts if isinstance(text, str) and text))
    if unsaid := _UNSAID.get(content.get("content_type", "")):
        return [Skipped(unsaid, where)]
    if role == "system" or (message.get("metadata") or {}).get("is_visually_hidden_from_conversation"):
        return [Skipped("It is a hidden or system message.", where)]
    if role not in ("user", "assistant") or (role == "assistant" and message.get("recipient") not in (None, "all")):
        return [Skipped("It is a tool call or its result.", where)]
    return [Said(conversation, derived_id("message", conversation.id, key), role, _WRITING.sub(r"\1", text), at)]
