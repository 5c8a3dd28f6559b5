"""Cutting a long text into spans that the embedding model reads whole."""

import re
from collections.abc import Iterator

from hitherto.memory.text import CJK

LENGTH = 480  # Latin characters, which make about 120 tokens
OVERLAP = 40  # where a cut falls inside a sentence, so that no name or id is lost in it
_CJK = re.compile(f"[{CJK}]")
_SENTENCE_END = re.compile(r"(?<!\d)[.!?]\s+|[。！？；\n]\s*")
_PAUSE = re.compile(r"[\s，、,;]+")


def width(text: str) -> int:
    """A text's length, with a Chinese character counted as the three letters that it is worth in tokens."""
    return len(text) + (0 if text.isascii() else 2 * len(_CJK.findall(text)))


def spans(text: str) -> Iterator[tuple[int, int]]:
    """Ranges that cover the text, ending with a sentence where one ends in their second half."""
    start = 0
    while start < len(text):
        window = text[start : start + LENGTH]
        while (wide := width(window)) > LENGTH:
            window = window[: len(window) * LENGTH // wide]
        stop = after = start + len(window)
        if stop < len(text):
            half = len(window) // 2
            if ends := [found.end() for found in _SENTENCE_END.finditer(window, half)]:
                stop = after = start + ends[-1]
            else:
                pauses = [start + found.end() for found in _PAUSE.finditer(window, half)]
                stop = max(pauses, default=stop)
                after = max((pause for pause in pauses if pause <= stop - OVERLAP), default=stop - OVERLAP)
        if text[start:stop].strip():
            yield start, stop
        start = after
