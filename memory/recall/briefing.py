"""Hits as the model receives them: one dated, labelled line each, in time order, within a number of tokens."""

from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from hitherto.memory.language import chunks, credentials
from hitherto.memory.language.terms import content_words, identifiers, informative_words
from hitherto.memory.messages import Copy, Message
from hitherto.memory.recall.hits import Hit, successors
from hitherto.memory.recall.lines import NEIGHBOUR, labelled, line, question_before, shown, who
from hitherto.memory.records import log
from hitherto.memory.storage.database import Database
from hitherto.memory.text import clip, gist, is_question, one_line
from hitherto.memory.times import SITTING_GAP

_READ = 2000  # characters of it that are looked through for secrets
TERSE = 6  # content words. A message with fewer leans on the one before it
WHOLE = 15  # content words. A message with more makes sense without the question that it answers


@dataclass(frozen=True, order=True)
class _Line:
    at: datetime
    seq: int
    copy: Copy = field(compare=False)


def worth_recalling(text: str) -> bool:
    """Whether a turn says anything that a memory could be about. "Thanks" does not."""
    words = content_words(text)
    return bool(informative_words(text)) or (not words and gist(text) not in "好嗯哦谢是对行" and not text.isascii())


def brief(
    db: Database,
    hits: Sequence[Hit],
    *,
    room: int,
    cost: Callable[[str], int],
    asked: str = "",
    searched: bool = False,
    known: Container[str] = (),
) -> tuple[list[Copy], list[Hit]]:
    """The best hits that fit and are not `known` to the model already, as lines, and which ones they were."""
    lines: dict[str, _Line] = {}
    mask = partial(credentials.mask, asked=asked, searched=searched)

    def fits(item: str, new: _Line) -> bool:
        nonlocal room
        if item in known or item in lines or (price := cost(new.copy.text + "\n")) > room:
            return False
        lines[item], room = new, room - price
        return True

    chosen = []
    for hit in hits:
        message = log.find(db, hit.id)
        masked = mask(shown(hit), about=question_before(db, message) if message else hit.key or "")
        if fits(hit.id, _Line(hit.at, message.seq if message else 0, line(hit, masked))):
            chosen.append(hit)
            for item, beside in _neighbours(db, message, hit, mask) if message else ():
                if all(item != other.id for other in hits):
                    fits(item, beside)
    return [each.copy for each in sorted(lines.values())], chosen


def absent(query: str, hits: Sequence[Hit]) -> str:
    """A sentence that names the query's ids which no hit has, or nothing. Whatever has one would have come first."""
    held = {code for hit in hits for code in identifiers(f"{hit.key or ''} {hit.speaker or ''} {hit.text}")}
    missing = [written for code, written in identifiers(query).items() if code not in held]
    return f"Nothing found has the id {' or '.join(missing)}." if missing else ""


def _neighbours(db: Database, message: Message, hit: Hit, mask: Callable[..., str]) -> list[tuple[str, _Line]]:
    """The turn that a hit answers, and the answer to a hit that asks."""
    needed = []
    for other in log.around(db, message, before=1, after=1):
        if other is message or abs((other.at - message.at).total_seconds()) > SITTING_GAP:
            continue
        end = other.text[:_READ] if other.seq > message.seq else other.text[-_READ:]
        text = one_line(mask(end, about=question_before(db, other)))
        if other.seq > message.seq:
            wanted, text = is_question(hit.excerpt), clip(text, chunks.LENGTH // 2)
        else:
            wanted = len(content_words(hit.excerpt)) < (WHOLE if is_question(text[-NEIGHBOUR:]) else TERSE)
            text = f"…{text[-NEIGHBOUR:]}" if len(text) > NEIGHBOUR else text
        if wanted:
            outdated = bool(other.outdated_at or successors(db, other.id, other.text, datetime.now()))
            written = labelled(other.id, other.at, who(other), text, outdated=outdated)
            needed.append((other.id, _Line(other.at, other.seq, written)))
    return needed
