"""A file that is given in a conversation, checked and read: a PDF, a picture or text."""

import io
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from hitherto.memory import pdf, pictures, utf8
from hitherto.memory.errors import InputError
from hitherto.memory.text import LIMITS, clip, encodable, one_line

BYTES, MOST = 20_000_000, 10  # of one file, and files with one message
_PART = 3000  # characters of a text that are stored, and chosen for the model, as one
_OTHER_PICTURES = re.compile(rb"....ftyp(?:hei|mif|avif)|II\*\0|MM\0\*|BM....\0\0\0\0", re.DOTALL)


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


def _read(name: str, data: bytes) -> Attachment:
    if len(data) > BYTES:
        raise InputError(f"It is over the limit of {BYTES // 10**6} MB.")
    if kind := pictures.media_type(data):
        pictures.check(data)
        return Attachment(name, kind, data, (f"{name}, a picture",))
    if pdf.is_pdf(data[:1024]) or (data and name.lower().endswith(".pdf")):
        return _pdf(name, data)
    if _OTHER_PICTURES.match(data):
        raise InputError("A picture must be a JPEG, PNG, GIF or WebP. Save it as one of those.")
    if b"\0" in data:
        raise InputError("It is not a PDF, a picture or UTF-8 text. Save it as one of those.")
    parts = list(_parts(_within_limit([utf8.decoded(data, "It")])[0]))
    if not parts:
        raise InputError("It is empty.")
    places = [f"{name}, part {number}" for number in range(1, len(parts) + 1)] if len(parts) > 1 else [name]
    return Attachment(name, "text/plain", data, tuple(map("{}\n{}".format, places, parts)))


def _pdf(name: str, data: bytes) -> Attachment:
    pages = _within_limit(pdf.pages(io.BytesIO(data)))
    if not any(pages):
        raise InputError(f"{pdf.SCANNED} Or attach its pages as pictures.")
    parts = tuple(f"{name}, page {number}\n{part}" for number, page in enumerate(pages, 1) for part in _parts(page))
    blank = clip(", ".join(str(number) for number, page in enumerate(pages, 1) if not page), 100)
    return Attachment(
        name, "application/pdf", data, parts, blank and f"These pages of {name} have no text to read: {blank}."
    )


def _within_limit(texts: Iterable[str]) -> list[str]:
    kept, length = [], 0
    for text in texts:
        kept.append(text)
        if (length := length + len(text)) > LIMITS["message"]:
            raise InputError(f"Its text is over the limit of {LIMITS['message']:,} characters. Use `hitherto import`.")
    return kept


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
