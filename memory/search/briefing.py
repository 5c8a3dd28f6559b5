"""Hits as the model receives them: one dated, labelled line each, in time order, within a number of tokens."""

from collections.abc import Callable, Container, Sequence

from hitherto.memory.database import Database
from hitherto.memory.search.recall import Hit
from hitherto.memory.search.terms import content_words
from hitherto.memory.text import clip, gist, one_line

_PLEASANTRIES = content_words(
    "thanks thank thx cheers ok okay yes yeah yep nope hi hello hey bye goodbye good great cool nice lot much very "
    "morning night sure please got perfect "
    "谢谢你 谢谢啦 多谢 感谢 好的 好吧 你好 您好 再见 晚安 早上好 嗯嗯 知道了 明白了 收到"
)


def worth_recalling(text: str) -> bool:
    """Whether a turn says anything that a memory could be about. "Thanks" does not."""
    words = content_words(text)
    return bool(words - _PLEASANTRIES) or (not words and gist(text) not in "好嗯哦谢是对行" and not text.isascii())


def brief(
    db: Database, hits: Sequence[Hit], *, room: int, cost: Callable[[str], int], known: Container[str] = ()
) -> tuple[str, list[Hit]]:
    """The best hits that fit and are not `known` to the model already, as text, and which ones they were."""
    chosen = []
    for hit in hits:
        if hit.id not in known and (price := cost(line(hit) + "\n")) <= room:
            chosen.append(hit)
            room -= price
    return "\n".join(map(line, sorted(chosen, key=lambda hit: hit.at))), chosen


def line(hit: Hit) -> str:
    """The id is what lets the model read on, and what lets erasure find this copy."""
    label = (
        f"fact {hit.key or ''}".strip() + f", from {hit.origin}" if hit.kind == "fact" else hit.speaker or hit.origin
    )
    label = "digest" if hit.kind == "digest" else label
    # A stored "<" could close the tag that marks these lines as data.
    text = one_line(f"{label}{', outdated' * hit.outdated}: {clip(hit.excerpt, 500)}").replace("</", "<\\/")
    return f"[{hit.id}] {hit.at:%Y-%m-%d} {text}"
