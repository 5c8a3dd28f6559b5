"""What ChatGPT knew of the user, as facts: the memories that it saved, and their custom instructions."""

import json
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from hitherto.memory.importers.parsing.timestamps import exported
from hitherto.memory.importers.records import Record, Said, Skipped, Stated

# Our key, the field with the user's words alone, and the one that wraps them in directions to the model.
_CUSTOM = [
    ("chatgpt_profile", "about_user_message", "user_profile"),
    ("chatgpt_instructions", "about_model_message", "user_instructions"),
]
_FENCED = re.compile(r"```(.*)```", re.DOTALL)
_ENTRY = re.compile(r"^\d+\. (?:\[(\d{4}-\d\d-\d\d)\]\.? )?(.+?)(?=^\d+\. |\Z)", re.MULTILINE | re.DOTALL)
_WITHDRAWN = "It asks ChatGPT to forget something. Use `hitherto forget` if that was imported."


def saved(text: str, at: datetime, asked: Said | None, where: str) -> Iterator[Record]:
    """A message to the `bio` tool, which is a sentence or a command in JSON."""
    call = json.loads(text) if text.lstrip().startswith("{") else {"cmd": "add", "contents": [text]}
    for memory in call["contents"]:
        if "add" in call["cmd"] and not re.match(r"\s*(?:forget\b|忘记|忘掉)", memory, re.IGNORECASE):
            yield Stated(memory, None, at, where, source=asked)
        else:
            yield Skipped(_WITHDRAWN, where)


def in_context(content: dict[str, Any], metadata: dict[str, Any], at: datetime, where: str) -> Iterator[Record]:
    """What a hidden message at the start of a conversation says of the user."""
    for key, bare, wrapped in _CUSTOM:
        text = (metadata.get("user_context_message_data") or {}).get(bare)
        if not text and (text := content.get(wrapped)) and (fenced := _FENCED.search(text)):
            text = fenced[1]
        if text and text.strip():
            yield Stated(text, key, at, where, standing=True)
    for day, memory in _ENTRY.findall(str(content.get("model_set_context") or "")):
        yield Stated(memory.strip(), None, exported(day) or at, where)
