"""Telling a file's format by its content, and reading it as that."""

import re
from collections.abc import Iterator
from functools import partial
from typing import Any

from hitherto.memory.errors import InputError
from hitherto.memory.importers import chatgpt, claude, claude_code, fact_files, json_stream, moments, notes
from hitherto.memory.importers.moments import DateOrder
from hitherto.memory.importers.records import Exported, Record, Skipped, guarded
from hitherto.memory.importers.sources import Source

CONVERSATIONS = {"mapping": chatgpt.read, "chat_messages": claude.read}  # by a field that only that product has
_HEAD = 1 << 16
_JSON = re.compile(r'\{\s*["}]|\[\s*(?:[{"]|\[\s*[\[{"]|\w+\s*,\s*[{"]|\]?\s*$)')  # but not "[[a link]]" or "[ ] to do"
_OBJECT_A_LINE = re.compile(r"\}\s*\n\s*\{")
_OWN = re.compile(r'\{\s*(?:"format":[^,]*,\s*)?"type":\s*"hitherto"')
_CLAUDE_CODE = re.compile(r'"(?:sessionId|parentUuid|leafUuid)"\s*:|"file-history-snapshot"')
_ZIP_LINK = re.compile(r'"[^"\s]*?([\w.-]+\.zip)\b')


def read(source: Source, order: DateOrder | None) -> Iterator[Record]:
    with source.text() as file:
        head = file.read(_HEAD)
    start = head.lstrip()
    if "\0" in head:
        raise InputError("It has NUL bytes, so it is binary or UTF-16. Save it again as UTF-8 text.")
    if not start and len(head) < _HEAD:
        raise InputError("It is empty.")
    if _OWN.search(start[:200]):
        return _own(source, by_line=start[0] != "[")
    if sum([start[:1] == "{", source.suffix in (".jsonl", ".ndjson"), bool(_OBJECT_A_LINE.search(head))]) >= 2:
        return claude_code.read(source) if _CLAUDE_CODE.search(head) else _each(source, order, by_line=True)
    if _JSON.match(start) or source.suffix == ".json":
        return _each(source, order, by_line=False) if start[:1] == "[" else _document(source, order, head)
    header = fact_files.header_in(head.splitlines(keepends=True)[: 1 if source.suffix == ".md" else None])
    if source.suffix in (".csv", ".tsv") or (header and len(header[2]) > 1 and _known(header[2])):
        return fact_files.from_csv(source, order)
    if re.match(r"<(?:!doctype|html|\?xml)|%pdf|\{\\rtf", start, re.IGNORECASE):
        raise InputError("It is a web page or a document, not Markdown or plain text.")
    return notes.read(source)


def _known(names: list[str]) -> bool:
    """Whether a row is surely a header, in a file that is not named as CSV. A Markdown table is a note."""
    return bool(names[0]) and not {"key", *fact_files.DATE}.isdisjoint(names)


def _own(source: Source, *, by_line: bool) -> Iterator[Record]:
    for where, value in _values(source, by_line=by_line):
        yield Exported(value, where) if isinstance(value, dict) else Skipped("It is not a whole JSON object.", where)


def _each(source: Source, order: DateOrder | None, *, by_line: bool) -> Iterator[Record]:
    for where, value in _values(source, by_line=by_line):
        if order is None and isinstance(value, dict) and fact_files.is_fact(value):
            rows = ((at, row) for at, row in _values(source, by_line=by_line) if isinstance(row, dict))
            order = moments.order_of((at.rpartition(", ")[2], fact_files.date_in(row)) for at, row in rows)
        yield from _record(value, source, order, where)


def _values(source: Source, *, by_line: bool) -> Iterator[tuple[str, Any]]:
    with source.text() as file:
        for number, value in json_stream.lines(file) if by_line else enumerate(json_stream.items(file), 1):
            yield f"{source.name}, {'line' if by_line else 'item'} {number}", value


def _document(source: Source, order: DateOrder | None, head: str) -> Iterator[Record]:
    with source.text() as file:
        value = json_stream.document(file)
    if not isinstance(value, dict):
        raise InputError("Its JSON is neither an array nor an object.")
    if not value.keys().isdisjoint(CONVERSATIONS):
        return _record(value, source, order, source.name)
    if _CLAUDE_CODE.search(head):
        return claude_code.read(source)
    if "http" in head and "conversations" in head and (zips := list(dict.fromkeys(_ZIP_LINK.findall(head)))):
        wanted = ", ".join(name for name in zips if "conversations" in name) or "the conversations zip"
        raise InputError(f"It only lists the downloads of a Claude.ai export. Fetch {wanted} and import that.")
    if fact_files.is_fact(value) and fact_files.columns(value).keys() <= {"key", *fact_files.TEXT, *fact_files.DATE}:
        return _record(value, source, order or moments.order_of([("line 1", fact_files.date_in(value))]), source.name)
    return fact_files.from_object(value, source)


def _record(value: Any, source: Source, order: DateOrder | None, where: str) -> Iterator[Record]:
    if not isinstance(value, dict):
        return iter([Skipped("It is not a whole JSON object.", where)])
    for mark, reader in CONVERSATIONS.items():
        if mark in value:
            return guarded(partial(reader, value, source, where), where)
    if fact_files.is_fact(value):
        return guarded(partial(fact_files.from_row, value, order, where), where)
    return iter([Skipped("It is neither a conversation nor a fact with a value or text.", where)])
