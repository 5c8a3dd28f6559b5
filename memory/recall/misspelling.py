"""Names that a query has with one letter wrong."""

import re

from hitherto.memory.index import passages
from hitherto.memory.index.catalog import Mask
from hitherto.memory.index.keywords import Keywords
from hitherto.memory.language import spelling
from hitherto.memory.language.terms import query_terms
from hitherto.memory.storage.database import Database
from hitherto.memory.tokens import is_common_word

MOST = 2  # words of a query that are looked into
_WORD = re.compile(r"(?<![^\W\u3040-\u9fff])[^\W\d_\u3040-\U0010ffff]{4,16}(?![^\W\u3040-\u9fff])")


def corrected(db: Database, index: Keywords, text: str, visible: Mask) -> str:
    """The query with typos in names fixed: an unknown word becomes a stored name that differs by one letter."""
    table, terms = index.catalog.table, set(query_terms(text))

    def unknown(word: str) -> bool:
        if (term := spelling.plain(word)) not in terms or not term.isascii():
            return False
        rows = index.holding(db, term)[:20]
        return not (visible[rows] & ~table["question"][rows]).any()

    words = list(dict.fromkeys(_WORD.findall(text)))
    # Whoever gives one name its capital gives it to the others.
    names = [word for word in words if word[0].isupper() and not text.startswith(word)]
    for word in list(filter(unknown, (names or words)[:10]))[:MOST]:
        if (name := _stored_name(db, word)) and (names or not is_common_word(word.lower())):  # "card" is not Carl
            text = text.replace(word, name)
    return text


def _stored_name(db: Database, word: str) -> str | None:
    """Whether a word is a name in the store, judged by its capital letter there."""
    near = spelling.one_letter_off(spelling.plain(word))
    passed = passages.with_any(db, [each for each in near if len(each) >= 4], 30)
    for text in passed:
        for found in _WORD.finditer(text):
            opens = text[: found.start()].rstrip()[-1:] in ".!?"
            sure = word[0].isupper() or not opens or len(word) > 4
            if found[0][0].isupper() and sure and spelling.plain(found[0]) in near:
                return found[0]
    return None
