"""JSON of any size, one array item or one line at a time.

Not ijson, although its C backend (3.6.0) parses exports 1.6 to 1.8 times as fast. One flaw there ends the whole array:
a raw tab in a string, a NaN, an integer past 64 bits, or the second half of an emoji that was cut in two. It also joins
a lone first half with the escape after it, into a character that nobody wrote. The standard decoder reads all of these.
"""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any, TextIO

from hitherto.memory.errors import InputError

DEPTH = 100
RECORD = 200_000_000  # characters of one item or line
_CHUNK = 1 << 18
_BETWEEN = re.compile(r"[\s,]*")
_DECODER = json.JSONDecoder(strict=False)
_TOO_DEEP = f"Its JSON is nested past the limit of {DEPTH} levels."
_TOO_LONG = f"One of its records is past the limit of {RECORD:,} characters."


def items(file: TextIO) -> Iterator[Any]:
    """The items of the array that the file holds."""
    text, place, count = "", 0, 0
    while not text and (chunk := file.read(_CHUNK)):
        text = chunk.lstrip()
    text = text[1:]
    while True:
        place = _BETWEEN.match(text, place).end()  # type: ignore[union-attr]  # it matches nothing, too
        if text.startswith("]", place):
            if (text[place + 1 :] + file.read(_CHUNK)).strip():
                raise InputError("It has more text after the end of its JSON array.")
            return
        try:
            item, place = _decode(text, place)
        except json.JSONDecodeError as error:
            if error.pos < len(text) - 12 and not error.msg.startswith("Unterminated"):
                raise InputError(f"Its JSON is broken in item {count + 1} ({error.msg.lower()}).") from None
            if len(text) - place > RECORD:
                raise InputError(_TOO_LONG) from None
            if not (more := file.read(max(_CHUNK, len(text) - place))):
                raise InputError(f"Its JSON is cut short after {count} whole items.") from None
            text, place = text[place:] + more, 0
        else:
            count += 1
            yield item


def lines(file: TextIO) -> Iterator[tuple[int, Any]]:
    """Each line's number and value, or the error that says why it has none."""
    for number, line in enumerate(iter(lambda: file.readline(RECORD + 1), ""), 1):
        if len(line) > RECORD:
            raise InputError(_TOO_LONG)
        if line.strip():
            try:
                yield number, _whole(line.lstrip("\ufeff"))  # files that were joined keep their marks
            except json.JSONDecodeError as error:
                yield number, error


def document(file: TextIO) -> Any:
    if len(text := file.read(RECORD + 1)) > RECORD:
        raise InputError(_TOO_LONG)
    try:
        return _whole(text)
    except json.JSONDecodeError as error:
        raise InputError(f"Its JSON is broken on line {error.lineno} ({error.msg.lower()}).") from None


def _whole(text: str) -> Any:
    value, end = _decode(text, len(text) - len(text.lstrip()))
    if text[end:].strip():
        raise json.JSONDecodeError("Extra data", text, end)
    return value


def _decode(text: str, place: int) -> tuple[Any, int]:
    try:
        value, end = _DECODER.raw_decode(text, place)
    except RecursionError:
        raise InputError(_TOO_DEEP) from None
    except ValueError as error:
        if isinstance(error, json.JSONDecodeError):
            raise
        raise json.JSONDecodeError("A number is too long", text, place) from None
    level = [value]
    for _ in range(DEPTH + 1):
        nested = [each for each in level if isinstance(each, dict | list)]
        if not nested:
            return value, end
        level = [inner for each in nested for inner in (_fields(each) if isinstance(each, dict) else each)]
    raise InputError(_TOO_DEEP)


def _fields(value: dict[str, Any]) -> Iterable[Any]:
    """A tree of messages nests once for each reply, and is read without recursion, so that depth does not count."""
    if "children" not in value:
        return value.values()
    fields: list[Any] = []
    waiting = [value]
    while waiting:
        for name, inner in waiting.pop().items():
            if name == "children" and isinstance(inner, list) and all(isinstance(child, dict) for child in inner):
                waiting += inner
            else:
                fields.append(inner)
    return fields
