"""Limits on text, and the small operations on it that English and Chinese both need."""

import re
import unicodedata
from bisect import bisect_left
from collections.abc import Callable
from typing import Any

from hitherto.memory.errors import InputError

LIMITS = {
    "message": 2_000_000,
    "tool result": 2_000_000,
    "fact": 10_000,
    "todo": 10_000,
    "query": 10_000,
    "key": 200,
    "name": 200,
    "note": 300,
}
CJK = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff\uac00-\ud7af\uf900-\ufaff\U00020000-\U0002fa1f"

_CJK = re.compile(f"[{CJK}]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_NO_ABBREVIATION = r"(?<!\b[A-Z]\.)(?<!\b(?:Dr|Mr|Ms|St|vs|Jr|Sr)\.)(?<!\b(?:Mrs|e\.g|i\.e)\.)(?<!\bProf\.)"
_SENTENCE_END = re.compile(rf"(?<=[.!?]){_NO_ABBREVIATION}\s+|(?<=[。！？；])|\n+")
_FULL_STOP = re.compile(rf"[.!?]{_NO_ABBREVIATION}\S*\s|[。！？]")
_CLOSING_TAG = re.compile(r"<(?=\s*/)")
_LOOSE_SPACE = re.compile(r"(?<![a-z0-9]) | (?![a-z0-9])")
_ASKED = re.compile(r"[?？؟]$|^¿|[吗呢][。！]?$|(?:[でま]すか|っけ)。?$")
_QUESTION = re.compile(
    r"""^(?:what|where|who|whose|which|why|how)(?:s\b|\b(?!\ (?:i|we|you|he|she|they|it|my|our|the|an?)\b))
    | ^when(?:['’]?s|\ (?:is|are|am|was|were|do|does|did|will|would|should|can|have|has))\b
    | ^(?:(?:do|have)\ (?:i|we|you|they)
        | (?:does|did|am|is|are|was|were|has|can|could|will|would|should)
          \ (?:i|we|you|he|she|they|it|there|my|our|the))\b
    | 什么|啥|哪|多少|谁|怎么|是不是|有没有|几[点岁号月]|(?:星期|周)几$|多[大久]了?$""",
    re.IGNORECASE | re.VERBOSE,
)
# Chinese question words also mean "any", "some" and "not very".
_INDEFINITE = re.compile(
    r"(?:不|(?<!有)没有?)(?:怎么|什么|啥|多少)|(?:不知道|不管|无论)[^，,]*|哪怕|[十好]几"
    r"|(?<![为怎])(?:什么|啥|谁|哪[里儿个]?)[^，,]{0,2}[都也]|(?<![做干是叫])什么的"
)


def checked(text: str, what: str) -> str:
    """Return the text in a form that can be stored, or raise an error that names the limit for `what`."""
    if not isinstance(text, str):
        raise InputError(f"A {what} must be text, not {type(text).__name__}.")
    check_length(len(text), what)
    if not text.strip():
        raise InputError(f"The {what} is empty.")
    return str(encodable(text))


def check_length(length: int, what: str) -> None:
    if length > LIMITS[what]:
        raise InputError(f"The {what} has {length:,} characters, and the limit is {LIMITS[what]:,}.")


def encodable(value: Any) -> Any:
    """The same JSON value with U+FFFD for each lone surrogate, which neither SQLite nor an SDK can encode."""
    if isinstance(value, str):
        return _SURROGATE.sub("\ufffd", value)
    if isinstance(value, dict):
        return {encodable(key): encodable(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [encodable(item) for item in value]
    return value


def gist(text: str) -> str:
    """What is left of a text without its case, spacing and final punctuation."""
    plain = one_line(folded(text))
    return _LOOSE_SPACE.sub("", plain).rstrip(".!?,;。、") or plain


def folded(text: str) -> str:
    """A text without its letter case, and with one form for characters that have several."""
    return unicodedata.normalize("NFKC", text).casefold()


def one_line(text: str) -> str:
    return " ".join(text.split())


def clip(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1] + "…"


def longest(most: int, fits: Callable[[int], bool], *, least: int = 0) -> int:
    """A length that fits, and is within `most` / 200 of the greatest that does. If none fits, `least`."""
    if most <= least or fits(most):
        return most
    lengths = range(least, most, max((most - least) // 200, 1))
    return lengths[max(bisect_left(lengths, True, key=lambda length: not fits(length)) - 1, 0)]


def as_data(tag: str, text: str) -> str:
    """Text between tags that tell a model it is data. Nothing in the text can close them."""
    inert = _CLOSING_TAG.sub(r"<\\", text)
    return f"<{tag}>\n{inert}\n</{tag.partition(' ')[0]}>"


def sentences(text: str) -> list[str]:
    return [one_line(part) for part in _SENTENCE_END.split(text) if part.strip()]


def is_sentence_end(text: str, start: int, stop: int) -> bool:
    """Whether the gap between two words has the punctuation that ends a sentence."""
    return bool(_FULL_STOP.search(text, start, stop))


def is_cjk(text: str) -> bool:
    """Whether a text is mostly Chinese, Japanese or Korean. One character counts as about five letters."""
    return len(_CJK.findall(text)) * 5 > len(re.findall("[A-Za-z]", text))


def is_question(text: str) -> bool:
    """Whether a text asks something. People often type no question mark."""
    text = text.strip()
    return bool(_ASKED.search(text) or _QUESTION.search(_INDEFINITE.sub("", text)))
