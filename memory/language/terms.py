"""Search terms. FTS5 cannot split Chinese, so each run of it is indexed as single characters and pairs."""

import re
import unicodedata
from functools import lru_cache
from itertools import filterfalse

from hitherto.memory.language.chinese import CHINESE, PARTICLES
from hitherto.memory.language.english import ENGLISH
from hitherto.memory.language.spelling import plain
from hitherto.memory.text import CJK

_PIECE = re.compile(f"([{CJK}]+)|([^\\W_{CJK}]+)")
_SEPARATORS = {code: chr(code) if chr(code).isalnum() else " " for code in range(128)}
_DIGIT = re.compile(r"[0-9]")
_NUMBER = re.compile(r"[0-9]+")
_JOINED = re.compile(r"[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*")
_NO_ID = re.compile(r"\d+-?[a-z]{1,4}|\d+(?:-[a-z]+)+|mid-\d+s?|\d{1,5}|\d{1,4}-\d{1,4}|\d{4}-\d\d?-\d\d?|.{1,3}")
_STOP = ENGLISH.stop_words | CHINESE.stop_words


def terms(text: str) -> list[str]:
    """Every term of a text in its plain spelling, in order, and then its ids."""
    if text.isascii():  # the same terms, several times as fast
        return [*text.lower().translate(_SEPARATORS).split(), *identifiers(text)]
    found: list[str] = []
    for run, word in _PIECE.findall(plain(text)):
        found += [word] if word else [*run, *(run[i : i + 2] for i in range(len(run) - 1))]
    return found + list(identifiers(text))


def query_terms(text: str) -> list[str]:
    """The distinct terms worth searching for, or all of them when the text has only common words."""
    return uncommon_terms(text) or list(dict.fromkeys(terms(text)))


def uncommon_terms(text: str) -> list[str]:
    return [term for term in dict.fromkeys(terms(text)) if is_searched(term)]


def is_searched(term: str) -> bool:
    """Whether a term is more than grammar."""
    return term not in _STOP and PARTICLES.isdisjoint(term)


def content_words(text: str) -> set[str]:
    """The words and character pairs that say what a text is about."""
    return {term for term in terms(text) if len(term) > 1 and term not in _STOP}


def identifiers(text: str) -> dict[str, str]:
    """Codes such as INV-2024-0093 or AB12, each as one term and as written. Amounts and dates are not ids."""
    if not _DIGIT.search(text := unicodedata.normalize("NFKC", text)):
        return {}
    words = _JOINED.findall(" ".join(filterfalse(str.isalpha, text.split())))
    codes = [code for code in words if _DIGIT.search(code) and not _NO_ID.fullmatch(code.lower())]
    # AB-12 is AB12, but A-1-23 is not A-12-3.
    return {re.sub("[-_]", "", re.sub(r"(?<=\d)[-_](?=\d)", "x", code.lower())): code for code in codes}


def informative_words(text: str) -> set[str]:
    """The content words that are not mere politeness."""
    return content_words(text) - _PLEASANTRIES


def has_content(text: str) -> bool:
    """Whether a text says anything that a memory could be about. "Thanks" does not, and "猫" does."""
    if informative_words(text) or "?" in text or "？" in text:
        return True
    return any(len(term) == 1 and not term.isascii() for term in uncommon_terms(text)) and not content_words(text)


@lru_cache(maxsize=2048)  # each turn compares the same notes with the same facts
def stems(text: str) -> frozenset[str]:
    """The informative words cut short, so that "live" and "lives" compare equal. Numbers stay whole."""
    cut = (word if word[0].isdigit() else word[:4] for word in informative_words(text))
    return frozenset([*cut, *_NUMBER.findall(text)])


_PLEASANTRIES = content_words(f"{ENGLISH.pleasantries} {CHINESE.pleasantries}")
