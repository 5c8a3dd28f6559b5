"""Search terms. FTS5 cannot split Chinese, so each run of it is indexed as single characters and pairs."""

import re
import unicodedata

from hitherto.memory.text import CJK

_PIECE = re.compile(f"([{CJK}]+)|([^\\W_{CJK}]+)")
_STOP = frozenset(
    re.split(
        r"\s+",
        """a about after all also am an and any are as at be been but by can could d did do does for from had has have
        he her him his how i if in into is it its just ll m me my no not of on or our re s she should so some t than
        that the their them then there they this to us ve was we were what when where which who why will with would
        you your
        的 了 是 我 你 他 她 它 们 在 吗 呢 吧 啊 和 也 就 都 这 那 个 我们 你们 他们 什么 这个 那个 我的 你的""",
    )
)


def terms(text: str) -> list[str]:
    found: list[str] = []
    for run, word in _PIECE.findall(unicodedata.normalize("NFKC", text).lower()):
        found += [word] if word else [*run, *(run[i : i + 2] for i in range(len(run) - 1))]
    return found


def query_terms(text: str) -> list[str]:
    """The distinct terms worth searching for, or all of them when the text has only common words."""
    distinct = list(dict.fromkeys(terms(text)))
    return [term for term in distinct if term not in _STOP] or distinct


def content_words(text: str) -> set[str]:
    """The words and character pairs that say what a text is about."""
    return {term for term in terms(text) if len(term) > 1 and term not in _STOP}
