"""Telling a name from the ordinary word that is spelt like it: Mark from "mark the date"."""

import re
from functools import cached_property

from hitherto.memory import tokens
from hitherto.memory.language.terms import content_words
from hitherto.memory.text import CJK

_OBJECT = re.compile(r" (?:the|an?|my|your|our|it|this|that|these|those|you|[iI]|we|me|them|as)\b")
_OPENING = re.compile(r"(?:^|[.!?:\n])[\s\"“*_-]*$")
_NAME_LIKE = re.compile(r"['’]s\b|_")  # mark's, or mark_birthday
_JOINED_LETTER = re.compile(rf"[^\W\d_A-Za-z{CJK}]")
_SHORT, _TINY = 5, 3  # letters


class Homonyms:
    def __init__(self, name: str) -> None:
        self._name = name

    def is_doubtful(self, text: str, span: tuple[int, int]) -> bool:
        """Whether this match may be an ordinary word and not the name. Such a match is only offered for erasure."""
        start, stop = span
        found = text[start:stop]
        if len(found) <= _TINY and _JOINED_LETTER.search(text[max(start - 1, 0) : start] + text[stop : stop + 1]):
            return True  # in Thai or Arabic, so few letters are inside many words
        if not self._name.istitle() or " " in self._name or found == text.strip() or _NAME_LIKE.match(text, stop):
            return False
        if found.islower():
            # Our list of common words is English. In other languages, go by whether the writer uses capitals.
            return self._is_common or (len(found) <= _SHORT and text[:1].isupper())
        is_verb = _OBJECT.match(text, stop) and _OPENING.search(text, max(start - 10, 0), start)
        return bool(is_verb) and self._is_common

    @cached_property
    def _is_common(self) -> bool:
        word = self._name.lower()
        return not content_words(word) or not tokens.has_vocabulary() or tokens.is_common_word(word)
