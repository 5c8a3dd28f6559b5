"""Notes and PDFs. A file becomes a session, and each paragraph or page a message that begins with where it stands."""

import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import chain, islice

from hitherto.memory import pdf
from hitherto.memory.errors import InputError
from hitherto.memory.ids import derived_id
from hitherto.memory.importers import moments, paragraphs
from hitherto.memory.importers.moments import DateOrder
from hitherto.memory.importers.records import Conversation, Record, Said, Skipped
from hitherto.memory.importers.sources import Source
from hitherto.memory.text import clip, one_line

# The speaker of a PDF's pages, which are not the user's own words. Without the brackets, a query could name it.
_DOCUMENT = "[document]"
_LINE = 1_000_000  # characters; a longer line is cut
_FRONT_LINES = 200
_FIELD = re.compile(r"""([\w][\w -]*?)\s*[:=]\s*["']?(?:\[\[)?(.*?)(?:\]\])?["']?\s*""")
_DATE_FIELDS = ("date", "created", "date created", "date_created", "created_at", "creation date", "日期")
_DATE_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)(?:[-_. 年](\d\d?)[-_. 月](\d\d?)(?!\d)|(\d\d)(\d\d)(?:\d{4}|\d{6})?(?!\d))"
)


def session_id(path: str) -> str:
    return derived_id("session", "notes", path)


def stem(file_name: str, paragraph: str) -> str:
    """By the file's name and not its path, so that a copy of the folder neither repeats nor revives anything."""
    return derived_id("message", "notes", file_name, one_line(paragraph))[:11]


def heading_mark(headings: str) -> str:
    """The end of a paragraph's id, after its stem."""
    return derived_id("message", one_line(headings))[-4:]


def read(source: Source, order: DateOrder | None = None) -> Iterator[Record]:
    with source.text() as file:
        fields, lines = _front_matter(iter(lambda: file.readline(_LINE), ""))
        written = next(filter(None, map(fields.get, _DATE_FIELDS)), None)
        try:
            at = moments.typed(written, order or moments.order_of([("in its front matter", written)]))
        except InputError as error:
            at = None
            yield Skipped(str(error), source.name)
        if fields.keys() - {"title", *_DATE_FIELDS}:
            yield Skipped("It is front matter, of which only the date and the title are read.", source.name)
        yield from _said(paragraphs.under_headings(lines), source, fields.get("title"), at)


def read_pdf(source: Source) -> Iterator[Record]:
    found = False
    with source.binary() as data, tempfile.TemporaryFile() as spool:
        if ".zip!" in source.name:  # each seek would unpack it again
            shutil.copyfileobj(data, spool)
        for number, text in enumerate(pdf.pages(spool if spool.tell() else data), 1):
            found = found or bool(text)
            if text:
                page = _said([(f"{source.file.name}, page {number}", text)], source, None, None)
                yield from (replace(said, speaker=_DOCUMENT) for said in page)
            else:
                yield Skipped("It is a page with no text.", f"{source.name}, page {number}")
    if not found:
        raise InputError(pdf.SCANNED)


def _said(parts: Iterable[tuple[str, str]], source: Source, title: str | None, at: datetime | None) -> Iterator[Said]:
    name = source.file.name
    conversation = Conversation(session_id(source.name), clip(name, 150), title or source.file.stem, source.name)
    at = at or _date_in(source) or source.modified
    for headings, text in parts:
        start, whole = stem(source.first_name or name, text), f"{headings}\n{text}" if headings else text
        yield Said(conversation, start + heading_mark(headings), "user", whole, at, start, headings=headings)


def _front_matter(lines: Iterator[str]) -> tuple[dict[str, str], Iterable[str]]:
    """The plain fields between two rules at the top of a note, in YAML or TOML, and the lines after them."""
    top = list(islice(lines, _FRONT_LINES))
    marks = [line.rstrip() for line in top]
    start = next((place for place, mark in enumerate(marks) if mark), 0)
    if marks[start : start + 1] in (["---"], ["+++"]):
        end = next((place for place in range(start + 1, len(top)) if marks[place] in (marks[start], "...")), start)
        outer = [mark for mark in marks[start + 1 : end] if mark and mark[0] not in " \t-#[]"]
        if outer and all(found := [_FIELD.fullmatch(mark[:1000]) for mark in outer]):
            return {each[1].lower(): each[2] for each in found if each}, chain(top[end + 1 :], lines)
    return {}, chain(top, lines)


def _date_in(source: Source) -> datetime | None:
    """The date in a file's name, or in its place, as in 2022/01/15.md."""
    place = "-".join((*source.file.parts[-3:-1], source.file.stem))
    for found in filter(None, (*_DATE_IN_NAME.finditer(source.file.stem), _DATE_IN_NAME.fullmatch(place))):
        year, month, day = (int(part) for part in found.groups() if part)
        try:
            return datetime(year, month, day)
        except ValueError:
            continue
    return None
