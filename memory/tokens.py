"""A cautious estimate of a text's tokens, the same for every provider. It never hangs or fails for want of a download.

Each rate is at or above what the providers' tokenizers take, so the estimate holds when the material changes.
"""

import json
import logging
import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache

from hitherto.memory.media import pictures
from hitherto.memory.messages import THINKING, Block, Content, blocks_of
from hitherto.memory.network import vocabulary
from hitherto.memory.text import CJK

_OVER_GPT2 = 1.6  # Claude counts English about 1.55 times as high
_ASCII_RATES = ((re.compile(r"[A-Za-z \"]+"), 0.34), (re.compile(r"[^A-Za-z \"]+"), 1.0))
_OTHER_RATES = (  # tokens for a character, by the first row that has it
    (re.compile(f"[{CJK}\u3000-\u303f\uff00-\uffef]+"), 1.5),
    (re.compile("[\x80-\u07ff]+"), 1.2),  # accented letters, Greek, Cyrillic, Hebrew, Arabic
    (re.compile("[\u0800-\uffff]+"), 2.0),
    (re.compile("[^\x00-\uffff]+"), 4.0),  # emoji, at one token for each byte
)
_FRAMING = 6  # tokens around each message and block
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Size:
    """Tokens that are estimated, and tokens that are known in the provider's own units."""

    estimated: int = 0
    exact: int = 0

    def __add__(self, other: "Size") -> "Size":
        return Size(self.estimated + other.estimated, self.exact + other.exact)

    def __sub__(self, other: "Size") -> "Size":
        return Size(self.estimated - other.estimated, self.exact - other.exact)


def estimate(text: str) -> int:
    return _estimate_cached(text) if len(text) < 10_000 else _estimate(text)


def measure(text: str) -> Size:
    return Size(estimate(text))


def measure_content(content: Content) -> Size:
    return sum(map(_measure_block, blocks_of(content)), Size(_FRAMING))


def has_vocabulary() -> bool:
    return _counter() is not _guess


def is_common_word(word: str) -> bool:
    """Whether a word is a single token in the vocabulary, as common English words are."""
    return _counter()(f" {word}") == 1


def _measure_block(block: Block) -> Size:
    match block["type"]:
        case "text":
            return measure(block["text"])
        case "tool_result":
            return measure_content(block.get("content") or "") + measure(block["tool_use_id"]) + Size(2 * _FRAMING)
        case "image":
            return Size(exact=pictures.tokens(block))
        case kind if kind in THINKING:
            return measure(block.get("thinking", "")) + Size(_FRAMING)
    return measure(json.dumps(block, ensure_ascii=False))


def _estimate(text: str) -> int:
    other = 0.0
    for script, rate in () if text.isascii() else _OTHER_RATES:
        rest = script.sub("", text)
        other, text = other + rate * (len(text) - len(rest)), rest
    # The vocabulary knows rare words and random strings. The rates know that many providers split digits and marks.
    by_rate = sum(rate * sum(map(len, kind.findall(text))) for kind, rate in _ASCII_RATES)
    return math.ceil(other + max(by_rate, _OVER_GPT2 * _counter()(re.sub(" +", " ", text))))


_estimate_cached = lru_cache(maxsize=4096)(_estimate)


@cache
def _counter() -> Callable[[str], int]:
    if (ranks := vocabulary.ranks()) is None:
        logger.warning("The token vocabulary could not be downloaded, so tokens are guessed from length for now.")
        return _guess
    import tiktoken
    from tiktoken_ext.openai_public import r50k_pat_str  # type: ignore[import-untyped]

    encoding = tiktoken.Encoding("gpt2", pat_str=r50k_pat_str, mergeable_ranks=ranks, special_tokens={})
    # In slices, because one unbroken megabyte would overflow the pattern's stack.
    return lambda text: sum(len(encoding.encode_ordinary(text[i : i + 8000])) for i in range(0, len(text), 8000))


def _guess(text: str) -> int:
    return math.ceil(len(text) / 3.5)
