"""A PDF through PDFium: each page's text with the values of its form, and a page as a picture."""

import ctypes
import io
import re
import threading
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from typing import IO, TYPE_CHECKING, Any

from hitherto.memory.errors import InputError
from hitherto.memory.text import clip, encodable, one_line

if TYPE_CHECKING:
    from PIL.Image import Image

BYTES, PAGES = 100_000_000, 2000
_STAMP = 100  # characters that a scanner may print on a page, such as its own name and the date
_LOCK = threading.RLock()  # PDFium crashes if two threads are in it, even for different files
_FORM = "Filled in:"
# A font draws 马 and the radical ⻢ with one glyph, and many writers record the radical. NFKC mends only Kangxi's.
_SAME: dict[int, int | str] = {
    **{code: unicodedata.normalize("NFKC", chr(code)) for code in (*range(0x2E80, 0x2FD6), *range(0xFB00, 0xFB07))},
    **{code: unicodedata.normalize("NFC", chr(code)) for code in range(0xF900, 0xFB00)},
    **str.maketrans(
        "⺠⻁⻄⻅⻆⻉⻋⻑⻓⻔⻘⻙⻚⻛⻜⻝⻢⻣⻤⻥⻦⻧⻨⻩⻪⻫⻬⻭⻮⻯⻰⻱⻲",
        "民虎西见角贝车長长门青韦页风飞食马骨鬼鱼鸟卤麦黄黾斉齐歯齿竜龙龜亀",
    ),
    **dict.fromkeys(map(ord, "\0\r"), ""),
}
_BREAK = re.compile(r"[\x02\ufffe]|(?<=[^\W\d])[\xad\u2010]\n")  # a hyphen that ends a line
Box = tuple[float, float, float, float]  # left, bottom, right and top
Boxes = dict[Box, bool]  # of a page's fields, and whether each is ticked


@dataclass(frozen=True)
class Page:
    text: str
    is_scan: bool  # what it says is in a picture


def is_pdf(start: bytes) -> bool:
    return bool(re.match(rb"(?:\xef\xbb\xbf)?\s*%PDF-", start))


def as_typed(text: str) -> str:
    """Replace ligatures and Chinese radicals with the ordinary characters that look the same."""
    return str(encodable(text.translate(_SAME)))


def pages(file: IO[bytes]) -> Iterator[Page]:
    with _opened(file) as document:
        for index in range(len(document)):
            with _LOCK, closing(document[index]) as page, closing(page.get_textpage()) as words:
                printed = _rejoined(words.get_text_range().replace("\r", "").strip())
                filled = list(_filled_in(document, page, words))
                text = as_typed("\n".join([printed, _FORM, *filled]) if filled else printed).strip()
                found = Page(text, len(printed) < _STAMP and _is_drawn(page, has_words=bool(printed)))
            yield found


def render(data: bytes, number: int, side: int) -> "Image":
    """A page, counted from 1, with this many pixels along its longer side."""
    with _opened(io.BytesIO(data)) as document, _LOCK, closing(document[number - 1]) as page:
        with closing(page.render(scale=side / max(*page.get_size(), 1))) as bitmap:
            image: Image = bitmap.to_pil().copy()
        return image


@contextmanager
def _opened(file: IO[bytes]) -> Iterator[Any]:
    import pypdfium2
    from pypdfium2 import raw

    if len(data := file.read(BYTES + 1)) > BYTES:
        raise InputError(f"It is over the limit of {BYTES // 10**6} MB for a PDF.")
    document = None
    try:
        with _LOCK:
            document = pypdfium2.PdfDocument(data)
            document.init_forms()
            if len(document) > PAGES:
                raise InputError(f"It has {len(document):,} pages, and the limit is {PAGES:,}.")
        yield document
    except pypdfium2.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InputError("It has a password. Save a copy without one, and use that.") from None
        raise InputError("It is a damaged PDF, or one that was cut short.") from error
    finally:
        with _LOCK:
            if document is not None:
                document.close()


def _rejoined(text: str) -> str:
    """A word that was split over two lines loses its hyphen. A double name, a code or an address keeps it."""

    def hyphen(found: re.Match[str]) -> str:
        before = re.split(r"\s", text[max(found.start() - 60, 0) : found.start()])[-1]
        after = re.split(r"\s", text[found.end() : found.end() + 60])[0]
        is_one_word = before[-1:].isupper() == after[:1].isupper() and not re.search(r"[-@/\d]", before + after)
        return "" if is_one_word else "-"

    return _BREAK.sub(hyphen, text)


def _is_drawn(page: Any, *, has_words: bool) -> bool:
    """Whether a page needs to be shown as a picture: it has graphics and little or no text."""
    from pypdfium2 import raw

    if not has_words:
        return any(each.type != raw.FPDF_PAGEOBJ_TEXT for each in page.get_objects())
    boxes = (each.get_bounds() for each in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(area > page.get_width() * page.get_height() / 2)


def _filled_in(document: Any, page: Any, words: Any) -> Iterator[str]:
    """A line for each field that has a value, and for each text that was typed or stuck onto the page."""
    from pypdfium2 import raw

    marks = [raw.FPDFPage_GetAnnot(page, index) for index in range(raw.FPDFPage_GetAnnotCount(page))]
    try:
        kinds = (raw.FPDF_ANNOT_WIDGET, raw.FPDF_ANNOT_FREETEXT, raw.FPDF_ANNOT_TEXT)
        placed = [(mark, _box(mark)) for mark in marks if mark and raw.FPDFAnnot_GetSubtype(mark) in kinds]
        boxes = {
            box: bool(document.formenv and raw.FPDFAnnot_IsChecked(document.formenv, mark)) for mark, box in placed
        }
        for mark, box in placed:
            if raw.FPDFAnnot_GetFlags(mark) & raw.FPDF_ANNOT_FLAG_HIDDEN:
                continue
            if raw.FPDFAnnot_GetSubtype(mark) != raw.FPDF_ANNOT_WIDGET:
                label, value = _label(words, box, boxes), _string(raw.FPDFAnnot_GetStringValue, mark, b"Contents")
            elif document.formenv:
                label, value = _field(document.formenv, mark, words, box, boxes)
            else:  # a merge of several files has lost the form, and kept its fields
                label = _label(words, box, boxes) or _string(raw.FPDFAnnot_GetStringValue, mark, b"T")
                value = _string(raw.FPDFAnnot_GetStringValue, mark, b"V").removeprefix("Off")
            if value:
                yield f"{label}: {value}" if label else value
    finally:
        for mark in marks:
            raw.FPDFPage_CloseAnnot(mark)


def _field(form: Any, mark: Any, words: Any, box: Box, boxes: Boxes) -> tuple[str, str]:
    from pypdfium2 import raw

    kind = raw.FPDFAnnot_GetFormFieldType(form, mark)
    name = _string(raw.FPDFAnnot_GetFormFieldName, form, mark)
    tooltip = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, mark)
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, mark)
    if kind in (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON):
        return tooltip or name, f"{value} ({_line(words, box, boxes)})" if boxes[box] else ""
    if kind in (raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX):  # the value may be a code for what is shown
        options = range(raw.FPDFAnnot_GetOptionCount(form, mark))
        chosen = (index for index in options if raw.FPDFAnnot_IsOptionSelected(form, mark, index))
        value = ", ".join(_string(raw.FPDFAnnot_GetOptionLabel, form, mark, index) for index in chosen) or value
    elif raw.FPDFAnnot_GetFormFieldFlags(form, mark) & raw.FPDF_FORMFLAG_TEXT_PASSWORD:
        value = ""
    return value and (tooltip or _label(words, box, boxes) or name), value


def _label(words: Any, box: Box, boxes: Boxes) -> str:
    """The words to the left of a field, or else those just above it, unless they are on another field's line."""
    left, _, right, top = box
    low, high, level = _level(box, boxes)
    start = max((other[2] for other in level if other[2] <= left + 1), default=0)
    label = one_line(words.get_text_bounded(start, low, left, high))
    if not label and not any(other[1] < top + 9 < other[3] for other in boxes):
        label = one_line(words.get_text_bounded(left, top, right, top + 12))
    return label.strip(" _.:：…")[-100:]


def _line(words: Any, box: Box, boxes: Boxes) -> str:
    """The line of text around a ticked box, with all of that line's boxes shown in place."""
    low, high, level = _level(box, boxes)
    pieces, start = [], 0.0
    for other in level:
        pieces += [words.get_text_bounded(start, low, other[0], high), "[x]" if boxes[other] else "[ ]"]
        start = other[2]
    return clip(one_line(" ".join([*pieces, words.get_text_bounded(start, low, start + 2000, high)])), 300)


def _level(box: Box, boxes: Boxes) -> tuple[float, float, list[Box]]:
    """The bottom and the top of a field's first line, and the fields on it from left to right."""
    _, bottom, _, top = box
    low, high = max(bottom + (top - bottom) * 0.3, top - 14), top - min((top - bottom) * 0.3, 6)
    return low, high, sorted(other for other in boxes if other[1] <= high and other[3] >= low)


def _box(mark: Any) -> Box:
    from pypdfium2 import raw

    raw.FPDFAnnot_GetRect(mark, at := raw.FS_RECTF())
    return min(at.left, at.right), min(at.bottom, at.top), max(at.left, at.right), max(at.bottom, at.top)


def _string(getter: Callable[..., int], *of: object) -> str:
    """PDFium gives a text's size at the first call, and the text in UTF-16 at the second."""
    buffer = ctypes.create_string_buffer(size := getter(*of, None, 0))
    getter(*of, ctypes.cast(buffer, ctypes.POINTER(ctypes.c_ushort)), size)
    return one_line(buffer.raw.decode("utf-16-le", "replace").rstrip("\0"))
