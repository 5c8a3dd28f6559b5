"""Hits as the model receives them: one dated, labelled line each, in time order, within a number of tokens."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass
from datetime import datetime

from hitherto.memory.index.catalog import SITTING_GAP
from hitherto.memory.language import chunks
from hitherto.memory.language.terms import content_words, identifiers
from hitherto.memory.messages import Message
from hitherto.memory.recall.hits import Hit, successors
from hitherto.memory.records import log
from hitherto.memory.storage.database import Database
from hitherto.memory.text import clip, gist, is_question, one_line

NEIGHBOUR = 160  # characters of the turn that a hit needs in order to make sense
TERSE = 6  # content words. A message with fewer leans on the one before it
WHOLE = 15  # content words. A message with more makes sense without the question that it answers
_PLEASANTRIES = content_words(
    "thanks thank thx cheers ok okay yes yeah yep nope hi hello hey bye goodbye good great cool nice lot much very "
    "morning night sure please got perfect "
    "谢谢你 谢谢啦 多谢 感谢 好的 好吧 你好 您好 再见 晚安 早上好 嗯嗯 知道了 明白了 收到"
)


@dataclass(frozen=True, order=True)
class _Line:
    at: datetime
    seq: int
    text: str


def worth_recalling(text: str) -> bool:
    """Whether a turn says anything that a memory could be about. "Thanks" does not."""
    words = content_words(text)
    return bool(words - _PLEASANTRIES) or (not words and gist(text) not in "好嗯哦谢是对行" and not text.isascii())


def brief(
    db: Database, hits: Sequence[Hit], *, room: int, cost: Callable[[str], int], known: Container[str] = ()
) -> tuple[str, list[Hit]]:
    """The best hits that fit and are not `known` to the model already, as text, and which ones they were."""
    lines: dict[str, _Line] = {}

    def fits(item: str, new: _Line) -> bool:
        nonlocal room
        if item in known or item in lines or (price := cost(new.text + "\n")) > room:
            return False
        lines[item], room = new, room - price
        return True

    chosen = []
    for hit in hits:
        message = log.find(db, hit.id)
        if fits(hit.id, _Line(hit.at, message.seq if message else 0, line(hit))):
            chosen.append(hit)
            for item, beside in _neighbours(db, message, hit) if message else ():
                if all(item != other.id for other in hits):
                    fits(item, beside)
    return "\n".join(each.text for each in sorted(lines.values())), chosen


def line(hit: Hit) -> str:
    labels = {"fact": f"fact {hit.key or ''}".strip() + f", from {hit.origin}", "digest": "digest"}
    label = labels.get(hit.kind) or who(hit)
    return _line(hit.id, hit.at, label, shown(hit), outdated=hit.outdated)


def who(said: Hit | Message) -> str:
    """Who spoke. Neither a name nor a role may hide that the words came from a tool or an import."""
    name = said.speaker or (said.role if said.origin == "import" else None)
    return said.origin if not name else name if said.origin == "user" else f"{name} ({said.origin})"


def shown(hit: Hit) -> str:
    """The part that matched, with a mark on each side where there is more."""
    whole = hit.text.strip()
    return "…" * (not whole.startswith(hit.excerpt)) + hit.excerpt + "…" * (not whole.endswith(hit.excerpt))


def absent(query: str, hits: Sequence[Hit]) -> str:
    """A sentence that names the query's ids which no hit has, or nothing. Whatever has one would have come first."""
    held = {code for hit in hits for code in identifiers(f"{hit.key or ''} {hit.speaker or ''} {hit.text}")}
    missing = [written for code, written in identifiers(query).items() if code not in held]
    return f"Nothing found has the id {' or '.join(missing)}." if missing else ""


def _neighbours(db: Database, message: Message, hit: Hit) -> list[tuple[str, _Line]]:
    """The turn that a hit answers, and the answer to a hit that asks."""
    needed = []
    for other in log.around(db, message, before=1, after=1):
        if other is message or abs((other.at - message.at).total_seconds()) > SITTING_GAP:
            continue
        text = one_line(other.text)
        if other.seq > message.seq:
            wanted, text = is_question(hit.excerpt), clip(text, chunks.LENGTH // 2)
        else:
            wanted = len(content_words(hit.excerpt)) < (WHOLE if is_question(text[-NEIGHBOUR:]) else TERSE)
            text = "…" * (len(text) > NEIGHBOUR) + text[-NEIGHBOUR:]
        if wanted:
            outdated = bool(successors(db, other.id, other.text, datetime.now()))
            written = _line(other.id, other.at, who(other), text, outdated=outdated)
            needed.append((other.id, _Line(other.at, other.seq, written)))
    return needed


def _line(item: str, at: datetime, label: str, text: str, *, outdated: bool) -> str:
    """The id is what lets the model read on, and what lets erasure find this copy."""
    # A stored "</" could close the tag that marks these lines as data.
    body = one_line(f"{label}{', outdated' * outdated}: {text}").replace("</", "<\\/")
    return f"[{item}] {at:%Y-%m-%d} {body}"
