"""Secrets that no label announces: a string built like a password, a recovery code, or the digits that open a lock."""

import re
from collections.abc import Iterator

from hitherto.memory.secrets import value_forms, vocabulary
from hitherto.memory.secrets.value_forms import Span

# Upper and lower case, a digit and a symbol, as sites demand, and nothing that code or an address would have.
_STRONG = re.compile(
    r"(?<![!-~])(?=\S{0,30}?[A-Z])(?=\S{0,30}?[a-z]{2})(?=\S{0,30}?\d)(?=\S{0,30}?[!&#$%^*])"
    r"[A-Za-z0-9][A-Za-z0-9!&#$%^*]{7,29}(?![\w/=(\[@-]|\.\w)",
    re.ASCII,
)
_EXCLAIMED = re.compile(r"[A-Za-z]+\d{1,2}!+|\d+[A-Za-z]+!+|.*\d%.*|.*#\d+!*")  # Windows11!, Up20%, Issue#4512
_GROUPED = re.compile(
    r"(?<![\w-])(?:(?:[A-Z0-9]{4}-){2,7}[A-Z0-9]{4}|(?:[A-Z0-9]{5}-){2,7}[A-Z0-9]{5}|(?:\d{6}-){7}\d{6})(?![\w-])",
    re.ASCII,
)
_DIGITS = re.compile(r"(?<![A-Za-z\d$€£¥#./:-])(?<!\d,)\d{4,8}#?(?![A-Za-z\d%€年円元块원]|[.,:/-]\d)")
_ON_THE_CLOCK = re.compile(r"(?:[01]\d|2[0-3])(?:00|15|30|45)")
_CLAUSE_END = re.compile(r"[.!?;,]\s|[。！？；，\n]")
_REACH = 60  # characters


def find(text: str) -> Iterator[Span]:
    for found in _STRONG.finditer(text):
        if re.search(r"[!&#$%^*]", found[0]) and re.search(r"\d", found[0]) and not _EXCLAIMED.fullmatch(found[0]):
            yield found.span()
    for found in _GROUPED.finditer(text):
        is_bitlocker = len(found[0]) == 55
        if (is_bitlocker or _is_jumbled(found[0])) and not value_forms.names_another_number(text, found.start()):
            yield found.span()
    yield from (found.span() for found in _DIGITS.finditer(text) if _opens_a_lock(text, found))


def _is_jumbled(code: str) -> bool:
    """Letters and digits alternate in a random code. In an order or a model number they stand apart."""
    return sum(not group.isdigit() and not group.isalpha() for group in code.split("-")) >= 3


def _opens_a_lock(text: str, digits: re.Match[str]) -> bool:
    """As in "the side gate opens with 7391": one clause has a lock, a word for opening it, and the digits."""
    before = _CLAUSE_END.split(text[max(digits.start() - _REACH, 0) : digits.start()])[-1]
    after = _CLAUSE_END.split(text[digits.end() : digits.end() + _REACH])[0]
    clause = vocabulary.fold(f"{before} {after}")
    if _ON_THE_CLOCK.fullmatch(digits[0]) or value_forms.names_another_number(text, digits.start()):
        return False
    if not all(list(vocabulary.with_role(role, clause)) for role in ("opens", "locks")):
        return False
    return 0 not in vocabulary.with_role("units", vocabulary.fold(after).lstrip())
