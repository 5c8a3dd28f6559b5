"""One spelling for words that have several: Chinese in either script, and letters with or without their marks."""

import re
import string
import unicodedata
from collections.abc import Callable
from functools import cache

from hitherto.memory.text import CJK

_CJK = re.compile(f"[{CJK}]")
# Accents that have no composed form, and the vowel points of Hebrew and Arabic, which writers mostly leave out.
_OPTIONAL_MARK = re.compile("[\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u0640\u064b-\u0652\u0670]")
_LETTER = f"[^\\W_{CJK}]"


class _Table(dict[int, str]):
    """For `str.translate`. It asks about each character once, so a library loads only when a text needs it."""

    def __init__(self, convert: Callable[[str], str]) -> None:
        self._convert = convert

    def __missing__(self, code: int) -> str:
        return self.setdefault(code, self._convert(chr(code)))


def simplified(text: str) -> str:
    """Traditional Chinese as simplified, character for character, so that a place in one is a place in the other."""
    return text if text.isascii() else text.translate(_SIMPLIFIED)


def plain(text: str) -> str:
    """A text in lower case and simplified Chinese, without accents: Łódź is lodz. Its length may change."""
    return (text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_PLAIN)).lower()


def naming(name: str) -> re.Pattern[str]:
    """Matches a name in a `plain` text, and not as part of a longer word."""
    name = plain(name).strip()
    before = f"(?<!{_LETTER})" if re.match(_LETTER, name) else ""
    after = f"(?!{_LETTER})" if re.match(_LETTER, name[-1:]) else ""
    return re.compile(before + r"[\s_-]+".join(map(re.escape, name.split())) + after)


def one_letter_off(word: str) -> set[str]:
    """The words that have one letter more, fewer or changed, or two neighbours swapped."""
    cuts = [(word[:place], word[place:]) for place in range(len(word) + 1)]
    letters = ("", *string.ascii_lowercase)
    changed = {head + letter + tail[skip:] for head, tail in cuts for letter in letters for skip in (0, 1)}
    return (changed | {head + tail[1::-1] + tail[2:] for head, tail in cuts}) - {word}


@cache
def _converter() -> Callable[[str], str]:
    from opencc import OpenCC

    convert: Callable[[str], str] = OpenCC("t2s").convert
    return convert


def _simplify(character: str) -> str:
    seen = ""
    # A few characters simplify to one that is itself the traditional form of a third.
    while _CJK.fullmatch(character) and character not in seen:
        seen, character = seen + character, _converter()(character)[0]
    return character


def _plain(character: str) -> str:
    if _OPTIONAL_MARK.fullmatch(character):
        return ""
    if character in "ёЁ" or unicodedata.name(character, "").startswith(("GREEK", "ARABIC LETTER ALEF WITH")):
        return unicodedata.normalize("NFD", character)[0]  # й is a letter of its own, and ё is mostly typed as е
    if character.isascii() or not unicodedata.name(character, "").startswith("LATIN"):
        return _simplify(character)
    from anyascii import anyascii

    return anyascii(character)


_SIMPLIFIED, _PLAIN = _Table(_simplify), _Table(_plain)
