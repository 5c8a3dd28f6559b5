"""DeepSeek's export. It does not mark the branch on screen, so the newest is taken."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import Any

from hitherto.memory.ids import derived_id
from hitherto.memory.importers.parsing import branches
from hitherto.memory.importers.parsing.sources import Source
from hitherto.memory.importers.parsing.timestamps import exported
from hitherto.memory.importers.records import FILE, REASONING, TOOL, Conversation, Record, Said, Skipped, guarded

_ROLES = {"REQUEST": "user", "RESPONSE": "assistant"}
_LEFT_OUT = {"THINK": REASONING, "FILE": FILE}


def recognises(fields: dict[str, Any]) -> bool:
    """Its conversations have a `mapping`, as ChatGPT's do."""
    nodes = fields["mapping"].values() if isinstance(fields.get("mapping"), dict) else []
    messages = (node.get("message") for node in nodes if isinstance(node, dict))
    return any(isinstance(message, dict) and "fragments" in message for message in messages)


def read(fields: dict[str, Any], source: Source, where: str) -> Iterator[Record]:
    nodes = fields["mapping"]
    outside_id = fields.get("id") or (fields.get("title"), fields.get("inserted_at"))
    conversation = Conversation.of("deepseek", outside_id, fields.get("title"), source.name)

    def time(key: str) -> datetime:
        return (
            exported((nodes[key].get("message") or {}).get("inserted_at"), fields.get("inserted_at")) or source.modified
        )

    def said(key: str) -> Iterator[Record]:
        message = nodes[key]["message"]
        for kind, role in _ROLES.items():
            if texts := [each["content"] for each in message["fragments"] if each["type"] == kind]:
                yield Said(
                    conversation, derived_id("message", conversation.id, key, role), role, "\n\n".join(texts), time(key)
                )
        yield from (
            Skipped(_LEFT_OUT.get(each["type"], TOOL), where)
            for each in message["fragments"]
            if each["type"] not in _ROLES
        )
        yield from (Skipped(FILE, where) for _ in message.get("files") or [])

    branch = branches.branch({key: node.get("parent") for key, node in nodes.items()}, None, time)
    for key in branch:
        if nodes[key].get("message"):
            yield from guarded(partial(said, key), where)
    yield from (Skipped(branches.OFF_BRANCH, where) for key in nodes.keys() - branch if nodes[key].get("message"))
