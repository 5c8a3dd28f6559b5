"""Telling a file's format by its content, and reading it as that."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import Any, Literal

from hitherto.memory.errors import InputError
from hitherto.memory.importers.parsing import csv_rows, json_stream, timestamps
from hitherto.memory.importers.parsing.columns import DATE, TEXT, columns, has_text, is_message
from hitherto.memory.importers.parsing.sources import Source
from hitherto.memory.importers.parsing.timestamps import DateOrder
from hitherto.memory.importers.readers import (
    chat_rows,
    chatgpt,
    claude,
    claude_code,
    codex,
    deepseek,
    fact_files,
    gemini,
    librechat,
    mail,
    note_files,
    open_webui,
    other_memories,
    telegram,
    whatsapp,
)
from hitherto.memory.importers.records import BROKEN, TOOL, Exported, Record, Skipped, guarded
from hitherto.memory.media import markup, pdf

Reader = Callable[[dict[str, Any], Source, str], Iterable[Record]]
Rows = Callable[[], Iterable[tuple[str, Any]]]  # each value with its place, from the start on every call
Format = Literal["document", "mail", "whatsapp", "tool output", "own", "lines", "array", "object", "csv"]

CONVERSATIONS: dict[str, Reader] = {"mapping": chatgpt.read, "chat_messages": claude.read}  # by a field of its own
_BY_SHAPE = (telegram, deepseek, librechat, open_webui)
_LISTS = ("results", "memories", "entities", "relations", "conversations", "chats")  # that an object may only wrap
_UNKNOWN = "It is neither a conversation nor a fact with a value or text."
_MARKDOWN = (".md", ".markdown")
_HEAD = 1 << 16
_JSON = re.compile(r'\{\s*["}]|\[\s*(?:[{"]|\[\s*[\[{"]|\w+\s*,\s*[{"]|\]?\s*$)')  # but not "[[a link]]" or "[ ] to do"
_OBJECT_A_LINE = re.compile(r"\}\s*\n\s*\{")
_OWN = re.compile(r'\{\s*(?:"format":[^,]*,\s*)?"type":\s*"hitherto"')
_CLAUDE_CODE = re.compile(r'"(?:parentUuid|leafUuid)"\s*:|"file-history-snapshot"')
_ZIP_LINK = re.compile(r'"[^"\s]*?([\w.-]+\.zip)\b')


def read(source: Source, order: DateOrder | None) -> Iterator[Record]:
    """A file's records. If it has some, but none of a known kind, this ends with an error."""
    known, cause = False, None
    for record in _records(source, order):
        if isinstance(record, Skipped) and record.foreign:
            cause = cause or record
        else:
            known = True
        yield record
    if cause and not known:
        first = "" if cause.where == source.name else "No record in it has a format that is known. The first: "
        raise InputError(first + cause.reason)


def is_document(source: Source, *, may_be_empty: bool) -> bool:
    """Whether a file is a note, a PDF or a Word document."""
    return _format(source, may_be_empty=may_be_empty) == "document"


def is_text(source: Source) -> bool:
    return _binary_reader(source) is None


def is_chat(source: Source) -> bool:
    """Whether a file that could pass for a note has other people's messages."""
    return is_text(source) and _chat_format(source) is not None


def read_document(source: Source, order: DateOrder | None) -> Iterator[Record]:
    if reader := _binary_reader(source):
        return reader(source)
    return note_files.read(source, order) if _head(source) else iter(())


def _records(source: Source, order: DateOrder | None) -> Iterator[Record]:
    match _format(source, may_be_empty=False):
        case "document":
            return read_document(source, order)
        case "mail":
            return mail.read(source)
        case "whatsapp":
            return whatsapp.read(source, order)
        case "tool output":
            return iter([Skipped(TOOL, source.name)])
        case "own":
            return _own(source, by_line=_head(source).lstrip()[0] != "[")
        case "lines":
            is_transcript = bool(_CLAUDE_CODE.search(_head(source)))
            return _listed(partial(_values, source, by_line=True), source, order, is_transcript=is_transcript)
        case "array":
            return _listed(partial(_values, source, by_line=False), source, order)
        case "object":
            return _document(source, order, _head(source))
        case "csv":
            return _each(partial(csv_rows.rows, source), source, order)


def _format(source: Source, *, may_be_empty: bool) -> Format:
    if not is_text(source):
        return "document"
    if chat := _chat_format(source):
        return chat
    start = (head := _head(source)).lstrip()
    if not start and len(head) < _HEAD and not may_be_empty:
        raise InputError("It is empty.")
    if source.file.parent.name == "tool-results" and not source.chosen:
        return "tool output"
    if _OWN.search(start[:200]):
        return "own"
    is_markdown = source.suffix in _MARKDOWN  # a note may begin with anything, even with JSON or HTML
    if (
        not is_markdown
        and sum([start[:1] == "{", source.suffix in (".jsonl", ".ndjson"), bool(_OBJECT_A_LINE.search(head))]) >= 2
    ):
        return "lines"
    if (_JSON.match(start) and not is_markdown) or source.suffix == ".json":
        return "array" if start[:1] == "[" else "object"
    header = csv_rows.header_in(head.splitlines(keepends=True)[: 1 if source.suffix == ".md" else None])
    if source.suffix in (".csv", ".tsv") or (header and len(header[2]) > 1 and _known(header[2])):
        return "csv"
    if not is_markdown and re.match(r"<(?:!doctype|html|\?xml)|\{\\rtf", start, re.IGNORECASE):
        raise InputError("It is a web page or a document, not Markdown or plain text. Export it as JSON or as text.")
    return "document"


def _binary_reader(source: Source) -> Callable[[Source], Iterator[Record]] | None:
    if pdf.is_pdf(start := _start(source)) or source.suffix == ".pdf":
        return note_files.read_pdf
    if start.startswith(markup.OLD_OFFICE):
        raise InputError(markup.NOT_DOCX)
    return note_files.read_word if start.startswith(b"PK\3\4") or source.suffix == ".docx" else None


def _chat_format(source: Source) -> Format | None:
    if source.suffix in (*_MARKDOWN, ".csv", ".tsv") and "whatsapp" not in source.file.name.lower():
        return None  # a diary can have the shape of a chat
    if mail.recognises(source, _start(source)):
        return "mail"
    return "whatsapp" if whatsapp.recognises(source, _head(source)) else None


def _start(source: Source) -> bytes:
    with source.binary() as data:
        return data.read(_HEAD // 4)


def _head(source: Source) -> str:
    with source.text() as file:
        head = file.read(_HEAD)
    if "\0" in head:
        raise InputError("It has NUL bytes, so it is binary or UTF-16. Save it again as UTF-8 text.")
    return head


def _known(names: list[str]) -> bool:
    """Whether a row is surely a header, in a file that is not named as CSV. A Markdown table is a note."""
    has_speaker = is_message(names) and all(len(name) < 20 for name in names)
    return bool(names[0]) and (has_speaker or not {"key", *DATE}.isdisjoint(names))


def _own(source: Source, *, by_line: bool) -> Iterator[Record]:
    for where, value in _values(source, by_line=by_line):
        yield Exported(value, where) if isinstance(value, dict) else Skipped(BROKEN, where)


def _values(source: Source, *, by_line: bool) -> Iterator[tuple[str, Any]]:
    with source.text() as file:
        for number, value in json_stream.lines(file) if by_line else enumerate(json_stream.items(file), 1):
            yield f"{source.name}, {'line' if by_line else 'item'} {number}", value


def _listed(rows: Rows, source: Source, order: DateOrder | None, *, is_transcript: bool = False) -> Iterator[Record]:
    """Choose the reader for a list of rows. Some formats are recognised from the first rows, and others row by row."""
    first = next(filter(_is_marked, (row for _, row in islice(_until_broken(rows), 3) if isinstance(row, dict))), {})
    if codex.recognises(first):
        return codex.read(rows(), source)
    if gemini.is_session(first):
        return gemini.read_session(rows(), source)
    if is_transcript or claude_code.recognises(first):
        return claude_code.read(rows, source)
    if gemini.is_activity(first):
        return gemini.read_activity(rows(), source)
    if other_memories.is_mem0(first):
        return other_memories.read_mem0(rows)
    if other_memories.is_graph(first):
        return other_memories.read_graph(rows())
    return _each(rows, source, order)


def _until_broken(rows: Rows) -> Iterator[tuple[str, Any]]:
    with suppress(InputError):  # the reader meets it again, after the rows before it
        yield from rows()


def _is_marked(row: dict[str, Any]) -> bool:
    products = (codex.recognises, claude_code.recognises, gemini.is_session, gemini.is_activity)
    return any(test(row) for test in (*products, other_memories.is_mem0, other_memories.is_graph))


def _document(source: Source, order: DateOrder | None, head: str) -> Iterator[Record]:
    with source.text() as file:
        value = json_stream.document(file)
    if not isinstance(value, dict):
        raise InputError("Its JSON is neither an array nor an object.")
    if telegram.recognises(value):
        yield from telegram.read(value, source, source.name)
        return
    if value.keys().isdisjoint(CONVERSATIONS):
        if has_text(names := columns(value)) and names.keys() <= {"key", *TEXT, *DATE}:
            yield from _each(lambda: [(source.name, value)], source, order)
            return
        if not (_is_record(value) or _wrapped(value, source)):
            yield from _object(value, source, head)
            return
    yield from _listed(lambda: _wrapped(value, source) or [(source.name, value)], source, order)


def _object(value: dict[str, Any], source: Source, head: str) -> Iterator[Record]:
    if "http" in head and "conversations" in head and (zips := list(dict.fromkeys(_ZIP_LINK.findall(head)))):
        wanted = ", ".join(name for name in zips if "conversations" in name) or "the conversations zip"
        raise InputError(f"It only lists the downloads of a Claude.ai export. Fetch {wanted} and import that.")
    if not (doubt := fact_files.doubt(value, source, is_row=False)):
        yield from fact_files.from_object(value, source)
        return
    yield Skipped(doubt, source.name, foreign=True)


def _is_record(value: dict[str, Any]) -> bool:
    is_said = is_message(columns(value)) and not value.keys().isdisjoint({"text", "content"})
    return is_said or bool(_reader(value, None)) or _is_marked(value)


def _wrapped(value: dict[str, Any], source: Source) -> list[tuple[str, Any]]:
    lists = [] if _reader(value, None) else [name for name in _LISTS if isinstance(value.get(name), list)]
    rows = [(f"{source.name}, {name} {place}", row) for name in lists for place, row in enumerate(value[name], 1)]
    return rows if any(isinstance(row, dict) for _, row in rows) else []


def _reader(value: dict[str, Any], order: DateOrder | None) -> Reader | None:
    """The reader of an object that is a whole conversation."""
    for product in _BY_SHAPE:
        if product.recognises(value):
            return product.read  # type: ignore[no-any-return]
    for mark, reader in CONVERSATIONS.items():
        if mark in value:
            return reader
    return partial(chat_rows.read, order=order) if chat_rows.recognises(value) else None


def _each(rows: Rows, source: Source, order: DateOrder | None) -> Iterator[Record]:
    chat = chat_rows.Chat(source)
    for where, row in rows():
        if not isinstance(row, dict):
            yield row if isinstance(row, Skipped) else Skipped(BROKEN, where, foreign=True)
        elif reader := _reader(row, order):
            yield from guarded(partial(reader, row, source, where), where)
        elif not (is_said := is_message(names := columns(row))) and not has_text(names):
            yield Skipped(_UNKNOWN, where, foreign=True)
        elif not is_said and (doubt := fact_files.doubt(row, source, is_row=True)):
            yield Skipped(doubt, where, foreign=True)
        else:
            order = order or timestamps.order_of(chat_rows.dates(rows()))
            yield from guarded(partial(chat.take if is_said else fact_files.from_row, row, order, where), where)
