"""Gemini: the activity list of Google Takeout, and the sessions of Gemini CLI."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import partial
from html.parser import HTMLParser
from itertools import groupby
from typing import Any

from hitherto.memory.ids import derived_id
from hitherto.memory.importers.parsing import branches, injected_text
from hitherto.memory.importers.parsing.sources import Source
from hitherto.memory.importers.parsing.timestamps import exported
from hitherto.memory.importers.records import (
    BROKEN,
    FILE,
    HIDDEN,
    REASONING,
    TOOL,
    Conversation,
    Record,
    Said,
    Skipped,
    guarded,
    texts_in,
)

_PROMPTED = re.compile(r"Prompted\s")
_LABEL = re.compile(r"[^:：\n]{2,30}[:：]\s*")  # as other languages have it, such as "Eingegebener Prompt: "
_QUOTED_FILES = re.compile(r"\s*--- Content from referenced files ---.*", re.DOTALL)


def is_activity(first: dict[str, Any]) -> bool:
    return {"header", "title", "time"} <= first.keys()


def read_activity(rows: Iterable[tuple[str, Any]], source: Source) -> Iterator[Record]:
    """Takeout lists exchanges newest first and names no conversation, so each day becomes one."""

    def time(row: tuple[str, Any]) -> datetime:
        return (exported(row[1].get("time") if isinstance(row[1], dict) else None) or source.modified).astimezone()

    for day, of_the_day in groupby(rows, lambda row: time(row).date()):
        conversation = Conversation.of("gemini", day, f"Gemini, {day}", source.name)
        for where, row in sorted(of_the_day, key=time):
            yield from guarded(partial(_exchange, row, conversation, time((where, row)), where), where)


def _exchange(row: dict[str, Any], conversation: Conversation, at: datetime, where: str) -> Iterator[Record]:
    answer = "\n\n".join(_Html.text_of(item["html"]) for item in row.get("safeHtmlItem") or [])
    label = _PROMPTED.match(row["title"]) or _LABEL.match(row["title"])
    if not re.search("Gemini|Bard", row["header"]):
        yield Skipped("It is the activity of another Google product.", where, foreign=True)
    elif not (answer or label):
        yield Skipped("It is not a message.", where)
    else:
        asked = row["title"][label.end() if label else 0 :]
        for role, text in (("user", asked), ("assistant", answer)):
            if text:
                yield Said(conversation, derived_id("message", "gemini", row["time"], asked, role), role, text, at)
        yield from (Skipped(FILE, where) for _ in row.get("attachedFiles") or [])


def is_session(first: dict[str, Any]) -> bool:
    return {"sessionId", "projectHash"} <= first.keys()


def read_session(rows: Iterable[tuple[str, Any]], source: Source) -> Iterator[Record]:
    """A session is one object, or lines that add, replace and rewind its messages."""
    about: dict[str, Any] = {}
    messages: dict[str, list[Record]] = {}

    def take(row: dict[str, Any], where: str) -> Iterator[Record]:
        change = row.get("$set", row)
        if "$rewindTo" in row:
            while row["$rewindTo"] in messages and messages.popitem():
                yield Skipped(branches.OFF_BRANCH, where)
        elif "type" in row:
            messages[row["id"]] = list(_turn(row, about, source, where))
        elif "$set" in row or is_session(row):
            about.update({name: change[name] for name in ("sessionId", "summary", "kind") if name in change})
            for place, each in enumerate(change.get("messages") or []):
                yield from guarded(partial(take, {"id": str(place)} | each, where), where)
        else:
            yield Skipped("It is not a message.", where)

    for where, row in rows:
        yield from guarded(partial(take, row, where), where) if isinstance(row, dict) else [Skipped(BROKEN, where)]
    for records in messages.values():
        yield from records


def _turn(row: dict[str, Any], about: dict[str, Any], source: Source, where: str) -> Iterator[Record]:
    role = {"user": "user", "gemini": "assistant"}.get(row["type"])
    if not role or about.get("kind") == "subagent":
        yield Skipped(HIDDEN, where)
        return
    texts = texts_in(row.get("displayContent") or row.get("content"))
    text, added = injected_text.parted(texts) if role == "user" else ("".join(texts), [])
    yield from (Skipped(injected_text.REASON, where) for _ in added)
    yield from (Skipped(REASONING, where) for _ in row.get("thoughts") or [])
    yield from (Skipped(TOOL, where) for _ in row.get("toolCalls") or [])
    if role == "user" and _QUOTED_FILES.search(text):
        text = _QUOTED_FILES.sub("", text)
        yield Skipped(FILE, where)
    if text.strip():
        conversation = Conversation.of("gemini", about["sessionId"], about.get("summary"), source.name)
        at = exported(row.get("timestamp")) or source.modified
        yield Said(conversation, derived_id("message", conversation.id, str(row["id"])), role, text, at)


class _Html(HTMLParser):
    _BEFORE = {"li": "\n- ", "br": "\n", "tr": "\n", "td": " | ", "th": " | "}  # noqa: RUF012
    _BLOCK = re.compile("p|div|pre|h[1-6]|[ou]l|table|blockquote|hr")

    def __init__(self) -> None:
        super().__init__()
        self._parts: list[str] = []

    @classmethod
    def text_of(cls, html: str) -> str:
        parser = cls()
        parser.feed(html)
        parser.close()
        return re.sub(r"\n{3,}", "\n\n", re.sub(r"(?m)^- \n+", "- ", "".join(parser._parts))).strip()

    def handle_starttag(self, tag: str, attrs: object) -> None:
        self._parts.append("\n\n" if self._BLOCK.fullmatch(tag) else self._BEFORE.get(tag, ""))

    def handle_endtag(self, tag: str) -> None:
        self._parts.append("\n" if self._BLOCK.fullmatch(tag) else "")

    def handle_data(self, data: str) -> None:
        self._parts.append(data)
