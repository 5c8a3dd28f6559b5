"""Notes, PDFs and Word documents. A file becomes a session, and each paragraph or page a message that begins with
where it stands."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import islice
from urllib.parse import unquote

from hitherto.memory.errors import InputError
from hitherto.memory.ids import derived_id
from hitherto.memory.importers.parsing import front_matter, note_debris, paragraphs, timestamps
from hitherto.memory.importers.parsing.sources import Source
from hitherto.memory.importers.parsing.timestamps import DateOrder
from hitherto.memory.importers.records import Conversation, Record, Said, Skipped
from hitherto.memory.media import markup, pdf
from hitherto.memory.secrets.masking import mask
from hitherto.memory.text import clip, folded, one_line

# The speaker of a PDF or a Word document, which may be anybody's words. Without the brackets, a query could name it.
DOCUMENT = "[document]"
SCANNED = (
    "It is a scan, and an import sends nothing to a model. Attach it to a message instead, or run OCR on it first."
)
_LINE = 1_000_000  # characters; a longer line is cut
_NAMES = 10  # of a note, its aliases included, that stand before each paragraph
_OUTLINES = ("journals", "pages")  # Logseq's folders, whose notes have bullets and no blank lines
_NEXT_BLOCK = re.compile(r"(?<![:：?？])\n(?=- )")
_UNTITLED = re.compile(r"[\W\d_]*(?:[a-z]|notes?|index|untitled|未命名|年\d+月\d+日)?[\W\d_]*", re.IGNORECASE)
_DATE_IN_NAME = re.compile(
    r"(?<!\d)((?:19|20)\d\d)(?:[-_. 年](\d\d?)[-_. 月](\d\d?)(?!\d)|(\d\d)(\d\d)(?:\d{4}|\d{6})?(?!\d))"
)


def session_id(path: str) -> str:
    return derived_id("session", "notes", path)


def stem(file_name: str, paragraph: str) -> str:
    """The start of a paragraph's id. It uses the file's name, not its path, so a copied folder gives the same ids."""
    return derived_id("message", "notes", file_name, one_line(paragraph))[:11]


def heading_mark(headings: str) -> str:
    """The end of a paragraph's id, after its stem."""
    return derived_id("message", one_line(headings))[-4:]


def page_mark(file_name: str, page: int) -> str:
    """The id ending that release 0.1 gave a PDF's page, by which those pages are recognised."""
    return heading_mark(f"{file_name}, page {page}")


def read(source: Source, order: DateOrder | None = None) -> Iterator[Record]:
    with source.text() as file:
        about, lines = front_matter.read(iter(lambda: file.readline(_LINE), ""))
        try:
            at = timestamps.typed(about.date, order or timestamps.order_of([("in its front matter", about.date)]))
        except InputError as error:
            at = None
            yield Skipped(str(error), source.name)
        note = _Note(source, about.title, about.aliases, at)
        if about.text:  # release 0.1 made paragraphs of the front matter as it was written
            yield note.said("", about.text, formerly=about.written.split("\n\n"))
        for headings, written in paragraphs.under_headings(lines):
            if text := note_debris.without(written):
                blocks = _blocks(text) if source.file.parent.name in _OUTLINES else [text]
                yield from (note.said(headings, each, formerly=dict.fromkeys([written, text])) for each in blocks)
            else:
                yield Skipped(note_debris.WORDLESS, source.name)


def _blocks(outline: str) -> list[str]:
    """Split an outline into top-level bullets with their children, unless that would part a secret from its label."""
    if not outline.startswith("- ") or "\n```" in outline:
        return [outline]
    blocks = _NEXT_BLOCK.split(outline)
    return blocks if "\n".join(map(mask, blocks)) == mask(outline) else [outline]


def read_word(source: Source) -> Iterator[Record]:
    with source.binary() as data:
        if not (markdown := markup.from_word(data)):
            raise InputError("It has no text, only pictures or nothing.")
    note = _Note(source)
    for headings, text in paragraphs.under_headings(markdown.splitlines()):
        yield replace(note.said(headings, text), speaker=DOCUMENT)


def read_pdf(source: Source) -> Iterator[Record]:
    found, note = False, _Note(source)
    with source.binary() as data:
        for number, page in enumerate(pdf.pages(data), 1):
            if page.text:
                found, place = True, f"{source.file.name}, page {number}"
                said = note.said(place, page.text)
                made = f"{said.stem}{heading_mark(f'{place} by PDFium')}"
                yield replace(said, id=made, text=f"{place}\n{page.text}", speaker=DOCUMENT, page=number)
            if page.is_scan or not page.text:
                reason = "It is a scanned page." if page.is_scan else "It is a page with no text."
                yield Skipped(reason, f"{source.name}, page {number}")
    if not found:
        raise InputError(SCANNED)


class _Note:
    """Makes the messages of one file."""

    def __init__(
        self, source: Source, title: str | None = None, aliases: Iterable[str] = (), at: datetime | None = None
    ) -> None:
        name, own = source.file.name, _title_in(source)
        self._conversation = Conversation(session_id(source.name), clip(name, 150), title or own, source.name)
        self._first_name, self._at = source.first_name or name, at or _date_in(source) or source.modified
        given = (clip(each, 100) for each in (title, source.suffix and own, *aliases) if each)
        self._names = {_plain(each): each for each in given if not _UNTITLED.fullmatch(each)}

    def said(self, headings: str, body: str, formerly: Iterable[str] = ()) -> Said:
        start, line = stem(self._first_name, body), self._first_line(headings, body)
        others = tuple(stem(self._first_name, each) for each in formerly if each != body)
        made, text = start + heading_mark(headings or line), f"{line}\n{body}" if line else body
        return Said(
            self._conversation, made, "user", text, self._at, start, headings=headings, body=body, formerly=others
        )

    def _first_line(self, headings: str, body: str) -> str:
        """The headings, and those of the note's names that they lack."""
        there = _plain(headings or body[:300])
        lacking = (name for plain, name in self._names.items() if (plain not in there if headings else plain != there))
        first, *others = [*filter(None, [headings]), *islice(lacking, _NAMES)] or [""]
        return f"{first} ({', '.join(others)})" if others else first


def _plain(name: str) -> str:
    return f" {one_line(re.sub(r'[-_.,:;!?()/]', ' ', folded(name)))} "


def _title_in(source: Source) -> str:
    """The title in a file name, undoing Logseq's escapes, Notion's id suffix and macOS's decomposed accents."""
    name = re.sub(r" [0-9a-f]{32}$", "", unquote(source.file.stem).replace("___", "/"))
    return unicodedata.normalize("NFC", name)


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
