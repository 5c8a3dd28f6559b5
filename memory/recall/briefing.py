"""Hits as the model receives them: one dated, labelled line each, in time order, within a number of tokens."""

import json
import re
from collections.abc import Callable, Container, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

from hitherto.memory.language import chunks, credentials
from hitherto.memory.language.terms import content_words, identifiers
from hitherto.memory.messages import Copy, Message
from hitherto.memory.recall.hits import Hit, successors
from hitherto.memory.recall.lines import NEIGHBOUR, labelled, line, question_before, shown, who
from hitherto.memory.recall.standing import is_echo
from hitherto.memory.recall.subject import Record
from hitherto.memory.records import log
from hitherto.memory.storage.database import Database
from hitherto.memory.text import clip, is_question, one_line
from hitherto.memory.times import SITTING_GAP

_READ = 2000  # characters of it that are looked through for secrets
REMARKS = 45  # tokens that are kept for them
_LEAST_LINE = 20  # tokens
_CALLS = 6  # messages of tool traffic that may lie between a question and its answer
TERSE = 6  # content words. A message with fewer leans on the one before it
WHOLE = 15  # content words. A message with more makes sense without the question that it answers
_STANDS_ALONE = re.compile(r"(?:I|My|We|Our)\b(?!.*\b(?:it|that|them|one|too|so)\W*$)|我(?!也)")


@dataclass(frozen=True, order=True)
class _Line:
    at: datetime
    seq: int
    copy: Copy = field(compare=False)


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
    chosen: list[Hit] = []
    waiting = {hit.id: hit for hit in hits}
    mask = partial(credentials.mask, asked=asked, searched=searched)

    def fits(item: str, new: _Line) -> bool:
        nonlocal room
        if item in known or item in lines or (price := cost(new.copy.text + "\n")) > room:
            return False
        lines[item], room = new, room - price
        return True

    def place(hit: Hit) -> Message | None:
        """Gives a hit its line if that fits, and then returns its message."""
        message = log.find(db, hit.id)
        masked = mask(shown(hit), about=question_before(db, message) if message else hit.key or "")
        if not fits(hit.id, _Line(hit.at, message.seq if message else 0, line(hit, masked))):
            return None
        chosen.append(hit)
        return message

    for hit in hits:
        if room < _LEAST_LINE:
            break
        if hit.id not in lines and (message := place(hit)):
            for item, beside in _neighbours(db, message, hit, mask):
                place(waiting[item]) if item in waiting else fits(item, beside)
    return [each.copy for each in sorted(lines.values())], chosen


def remarks(hits: Sequence[Hit], given: Container[str], *, more: bool = False) -> list[Copy]:
    """What a model must know of those among these hits that it is `given`: that they are weak, or are not all."""
    said, weak = [], [hit.weak for hit in hits if hit.id in given]
    left = sum(hit.relevant and hit.id not in given for hit in hits)
    if weak and all(weak):
        said.append("All are weak matches. The answer may not be here.")
    if left or more:
        count = f"At least {left} more" if left and more else f"{left} more" if left else "More"
        said.append(f"{count} matched. For a full list or a count, use browse_memory.")
    return [Copy(None, remark) for remark in said]


def tally(record: Record, given: Container[str]) -> list[Copy]:
    """Whether a subject's events are all there. It counts as a copy of one, so that it is erased with the name."""
    listed = [hit.id for hit in record.events if hit.id in given]
    about, left = json.dumps(record.name, ensure_ascii=False), record.total - len(listed)
    rest = f"{left} more are not shown, and browse_memory lists them" if left else "All are shown"
    return [Copy(item, f"Events on record about {about}: {record.total}. {rest}.") for item in listed[:1]]


def absent(query: str, hits: Sequence[Hit]) -> str:
    """A sentence that names the query's ids which no hit has, or nothing. Whatever has one would have come first."""
    held = {code for hit in hits for code in identifiers(f"{hit.key or ''} {hit.speaker or ''} {hit.text}")}
    missing = [written for code, written in identifiers(query).items() if code not in held]
    return f"Nothing found has the id {' or '.join(missing)}." if missing else ""


def _neighbours(db: Database, message: Message, hit: Hit, mask: Callable[..., str]) -> list[tuple[str, _Line]]:
    """The turn that a hit answers, and the answer to a hit that asks."""
    needed = []
    near = log.around(db, message, before=1, after=1 + _CALLS if is_question(hit.excerpt) or hit.question else 0)
    said = [other for other in near if other.origin != "tool" and not other.calls and not other.results]
    later = [other for other in said if other.seq > message.seq]
    for other in [*(other for other in said if other.seq < message.seq), *later[:1]]:
        if abs((other.at - message.at).total_seconds()) > SITTING_GAP:
            continue
        end = other.text[:_READ] if other.seq > message.seq else other.text[-_READ:]
        text = one_line(mask(end, about=question_before(db, other)))
        if other.seq > message.seq:
            wanted, text = not is_echo(db, other.id, other.text), clip(text, chunks.LENGTH // 2)
        else:
            wanted = len(content_words(hit.excerpt)) < (WHOLE if is_question(text[-NEIGHBOUR:]) else TERSE)
            if hit.role == "user" and _STANDS_ALONE.match(hit.excerpt) and len(content_words(hit.excerpt)) > 1:
                wanted = False
            text = f"…{text[-NEIGHBOUR:]}" if len(text) > NEIGHBOUR else text
        if wanted:
            outdated = bool(other.outdated_at or successors(db, other.id, other.text, datetime.now()))
            written = labelled(other.id, other.at, who(other), text, outdated=outdated)
            needed.append((other.id, _Line(other.at, other.seq, written)))
    return needed
