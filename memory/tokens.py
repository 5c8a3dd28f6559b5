"""Measuring text with tiktoken, in a way that never hangs or fails for want of a download."""

import json
import logging
import re
import threading
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache

from hitherto.memory.messages import THINKING, Block, Content, blocks_of
from hitherto.memory.text import CJK

# tiktoken's own host is out of many users' reach and has no timeout, so the vocabulary comes from the model hub.
VOCABULARY = "openai-community/gpt2"
DOWNLOAD_SECONDS = 15
_CJK_RUN = re.compile(f"[{CJK}\u3000-\u303f\uff00-\uffef]+")
_FRAMING = 4  # tokens around each message and block
_IMAGE = 1600
logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Size:
    """Local counts for the two scripts, which providers price differently, and tokens known in the provider's units."""

    latin: int = 0
    cjk: int = 0
    exact: int = 0

    def __add__(self, other: "Size") -> "Size":
        return Size(self.latin + other.latin, self.cjk + other.cjk, self.exact + other.exact)

    def __sub__(self, other: "Size") -> "Size":
        return Size(self.latin - other.latin, self.cjk - other.cjk, self.exact - other.exact)


def measure(text: str) -> Size:
    return _measure_cached(text) if len(text) < 10_000 else _measure(text)


def measure_content(content: Content) -> Size:
    return sum(map(_measure_block, blocks_of(content)), Size(_FRAMING))


def has_vocabulary() -> bool:
    return _counter() is not _estimate


def _measure_block(block: Block) -> Size:
    match block["type"]:
        case "text":
            return measure(block["text"])
        case "tool_result":
            return measure_content(block.get("content") or "") + measure(block["tool_use_id"]) + Size(2 * _FRAMING)
        case "image":
            return Size(exact=_IMAGE)
        case kind if kind in THINKING:
            return measure(block.get("thinking", "")) + Size(_FRAMING)
    return measure(json.dumps(block, ensure_ascii=False))


def _measure(text: str) -> Size:
    count = _counter()
    rest = _CJK_RUN.sub("", text)
    # This vocabulary has very long tokens for runs such as "-----", which a provider's may lack.
    return Size(max(count(rest), len(rest) // 5), count("".join(_CJK_RUN.findall(text))))


_measure_cached = lru_cache(maxsize=4096)(_measure)


@cache
def _counter() -> Callable[[str], int]:
    loaded: list[Callable[[str], int]] = []
    loader = threading.Thread(target=_load, args=(loaded,), daemon=True)
    loader.start()
    loader.join(DOWNLOAD_SECONDS)
    if not loaded:
        logger.warning("The token vocabulary could not be downloaded, so tokens are estimated from bytes for now.")
        return _estimate
    return loaded[0]


def _estimate(text: str) -> int:
    return sum(1 if character < "\x80" else 6 for character in text) // 3


def _load(loaded: list[Callable[[str], int]]) -> None:
    import tiktoken
    from tiktoken.load import data_gym_to_mergeable_bpe_ranks
    from tiktoken_ext.openai_public import r50k_pat_str  # type: ignore[import-untyped]

    from hitherto.memory.hub import cached_file

    try:
        ranks = data_gym_to_mergeable_bpe_ranks(
            cached_file(VOCABULARY, "merges.txt"), cached_file(VOCABULARY, "vocab.json")
        )
    except Exception:  # any failure of the network or the cache has the same remedy
        logger.debug("Loading %s failed", VOCABULARY, exc_info=True)
        return
    encoding = tiktoken.Encoding("gpt2", pat_str=r50k_pat_str, mergeable_ranks=ranks, special_tokens={})
    # In slices, because one unbroken megabyte would overflow the pattern's stack.
    loaded.append(
        lambda text: sum(len(encoding.encode_ordinary(text[i : i + 8000])) for i in range(0, len(text), 8000))
    )
