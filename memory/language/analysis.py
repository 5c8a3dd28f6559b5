"""The one way to ask what language a text is in, and what its wording shows.

A language without a lexicon shows nothing here. It is searched by meaning and by its words as they are written.
"""

import re
from typing import Literal

from hitherto.memory.language.chinese import CHINESE
from hitherto.memory.language.english import ENGLISH
from hitherto.memory.language.lexicon import Cue, Lexicon
from hitherto.memory.language.spelling import simplified
from hitherto.memory.text import is_question, sentences

Script = Literal["chinese", "japanese", "korean", "other"]
_LONGEST_QUESTION = 200  # characters. A longer one tells something too
_HAN = re.compile("[\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002fa1f]")
_KANA, _HANGUL = re.compile("[\u3041-\u30fa]"), re.compile("[\uac00-\ud7af]")
_LETTER = re.compile(r"[^\W\d_]")
_CLAUSE_END = r"[;!?。；！？，\n]|[,.](?= |$)"
_TITLE = re.compile("《[^《》]{1,80}》")


def script_of(text: str) -> Script:
    """The main script of a text. One Chinese, Japanese or Korean character counts as about five letters."""
    if text.isascii():
        return "other"
    text = outside if (outside := _TITLE.sub("", text)).strip() else text
    han, kana, hangul = (len(script.findall(text)) for script in (_HAN, _KANA, _HANGUL))
    if 6 * (han + kana + hangul) <= len(_LETTER.findall(text)):
        return "other"
    # Japanese has kana in every sentence, and Chinese only in a borrowed name.
    return "korean" if hangul > max(han, kana) else "japanese" if 4 * kana > han else "chinese"


def is_chinese(text: str) -> bool:
    return script_of(text) == "chinese"


def lexicon_of(text: str) -> Lexicon:
    return CHINESE if is_chinese(text) else ENGLISH


def shows(cue: Cue, text: str) -> bool:
    return any(pattern.search(simplified(text)) for pattern in _patterns(cue, text))


def without(cue: Cue, text: str) -> str:
    for pattern in _patterns(cue, text):
        text = pattern.sub(" ", simplified(text))
    return text


def clauses(text: str) -> list[tuple[int, int]]:
    """The start and stop of each clause."""
    breaks = "|".join([_CLAUSE_END, *(pattern.pattern for pattern in _patterns("clause_break", text))])
    cuts = [0, *(edge for found in re.finditer(breaks, text, re.IGNORECASE) for edge in found.span()), len(text)]
    return list(zip(cuts[::2], cuts[1::2], strict=True))


def only_asks(text: str) -> bool:
    """Whether a text is nothing but questions."""
    if len(text) > _LONGEST_QUESTION:
        return False
    parts = sentences(simplified(text))
    return bool(parts) and all(is_question(part) and not part.endswith((".", "!", "。", "！")) for part in parts)


def _patterns(cue: Cue, text: str) -> list[re.Pattern[str]]:
    """The patterns for a cue: English for any text, plus Chinese for Chinese text but not for Japanese."""
    chinese = not text.isascii() and script_of(text) in ("chinese", "other")
    return [lexicon.cues[cue] for lexicon in ((ENGLISH, CHINESE) if chinese else (ENGLISH,)) if cue in lexicon.cues]
