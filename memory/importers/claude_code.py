"""Claude Code's transcripts: what the user typed and what the model answered, without the tool traffic."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from hitherto.memory.ids import derived_id
from hitherto.memory.importers import json_stream
from hitherto.memory.importers.moments import exported
from hitherto.memory.importers.records import Conversation, Record, Said, Skipped, guarded
from hitherto.memory.importers.sources import Source

_TITLES = ("customTitle", "aiTitle", "summary")
_NOT_TYPED = re.compile(r"\s*(?:<(?:command-|local-command-|bash-|task-notification)|\[Request interrupted by user)")
_REMINDER = re.compile(r"<system-reminder>.*?(?:</system-reminder>|\Z)", re.DOTALL)


def read(source: Source) -> Iterator[Record]:
    transcript = _Transcript(source)
    with source.text() as file:
        for number, row in json_stream.lines(file):
            where = f"{source.name}, line {number}"
            if isinstance(row, dict):
                yield from guarded(partial(transcript.take, row, where), where)
            else:
                yield Skipped("It is not a whole JSON object.", where)
    yield from transcript.rest()


class _Transcript:
    """Holds a reply back while more of its rows may come, and queued text while it may still show as a message."""

    def __init__(self, source: Source) -> None:
        self._at = source.modified
        about: dict[str, Any] = {}
        with source.text() as file:
            for _, row in json_stream.lines(file):
                if isinstance(row, dict):
                    about |= {name: row[name] for name in (*_TITLES, "sessionId") if row.get(name)}
        title = next(filter(None, map(about.get, _TITLES)), None)
        self._conversation = Conversation.of("code", about.get("sessionId", source.file.stem), title, source.name)
        self._reply: tuple[object, Said, set[str]] | None = None
        self._queued: dict[str, Said] = {}

    def take(self, row: dict[str, Any], where: str) -> Iterator[Record]:
        self._at = exported(row.get("timestamp")) or self._at
        kind, attachment = row.get("type"), row.get("attachment") or {}
        if any(map(row.get, ("isMeta", "isCompactSummary", "isSidechain", "isApiErrorMessage"))):
            yield Skipped("It is a summary, a side task or a note of the program's own.", where)
        elif kind == "queue-operation" and row.get("operation") == "enqueue":
            if said := self._said("user", row.get("content"), f"{row.get('timestamp')} {row.get('sessionId')}"):
                self._queued[said.text] = said
        elif kind == "attachment" and attachment.get("type") == "queued_command":
            yield from self._typed(self._said("user", attachment.get("prompt"), row["uuid"]), where)
        elif kind == "user":
            yield from self._typed(self._said("user", row["message"]["content"], row["uuid"]), where)
        elif kind == "assistant" and (said := self._said("assistant", row["message"]["content"], row["uuid"])):
            yield from self._answered(said, row["message"].get("id") or said.id)
        else:
            yield Skipped("It is a tool call or its result." if kind == "assistant" else "It is not a message.", where)

    def rest(self) -> Iterator[Said]:
        yield from self._finished_reply()
        yield from self._queued.values()
        self._queued = {}

    def _typed(self, said: Said | None, where: str) -> Iterator[Record]:
        if said is None:
            yield Skipped("It is a command, or a tool's result.", where)
        elif queued := self._queued.pop(said.text, None):
            yield from (*self._finished_reply(), queued)
        else:
            yield from (*self.rest(), said)

    def _answered(self, said: Said, reply_id: object) -> Iterator[Said]:
        if not self._reply or self._reply[0] != reply_id:
            yield from self._finished_reply()
            self._reply = reply_id, said, {said.id}
        elif said.id not in self._reply[2]:
            _, earlier, rows = self._reply
            self._reply = reply_id, replace(earlier, text=f"{earlier.text}\n\n{said.text}"), rows | {said.id}

    def _finished_reply(self) -> list[Said]:
        reply, self._reply = self._reply, None
        return [reply[1]] if reply else []

    def _said(self, role: str, content: Any, outside_id: str) -> Said | None:
        texts = [content] if isinstance(content, str) else [b["text"] for b in content or [] if b["type"] == "text"]
        if role == "user":
            texts = [_REMINDER.sub("", text) for text in texts if not _NOT_TYPED.match(text)]
        text = "\n\n".join(texts).strip()
        # Without the session's id, because a resumed conversation repeats its rows in a new file.
        return (
            Said(self._conversation, derived_id("message", "code", outside_id), role, text, self._at) if text else None
        )
