"""Claude.ai's export. It does not mark the branch on screen, so every message is taken."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from hitherto.memory.ids import derived_id
from hitherto.memory.importers.moments import exported
from hitherto.memory.importers.records import Conversation, Record, Said, guarded
from hitherto.memory.importers.sources import Source

_ROLES = {"human": "user", "assistant": "assistant"}


def read(fields: dict[str, Any], source: Source, where: str) -> Iterator[Record]:
    outside_id = fields.get("uuid") or (fields.get("name"), fields.get("created_at"))
    conversation = Conversation.of("claude", outside_id, fields.get("name"), source.name)

    def said(position: int, message: dict[str, Any]) -> list[Record]:
        made = derived_id("message", conversation.id, str(message.get("uuid") or position))
        at = exported(message.get("created_at"), fields.get("created_at")) or source.modified
        return [Said(conversation, made, _ROLES[message["sender"]], _text(message), at)]

    for position, message in enumerate(fields["chat_messages"]):
        yield from guarded(partial(said, position, message), where)


def _text(message: dict[str, Any]) -> str:
    # The top-level text can be a placeholder for a block that the export does not support.
    blocks = message.get("content") or [{"type": "text", "text": message.get("text")}]
    texts = [block.get("text") for block in blocks if block.get("type") == "text"]
    for attachment in message.get("attachments") or []:
        if extracted := attachment.get("extracted_content"):
            texts.append(f"[Attached: {attachment.get('file_name') or 'pasted text'}]\n{extracted}")
    return "\n\n".join(filter(None, texts))
