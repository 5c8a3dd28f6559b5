"""Search terms. FTS5 cannot split Chinese, so each run of it is indexed as single characters and pairs."""

import re
import unicodedata
from itertools import filterfalse

from hitherto.memory.language.spelling import plain
from hitherto.memory.text import CJK

_PIECE = re.compile(f"([{CJK}]+)|([^\\W_{CJK}]+)")
_SEPARATORS = {code: chr(code) if chr(code).isalnum() else " " for code in range(128)}
_DIGIT = re.compile(r"[0-9]")
_JOINED = re.compile(r"[A-Za-z0-9]+(?:[-_][A-Za-z0-9]+)*")
_NO_ID = re.compile(r"\d+-?[a-z]{1,4}|\d+(?:-[a-z]+)+|mid-\d+s?|\d{1,5}|\d{1,4}-\d{1,4}|\d{4}-\d\d?-\d\d?|.{1,3}")
_PARTICLES = frozenset("的了是我你他她它们在吗呢吧啊和也就都这那么呀哦嗯啦嘛哪")
_STOP = frozenset(
    re.split(
        r"\s+",
        """a about after all also am an and any are as at be been before being between both but by can could d did didn
        do does doesn don during each for from had has have having he her here him his how i if in into is isn it its
        just ll m many me might much must my no not of on or our re s shall she should so some such t than that the
        their them then there these they this those to too us ve was we were what when where which while who why will
        with would you your
        个 着 过 得 地 有 会 要 能 想 说 去 来 到 很 好 不 一 什 些 怎 样 对 为 与 及 或 被 把 给 从 还 但 而 以 可
        之 其 中 时 后 里 上 下 多 少 几 谁 何 我们 你们 他们 什么 这个 那个 我的 你的""",
    )
)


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
    return [term for term in dict.fromkeys(terms(text)) if term not in _STOP and _PARTICLES.isdisjoint(term)]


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


_PLEASANTRIES = content_words(
    "thanks thank thx cheers ok okay yes yeah yep nope hi hello hey bye goodbye good great cool nice lot much very "
    "morning night sure please got perfect "
    "谢谢你 谢谢啦 多谢 感谢 好的 好吧 你好 您好 再见 晚安 早上好 嗯嗯 知道了 明白了 收到"
)
