"""Word documents and HTML as Markdown, which keeps their headings, lists and tables."""

import io
import re
import warnings
import zipfile
from collections.abc import Iterator
from typing import IO, Any
from xml.etree import ElementTree

from hitherto.memory.errors import InputError
from hitherto.memory.text import one_line

WORD = "application/vnd.openxmlformats-officedocument.wordprocessingml.document"
WORD_BYTES, WORD_XML = 100_000_000, 50_000_000  # of the file, and of its text with the formatting
OLD_OFFICE = b"\xd0\xcf\x11\xe0"  # how a .doc begins, and a .docx that has a password
NOT_DOCX = "It is an Office file of the old kind, or one with a password. Save it as .docx without one, or as a PDF."
_PAGE_NUMBER = re.compile(r"\W*(?:page )?\d{1,3}(?:(?: of | ?/ ?)\d{1,3})?\W*", re.IGNORECASE)
_SIGNS = {"tab": " ", "ptab": " ", "br": " ", "noBreakHyphen": "-"}


def is_word(archive: zipfile.ZipFile) -> bool:
    names = archive.namelist()
    return "[Content_Types].xml" in names and any(name.startswith("word/document") for name in names)


def from_word(file: IO[bytes]) -> str:
    """A Word document as Markdown, with tracked changes accepted, followed by its headers, footers and comments."""
    import mammoth

    if len(data := file.read(WORD_BYTES + 1)) > WORD_BYTES:
        raise InputError(f"It is over the limit of {WORD_BYTES // 10**6} MB for a Word document.")
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            if not is_word(archive):
                raise InputError("It is a zip or an Office file, but no Word document. Save it as a PDF or as text.")
            parts = (each for each in archive.infolist() if not each.filename.startswith("word/media/"))
            if sum(part.file_size for part in parts) > WORD_XML:
                raise InputError(f"Its text and formatting are over the limit of {WORD_XML // 10**6} MB.")
            margins = _margins(archive)
        html = mammoth.convert_to_html(io.BytesIO(data), convert_image=lambda _: [], include_embedded_style_map=False)
    except InputError:
        raise
    except Exception as error:  # a damaged file can make the parser fail in any way
        raise InputError("It is a damaged Word document, or one that was cut short.") from error
    return "\n\n".join(filter(None, (from_html(html.value), *margins)))


def _margins(archive: zipfile.ZipFile) -> list[str]:
    """Page headers, footers and comments, each kind under a heading. Mammoth reads only the body and its notes."""
    edges: list[str] = []
    comments: list[str] = []
    for name in sorted(archive.namelist()):
        if re.fullmatch(r"word/(?:header|footer)\d*\.xml", name):
            lines = _paragraphs(ElementTree.fromstring(archive.read(name)))
            edges += [line for line in lines if not _PAGE_NUMBER.fullmatch(line)]
        elif name == "word/comments.xml":
            for comment in ElementTree.fromstring(archive.read(name)):
                author = [value for key, value in comment.items() if key.endswith("}author") and value]
                comments += [": ".join([*author, text])] if (text := " ".join(_paragraphs(comment))) else []
    kinds = {"Page headers and footers": edges, "Comments": comments}
    return [each for title, texts in kinds.items() if texts for each in (f"# {title}", *dict.fromkeys(texts))]


def _paragraphs(part: ElementTree.Element) -> list[str]:
    texts = (one_line("".join(_pieces(paragraph))) for paragraph in part.iterfind(".//{*}p"))
    return [text for text in texts if text]


def _pieces(element: ElementTree.Element) -> Iterator[str]:
    for child in element:
        if (tag := child.tag.rpartition("}")[2]) in _SIGNS:
            yield _SIGNS[tag]
        elif tag == "t":
            yield child.text or ""
        elif tag not in ("p", "moveFrom"):  # a text box has paragraphs of its own
            yield from _pieces(child)


def from_html(html: str) -> str:
    from bs4 import BeautifulSoup
    from markdownify import MarkdownConverter

    plain: dict[str, Any] = {
        "escape_asterisks": False,
        "escape_underscores": False,
        "strip": ["img", "b", "strong", "i", "em"],
    }
    try:
        with warnings.catch_warnings(action="ignore"):
            page = BeautifulSoup(html, "html.parser")
        for unseen in page.select("head, style, script"):
            unseen.extract()
        for anchor in page.select('a[href^="#"]'):  # a table of contents, or a footnote's mark
            anchor.unwrap()
        return MarkdownConverter(heading_style="atx", table_infer_header=True, **plain).convert_soup(page).strip()
    except RecursionError:
        raise InputError("Its formatting is nested too deeply to read.") from None
