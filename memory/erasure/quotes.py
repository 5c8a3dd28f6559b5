"""Finding word-for-word copies of some texts in others, whatever their case, spacing, punctuation or Markdown."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from hitherto.memory.language.terms import content_words
from hitherto.memory.messages import ERASED
from hitherto.memory.text import CJK, is_chinese

Words = tuple[str, ...]
# Chinese has no spaces, so each character counts as a word. C++ is not C, and 100.50 is not 100.
_WORD = re.compile(rf"[{CJK}]|[^\W_{CJK}]+(?:(?<=\d)[.,]\d+)*(?:\+\+|(?<=[A-Za-z])#)?")
_YEAR_OR_ROUND = re.compile(r"(?:19|20)\d\d|[\d.,]*000")
_HEAD = 3


def words_of(text: str) -> Words:
    return tuple(map(str.casefold, _WORD.findall(text)))


def distinctive(text: str) -> bool:
    """Whether the same words elsewhere are likely to be a copy. "Berlin" and "ok" are not."""
    words = words_of(text)
    letters = "".join(words)
    if is_chinese(text):
        return len(words) >= 4
    return len(words) >= 3 or len(letters) >= 12 or (len(letters) >= 5 and any(map(str.isdigit, letters)))


def codes(text: str, digits: int) -> set[Words]:
    """The words with at least so many digits, such as a PIN or a passport's number, which say something alone."""
    numbered = (word for word in words_of(text) if sum(map(str.isdigit, word)) >= digits)
    return {(word,) for word in numbered if not _YEAR_OR_ROUND.fullmatch(word)}


def phrases(text: str) -> Iterator[Words]:
    """The text's words, and each short run of them that says something, as in "your PIN is 4471"."""
    words = words_of(text)
    yield words
    yield from codes(text, 4)
    width, joint = (4, "") if is_chinese(text) else (3, " ")
    for start in range(len(words) - width + 1):
        if len(content_words(joint.join(run := words[start : start + width]))) >= 2:
            yield run


class Quotes:
    """Runs of words to look for, and one literal string. The cost of a search does not grow with their number."""

    def __init__(self, runs: Iterable[Words] = (), literal: str | None = None) -> None:
        self._runs: dict[Words, set[Words]] = {}
        for run in filter(None, runs):
            self._runs.setdefault(run[:_HEAD], set()).add(run)
        self._widths = {len(head) for head in self._runs}
        self._literal = literal and re.compile(r"\s+".join(map(re.escape, literal.split())), re.IGNORECASE)

    def found_in(self, value: Any) -> bool:
        return bool(self.redact(value) != value)

    def redact(self, value: Any) -> Any:
        """The same JSON value, with a mark in place of each quote."""
        if isinstance(value, dict):
            return {self.redact(key): self.redact(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.redact(item) for item in value]
        if isinstance(value, int | float) and self._spans(str(value)):
            return ERASED
        if not isinstance(value, str):
            return value
        pieces: list[str] = []
        done = 0
        for start, stop in sorted(self._spans(value)):
            if start > done or not pieces:
                pieces += [value[done:start], ERASED]
            done = max(done, stop)
        return "".join([*pieces, value[done:]])

    def _spans(self, text: str) -> list[tuple[int, int]]:
        spans = [found.span() for found in self._literal.finditer(text)] if self._literal else []
        words = words_of(text) if self._runs else ()
        if all(self._runs.keys().isdisjoint(_windows(words, width)) for width in self._widths):
            return spans
        places = [found.span() for found in _WORD.finditer(text)]
        for width in self._widths:
            for i, head in enumerate(_windows(words, width)):
                runs = [run for run in self._runs.get(head, ()) if words[i : i + len(run)] == run]
                spans += [(places[i][0], places[i + len(run) - 1][1]) for run in runs]
        return spans


def _windows(words: Sequence[str], width: int) -> Iterator[Words]:
    return zip(*(words[i:] for i in range(width)), strict=False)
