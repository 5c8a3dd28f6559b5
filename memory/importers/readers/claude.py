"""Claude.ai's export. It does not mark the branch on screen, so every message is taken."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from hitherto.memory.ids import derived_id
from hitherto.memory.importers.parsing.sources import Source
from hitherto.memory.importers.parsing.timestamps import exported
from hitherto.memory.importers.records import FILE, REASONING, TOOL, Conversation, Record, Said, Skipped, guarded
from hitherto.memory.messages import ATTACHED

_ROLES = {"human": "user", "assistant": "assistant"}


def read(fields: dict[str, Any], source: Source, where: str) -> Iterator[Record]:
    outside_id = fields.get("uuid") or (fields.get("name"), fields.get("created_at"))
    conversation = Conversation.of("claude", outside_id, fields.get("name"), source.name)

    def said(position: int, message: dict[str, Any]) -> Iterator[Record]:
        made = derived_id("message", conversation.id, str(message.get("uuid") or position))
        at = exported(message.get("created_at"), fields.get("created_at")) or source.modified
        parts = list(_parts(message, where))
        yield from (part for part in parts if isinstance(part, Skipped))
        text = "\n\n".join(part for part in parts if isinstance(part, str) and part)
        yield Said(conversation, made, _ROLES[message["sender"]], text, at)

    for position, message in enumerate(fields["chat_messages"]):
        yield from guarded(partial(said, position, message), where)


def _parts(message: dict[str, Any], where: str) -> Iterator[str | Skipped]:
    # The top-level text can be a placeholder for a block that the export does not support.
    for block in message.get("content") or [{"type": "text", "text": message.get("text")}]:
        if block.get("type") in ("text", "voice_note"):
            yield block.get("text") or ""
        else:
            yield _artifact(block) or Skipped(REASONING if block.get("type") == "thinking" else TOOL, where)
    attachments = message.get("attachments") or []
    for attachment in attachments:
        name, extracted = attachment.get("file_name") or "pasted text", attachment.get("extracted_content")
        yield f"{ATTACHED}{name}]\n{extracted}" if extracted else Skipped(FILE, where)
    held = {attachment.get("file_name") for attachment in attachments}
    yield from (Skipped(FILE, where) for file in message.get("files") or [] if file.get("file_name") not in held)


def _artifact(block: dict[str, Any]) -> str | None:
    """A document that a call writes, or the new words of an edit to one."""
    if block.get("type") != "tool_use" or block.get("name") not in ("artifacts", "create_file"):
        return None
    given = block.get("input") or {}
    title = given.get("title") or given.get("path") or given.get("id") or "untitled"
    if text := given.get("content") or given.get("file_text"):
        return f"[Artifact: {title}]\n{text}"
    return f"[Artifact: {title}, edited]\n{given['new_str']}" if given.get("new_str") else None
