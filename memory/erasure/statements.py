"""What of a text would give it away if it were said again: the whole statement, a code, or a distinctive part."""

import re
import unicodedata
from collections.abc import Iterator

from hitherto.memory.erasure.quotes import short_length, words_of
from hitherto.memory.language.terms import informative_words
from hitherto.memory.secrets import masking
from hitherto.memory.text import is_cjk

_PERSON = re.compile(r"\b(?:i|my|me|we|our|user)\b|我|用[户戶]", re.IGNORECASE)
_VERB = re.compile(r"\b(?:is|are|am|was|were|has|have|had|will|he|she|they)\b|[是有在叫了]", re.IGNORECASE)
_DATE = re.compile(
    r"(?<![\d./-])(?:\d{1,4}([./-])\d\d?\1\d{1,4}|(?:19|20)\d\d(?:[01]\d[0-3]\d| ?[-–/] ?(?:19|20)?\d\d)|\d\d?:\d\d)"
    r"(?![./ -]?\d{3}|\d)"
)
_NUMBER = re.compile(r"\d{2,}(?:\.\d{2,}){2,}|[A-Za-z]*\d+(?:(?:[ -]|[,.](?=\d{3}))\d+)*(?:\.\d+)?[A-Za-z\d]*")
_YEAR_OR_ROUND = re.compile(r"(?:19|20)\d\d|[\d,. ]*000|\d{0,3}")
_CODE_DIGITS, _PART_DIGITS = 5, 4
_SHORT_VALUE = 4  # words
_QUOTABLE = 20_000  # characters of one text that are cut into parts


def is_statement(text: str, key: str | None = None) -> bool:
    """Whether a fact says something. A name such as "Rio de Janeiro" does not, nor a short value under a key."""
    words = [found[0] for found in words_of(text)]
    if _PERSON.search(text) or _VERB.search(text):
        return len(words) > 1
    if is_cjk(text):
        return len(words) > (2 * _SHORT_VALUE if key else 3)
    is_name = all(len(word) <= 3 or not word.islower() for word in words)
    return not is_name and len(words) > (_SHORT_VALUE if key else 1)


def is_remark(text: str) -> bool:
    """Whether a message says something of its own. Anyone might say "Sure, go ahead" again."""
    least = 2 if _PERSON.search(text) else 3
    return len(informative_words(text[:_QUOTABLE])) >= least and is_statement(text[:_QUOTABLE])


def is_short(statement: str) -> bool:
    """Whether a text is so short that it could be the start of another, as 我喜欢猫 is of 我喜欢猫头鹰."""
    return len(words_of(statement[:100])) <= short_length(statement)


def secrets(text: str, key: str | None = None) -> set[str]:
    """The secrets in a text that could mean nothing else. A PIN of 1987 is a year too, and "sunflower" a flower."""
    return {
        value
        for value in _secrets(text, key)
        if not (_YEAR_OR_ROUND.fullmatch(value) or (value.isalpha() and (value.islower() or value.istitle())))
    }


def codes(text: str) -> set[str]:
    """The long numbers in a text, such as a passport's. A date is none, and nor is a round sum."""
    return {number for number in _numbers(text, _CODE_DIGITS) if not _YEAR_OR_ROUND.fullmatch(number)}


def parts(text: str, key: str | None = None) -> Iterator[str]:
    """What an answer might repeat of a text: its numbers and secrets, and each short run of telling words."""
    text = text[:_QUOTABLE]
    yield from (*_numbers(text, _PART_DIGITS), *_secrets(text, key))
    words, width = words_of(text), 4 if is_cjk(text) else 3
    for first, last in zip(words, words[width - 1 :], strict=False):
        if len(informative_words(run := text[first.start() : last.end()])) >= 2:
            yield run


def _secrets(text: str, key: str | None) -> set[str]:
    return {text[secret.start : secret.stop] for secret in masking.find(text[:_QUOTABLE], key or "")}


def _numbers(text: str, digits: int) -> list[str]:
    found = _NUMBER.findall(_DATE.sub(";", unicodedata.normalize("NFKC", text)))
    return [number for number in found if sum(map(str.isdigit, number)) >= digits]
