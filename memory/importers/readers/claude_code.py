"""Claude Code's transcripts: what the user typed and what the model answered, without the tool traffic."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from hitherto.memory.ids import derived_id
from hitherto.memory.importers.parsing import injected_text
from hitherto.memory.importers.parsing.sources import Source
from hitherto.memory.importers.parsing.timestamps import exported
from hitherto.memory.importers.records import BROKEN, TOOL, Conversation, Record, Said, Skipped, guarded, project_at

_TITLES = ("customTitle", "aiTitle", "summary")
Rows = Callable[[], Iterable[tuple[str, Any]]]


def recognises(first: dict[str, Any]) -> bool:
    return "parentUuid" in first or ("sessionId" in first and "type" in first and "messageId" not in first)


def read(rows: Rows, source: Source) -> Iterator[Record]:
    transcript = _Transcript(rows, source)
    for where, row in rows():
        yield from (
            guarded(partial(transcript.take, row, where), where) if isinstance(row, dict) else [Skipped(BROKEN, where)]
        )
    yield from transcript.rest()


class _Transcript:
    """Reads a transcript row by row. It buffers a reply until its last row, and queued text until it is sent."""

    def __init__(self, rows: Rows, source: Source) -> None:
        self._at = source.modified
        about: dict[str, Any] = {}
        for _, row in rows():
            if isinstance(row, dict):
                about |= {name: row[name] for name in (*_TITLES, "sessionId") if row.get(name)}
                about["cwd"] = about.get("cwd") or row.get("cwd")
        title = next(filter(None, map(about.get, _TITLES)), None)
        outside_id, project = about.get("sessionId", source.file.stem), project_at(about.get("cwd"))
        self._conversation = Conversation.of("code", outside_id, title, source.name, project=project)
        self._reply: tuple[object, Said, set[str]] | None = None
        self._queued: dict[str, Said] = {}

    def take(self, row: dict[str, Any], where: str) -> Iterator[Record]:
        self._at = exported(row.get("timestamp")) or self._at
        kind, attachment = row.get("type"), row.get("attachment") or {}
        if any(map(row.get, ("isMeta", "isCompactSummary", "isSidechain", "isApiErrorMessage"))):
            yield Skipped("It is a summary, a side task or a note of the program's own.", where)
        elif kind == "queue-operation" and row.get("operation") == "enqueue":
            said, _ = self._said("user", row.get("content"), f"{row.get('timestamp')} {row.get('sessionId')}")
            if said.text:
                self._queued[said.text] = said
        elif kind == "attachment" and attachment.get("type") == "queued_command":
            yield from self._typed(*self._said("user", attachment.get("prompt"), row["uuid"]), where)
        elif kind == "user":
            yield from self._typed(*self._said("user", row["message"]["content"], row["uuid"]), where)
        elif kind == "assistant" and (said := self._said("assistant", row["message"]["content"], row["uuid"])[0]).text:
            yield from self._answered(said, row["message"].get("id") or said.id)
        else:
            yield Skipped(TOOL if kind == "assistant" else "It is not a message.", where)

    def rest(self) -> Iterator[Said]:
        yield from self._finished_reply()
        yield from self._queued.values()
        self._queued = {}

    def _typed(self, said: Said, added: list[str], where: str) -> Iterator[Record]:
        yield from (Skipped(injected_text.REASON, where) for _ in added)
        if not said.text:
            yield from [] if added else [Skipped(TOOL, where)]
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

    def _said(self, role: str, content: Any, outside_id: str) -> tuple[Said, list[str]]:
        """A row's message, which may be empty, and what the program added to it."""
        texts = [content] if isinstance(content, str) else [b["text"] for b in content or [] if b["type"] == "text"]
        text, added = injected_text.parted(texts) if role == "user" else ("\n\n".join(texts).strip(), [])
        # Without the session's id, because a resumed conversation repeats its rows in a new file.
        return Said(self._conversation, derived_id("message", "code", outside_id), role, text, self._at), added
