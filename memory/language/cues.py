"""What a text does, as far as its wording shows, in English and in both Chinese scripts."""

from hitherto.memory.language.spelling import simplified
from hitherto.memory.text import is_question, sentences

_LONGEST_QUESTION = 200  # characters. A longer one tells something too


def only_asks(text: str) -> bool:
    """Whether a text is nothing but questions."""
    if len(text) > _LONGEST_QUESTION:
        return False
    parts = sentences(simplified(text))
    return bool(parts) and all(is_question(part) and not part.endswith((".", "!", "。", "！")) for part in parts)
