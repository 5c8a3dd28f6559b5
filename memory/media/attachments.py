"""A file that is given in a conversation, checked and read: a PDF, a Word document, a picture or text."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hitherto.memory.errors import InputError
from hitherto.memory.media import markup, pdf, pictures, utf8
from hitherto.memory.messages import Block
from hitherto.memory.text import LIMITS, clip, encodable, one_line

BYTES, MOST = 20_000_000, 10  # of one file, and files with one message
_PART = 3000  # characters of a text that are stored, and chosen for the model, as one
# The whole text of a part that stands for a picture. One with words has them on a second line.
_PICTURED = re.compile(r".*, (?:page (?P<page>\d+), a scan|a picture(?:, part (?P<part>\d+) of \d+)?)")


@dataclass(frozen=True)
class Attachment:
    name: str
    media_type: str
    data: bytes = field(repr=False)
    parts: tuple[str, ...] = field(repr=False)  # its text by page, each part beginning with where it stands
    remark: str = ""  # on what of it could not be read

    @property
    def is_picture(self) -> bool:
        return self.media_type.startswith("image/")

    @classmethod
    def of(cls, name: str, data: bytes) -> "Attachment":
        name = clip(one_line(encodable(re.sub(r"[\0-\x1f]", " ", re.split(r"[/\\]", name)[-1]))), 150) or "file"
        try:
            return _read(name, data)
        except InputError as error:
            raise InputError(f"{name} cannot be attached. {error}") from None

    @classmethod
    def from_path(cls, given: str | os.PathLike[str]) -> "Attachment":
        try:
            if not (path := Path(os.path.expanduser(given))).is_file():  # noqa: PTH111  (pathlib raises for "~nobody")
                raise InputError(f"There is no file {path} to attach.")
            with path.open("rb") as file:
                return cls.of(path.name, file.read(BYTES + 1))
        except OSError as error:
            raise InputError(f"{given} cannot be attached: {error.strerror}.") from None


Given = str | os.PathLike[str] | Attachment


def read_all(files: Given | Iterable[Given]) -> list[Attachment]:
    given = [files] if isinstance(files, str | os.PathLike | Attachment) else list(files)
    if len(given) > MOST:
        raise InputError(f"A message can have at most {MOST} files, not {len(given)}.")
    return [each if isinstance(each, Attachment) else Attachment.from_path(each) for each in given]


def is_pictured(part: str) -> bool:
    """Whether a part of a file is something to look at, and not text."""
    return bool(_PICTURED.fullmatch(part))


def picture_of(data: bytes, part: str, tokens: int) -> Block:
    found = _PICTURED.fullmatch(part)
    assert found
    if found["page"]:
        return pictures.encoded(pdf.render(data, int(found["page"]), pictures.SIDE), tokens, is_photo=True)
    return pictures.block(data, tokens, int(found["part"] or 0))


def _read(name: str, data: bytes) -> Attachment:
    if len(data) > BYTES:
        raise InputError(f"It is over the limit of {BYTES // 10**6} MB.")
    if kind := pictures.media_type(data):
        count = pictures.slices(data)
        ends = [f", part {number} of {count}" for number in range(1, count + 1)] if count > 1 else [""]
        return Attachment(name, kind, data, tuple(f"{name}, a picture{end}" for end in ends))
    if pdf.is_pdf(data[:1024]) or (data and name.lower().endswith(".pdf")):
        return _pdf(name, data)
    if data.startswith(markup.OLD_OFFICE):
        raise InputError(markup.NOT_DOCX)
    if data.startswith(b"PK\3\4") and name.lower().endswith((".docx", ".docm", ".dotx")):
        return _text(name, markup.WORD, data, markup.from_word(io.BytesIO(data)))
    if b"\0" in data:
        raise InputError("It is not a PDF, a Word document, a picture or UTF-8 text. Save it as one of those.")
    return _text(name, "text/plain", data, utf8.decoded(data, "It"))


def _text(name: str, kind: str, data: bytes, text: str) -> Attachment:
    _check_length(len(text))
    if not (parts := list(_parts(text))):
        raise InputError("It is empty." if kind == "text/plain" else "It has no text. Attach its pictures themselves.")
    places = [f"{name}, part {number}" for number in range(1, len(parts) + 1)] if len(parts) > 1 else [name]
    return Attachment(name, kind, data, tuple(map("{}\n{}".format, places, parts)))


def _pdf(name: str, data: bytes) -> Attachment:
    parts, blank, length = [], [], 0
    for number, page in enumerate(pdf.pages(io.BytesIO(data)), 1):
        _check_length(length := length + len(page.text))
        parts += [f"{name}, page {number}\n{part}" for part in _parts(page.text)]
        if page.is_scan:
            parts.append(f"{name}, page {number}, a scan")
        elif not page.text:
            blank.append(number)
    if not parts:  # only looking at them can tell
        parts, blank = [f"{name}, page {number}, a scan" for number in blank], []
    remark = f"These pages of {name} have no text to read: {clip(', '.join(map(str, blank)), 100)}." if blank else ""
    return Attachment(name, "application/pdf", data, tuple(parts), remark)


def _check_length(length: int) -> None:
    if length > LIMITS["message"]:
        raise InputError(f"Its text is over the limit of {LIMITS['message']:,} characters. Use `hitherto import`.")


def _parts(text: str) -> Iterator[str]:
    start = 0
    while start < len(text):
        stop = start + _PART
        if stop < len(text):
            breaks = (text.rfind(mark, start + _PART // 2, stop) + 1 for mark in ("\n\n", "\n", " ", "。"))
            stop = next(filter(None, breaks), stop)
        if part := text[start:stop].strip("\n").rstrip():
            yield part
        start = stop
