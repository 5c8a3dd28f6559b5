"""Whether the words around a date look back or ahead, which decides what "on Friday" means."""

import re
from typing import Literal

from hitherto.memory.language.analysis import clauses, shows

Tense = Literal["past", "future"] | None
_REACH = 120  # characters on either side
_RANGE = re.compile(r"\b(?:did|from|between)\b|从|\|")  # after these, "to" aims at nothing


def at(text: str, start: int, stop: int) -> Tense:
    """The tense of a `plain` text at a date's place: that of its own clause, or else of the words around that."""
    before, after = text[max(start - _REACH, 0) : start], text[stop : stop + _REACH]
    if shows("aimed", before) and not _RANGE.search(before):  # "I moved it to Friday"
        return "future"
    return _of(f"{before[clauses(before)[-1][0] :]} {after[: clauses(after)[0][1]]}") or _of(f"{before} {after}")


def _of(words: str) -> Tense:
    if shows("past_auxiliary", words):
        return "past"
    if shows("future", words):
        return "future"
    return "past" if shows("past", words) else "future" if shows("present", words) else None
