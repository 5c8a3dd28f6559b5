"""Codex CLI's rollouts: what the user typed and what the model answered."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Any

from hitherto.memory.ids import derived_id
from hitherto.memory.importers.parsing import injected_text
from hitherto.memory.importers.parsing.sources import Source
from hitherto.memory.importers.parsing.timestamps import exported
from hitherto.memory.importers.records import (
    BROKEN,
    HIDDEN,
    REASONING,
    TOOL,
    Conversation,
    Record,
    Said,
    Skipped,
    guarded,
    project_at,
    texts_in,
)

_EDITOR_CONTEXT = re.compile(
    r"\A# (?:Context from my IDE|Files mentioned by).*?## My request(?: for Codex)?:", re.DOTALL
)


def recognises(first: dict[str, Any]) -> bool:
    return first.get("type") in ("session_meta", "response_item") and isinstance(first.get("payload"), dict)


def read(rows: Iterable[tuple[str, Any]], source: Source) -> Iterator[Record]:
    about: dict[str, Any] = {}

    def take(row: dict[str, Any], where: str) -> Iterator[Record]:
        item = row["payload"]
        if row["type"] == "session_meta" and not about:
            about.update(item, project=project_at(item.get("cwd")))
        if row["type"] != "response_item":
            yield Skipped("It is not a message.", where)  # events repeat the messages
        elif isinstance(about.get("source"), dict) and "subagent" in about["source"]:
            yield Skipped("It is a summary, a side task or a note of the program's own.", where)
        elif item["type"] != "message":
            yield Skipped(REASONING if item["type"] == "reasoning" else TOOL, where)
        elif item["role"] not in ("user", "assistant"):
            yield Skipped(HIDDEN, where)
        else:
            texts = texts_in(item["content"])
            text, added = injected_text.parted(texts) if item["role"] == "user" else ("\n\n".join(texts), [])
            yield from (Skipped(injected_text.REASON, where) for _ in added)
            if text := _EDITOR_CONTEXT.sub("", text).strip():
                outside_id = about.get("id") or source.file.stem
                conversation = Conversation.of("codex", outside_id, None, source.name, project=about.get("project"))
                made = derived_id("message", conversation.id, str(row.get("timestamp") or where), item["role"], text)
                yield Said(conversation, made, item["role"], text, exported(row.get("timestamp")) or source.modified)

    for where, row in rows:
        yield from guarded(partial(take, row, where), where) if isinstance(row, dict) else [Skipped(BROKEN, where)]
