"""Whether the words around a date look back or ahead, which decides what "on Friday" means."""

import re
from typing import Literal

from hitherto.memory.language.irregular import PAST

Tense = Literal["past", "future"] | None
_REACH = 120  # characters on either side
_CLAUSE_END = re.compile(r"[;,!?。]|\. | but | and (?=(?:i|we|the|my|it)\b)")
_AIMED = re.compile(r"(?:\b(?:for|to|until|till|by|due|due on) |[改约订定推挪排][到在了]?|到)$")
_FUTURE = re.compile(
    r"\b(?:will|won['’]t|shall|going to|gonna|due|expires?|upcoming|coming|plan(?:ning|s)?|remind)\b|['’]ll\b"
    r"|(?<![主重需只])要|将|打算|计划|准备|预约|到期|截止|提醒|记得|别忘"
)
_PAST = re.compile(
    rf"\b(?:was|were|did|didn|had|been|since|{'|'.join(PAST)}|[a-z]{{2,}}[a-df-z]ed)\b|了|过(?!生|年|节|期)|曾"
)
_PRESENT = re.compile(
    r"\b(?:is|are|am|have|has|do|does|need|must|starts?|leaves?|arrives?|fly|flies)\b|['’](?:m|re)\b|\bwhat['’]?s\b"
    r"|(?:有什么|有啥)(?:安排|事)|安排"
)
_ARRANGED = re.compile(
    r"\b(?:is|are|am|have|has|['’]ve|['’]m) (?:\w+ )?(?:got|booked|scheduled|planned|invited|expected)\b"
)


def at(text: str, start: int, stop: int) -> Tense:
    """The tense of a `plain` text at a date's place: that of its own clause, or else of the words around that."""
    before, after = text[max(start - _REACH, 0) : start], text[stop : stop + _REACH]
    if _AIMED.search(before) and not re.search(r"\b(?:did|from|between)\b|从|\|", before):  # "I moved it to Friday"
        return "future"
    return _of(f"{_CLAUSE_END.split(before)[-1]} {_CLAUSE_END.split(after)[0]}") or _of(f"{before} {after}")


def _of(words: str) -> Tense:
    if re.search(r"\b(?:did|was|were)\b", words):
        return "past"
    if _FUTURE.search(words) or _ARRANGED.search(words):
        return "future"
    return "past" if _PAST.search(words) else "future" if _PRESENT.search(words) else None
