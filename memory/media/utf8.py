"""Bytes become text in one way: as UTF-8, with or without a BOM, or not at all."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, TextIO

from hitherto.memory.errors import InputError


@contextmanager
def reading(data: IO[bytes], name: object, *, newline: str | None = None) -> Iterator[TextIO]:
    """Open a stream as UTF-8 text, and close it afterwards. `name` is used in the error if it is not UTF-8."""
    try:
        with io.TextIOWrapper(data, "utf-8-sig", newline=newline) as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{name} is not UTF-8 text. Save it again as UTF-8.") from None


def decoded(data: bytes, name: object) -> str:
    with reading(io.BytesIO(data), name) as file:
        return file.read()
