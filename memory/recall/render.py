"""The one renderer. Every line of stored text that a model sees is labelled, masked and clipped here."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from pathlib import PureWindowsPath

from hitherto.memory.messages import Copy, Message, text_of
from hitherto.memory.recall.hits import Hit, Stored
from hitherto.memory.recall.search import Found
from hitherto.memory.records import log, unmasked
from hitherto.memory.records.digest_notes import StoredNote
from hitherto.memory.records.facts import Fact
from hitherto.memory.records.todos import Todo
from hitherto.memory.secrets import masking
from hitherto.memory.storage.database import Database
from hitherto.memory.text import clip, longest, one_line
from hitherto.memory.tokens import estimate

WITHHELD = "(in a turn that was declined or taken back, and so not shown)"
_MARGIN = 2000  # characters beyond what is shown that are looked through for secrets
_BEFORE = 300  # characters at the end of the message before, which may ask for one
_BREAKS = re.compile(r"[.!?]\s|[。！？\n]"), re.compile(r"[\s，、,;]")
_KINDS = {"decision": "decision", "task": "open task", "instruction": "instruction"}
_ORIGINS = {"assistant": "saved by you", "import": "imported", "tool": "from a tool", "learned": "learned"}


@dataclass(frozen=True)
class Asked:
    """The words that may ask for a secret: the user's turn, or a query that the model `searched` for."""

    text: str = ""
    searched: bool = False
    by_client: bool = False  # another program, for which a pin unmasks nothing

    def shows_whole(self, fact: Fact) -> bool:
        return fact.pinned and not self.by_client


UNASKED = Asked()


def masked(text: str, about: str = "", asked: Asked = UNASKED) -> str:
    """The text with its secrets masked. `about` is its context: a fact's key, or the previous message."""
    if len(text) <= _MARGIN and not _has_secret(text, about):
        return text
    return masking.mask(text, asked.text, about=about, searched=asked.searched)


def quote(db: Database, item: Stored, start: int = 0, stop: int | None = None, asked: Asked = UNASKED) -> str:
    """A stretch of an item's text without its secrets, even those whose label lies outside the stretch."""
    if isinstance(item, Fact):
        return (item.text if asked.shows_whole(item) else masked(item.text, item.key or "", asked))[start:stop]
    if isinstance(item, Message) and item.withheld:
        return WITHHELD
    if isinstance(item, Message) and unmasked.has(db, item.id):
        return item.text[start:stop]
    return _stretch(item.text, start, stop, _said_before(db, item) if isinstance(item, Message) else "", asked)


def whole(db: Database, message: Message, start: int = 0, stop: int | None = None, asked: Asked = UNASKED) -> str:
    """Like `quote`, of the message with all its tool calls and results."""
    return quote(db, replace(message, text=text_of(message.content)), start, stop, asked)


def found_line(db: Database, found: Found, asked: Asked = UNASKED, *, dated: bool = False) -> Copy:
    """A hit. A fact carries its date. Anything else does if `dated`, or else gets it from `under_dates`."""
    if isinstance(found.stored, Fact):
        return fact_line(found.stored, asked=asked, outdated=found.hit.outdated)
    at = f"{found.hit.at:%Y-%m-%d %H:%M}" if dated else ""
    return Copy(found.hit.id, one_line(f"[{found.hit.id}] {at} {_labelled(db, found, asked)}"))


def under_dates(lines: Iterable[tuple[Found, Copy]]) -> list[Copy]:
    """The facts, and then what was said, oldest first, with a dateline wherever a new sitting or day begins."""
    ordered, sitting = [], None
    for found, line in sorted(lines, key=lambda each: _place(each[0].stored)):
        if sitting != (sitting := sitting_of(found.stored)):
            ordered.append(Copy(None, dateline(found.stored.at)))
        ordered.append(line)
    return ordered


def sitting_of(item: Stored) -> object:
    """The same for all items that share a dateline."""
    return None if isinstance(item, Fact) else (item.at.date(), item.sitting if isinstance(item, Message) else item.id)


def dateline(at: datetime) -> str:
    """The date and time above a sitting. Midnight is left out, since it stands for a date with no time."""
    return f"{at:%a %Y-%m-%d %H:%M}".removesuffix(" 00:00")


def fact_line(
    fact: Fact, *, length: int = 1000, asked: Asked = UNASKED, outdated: bool | None = None, plain: bool = False
) -> Copy:
    """A fact as a line. A `plain` line does not depend on the current time, so it can be in the cached prefix."""
    if outdated is None:
        outdated = not plain and bool(fact.valid_to and fact.valid_to <= datetime.now().astimezone())
    when = f"event on {fact.when}" if fact.when else f"{fact.valid_from:%Y-%m-%d}"
    labels = [when, "undated event" if fact.kind == "event" and not fact.when else ""]
    if not plain:
        ends = f"{'outdated since' if outdated else 'until'} {fact.valid_to:%Y-%m-%d}" if fact.valid_to else ""
        labels += [_KINDS.get(fact.kind, ""), _ORIGINS.get(fact.origin, "saved by the user"), ends]
        labels.append(f"only in the project {PureWindowsPath(fact.folder or '').name}".strip() if fact.project else "")
    elif fact.expires:
        labels.append(f"until {fact.expires:%Y-%m-%d}")
    text = fact.text if asked.shows_whole(fact) else masked(fact.text, fact.key or "", asked)
    said = f"{fact.key}: {clip(text, length)}" if fact.key else clip(text, length)
    head = ", ".join(filter(None, labels)) + ("" if plain and not (fact.on or fact.expires) else ":")
    return Copy(fact.id, one_line(f"[{fact.id}] {head} {said}"))


def todo_line(todo: Todo, state: str = "", *, length: int = 1000, asked: Asked = UNASKED) -> Copy:
    state = state or (f"done {todo.done_at:%Y-%m-%d}" if todo.done_at else f"due {todo.when}" if todo.due else "open")
    kind = "question for you to ask" if todo.follow_up else "todo"
    return Copy(todo.id, f"[{todo.id}] {kind}, {state}: {clip(masked(todo.text, asked=asked), length)}")


def note_line(note: StoredNote, overtaken_by: Fact | Todo | None = None) -> str:
    """A note of a digest, as it stands in every request of its session."""
    line = f"- {note.at:%Y-%m-%d} {masked(note.text)}"
    if isinstance(overtaken_by, Todo):
        return f"{line} (done since)"
    if overtaken_by is None:
        return line
    private = overtaken_by.sensitive and not overtaken_by.pinned
    now = f"see [{overtaken_by.id}]" if private else f"now {fact_line(overtaken_by, length=200, plain=True).text}"
    return f"{line} (outdated, {now})"


def transcript_line(number: int, message: Message, text: str) -> str:
    """A line for a learner or a digest writer to cite. It is one line, so that pasted text cannot fake another."""
    role = "tool" if message.origin == "tool" else message.role
    speaker = f"{message.speaker} (not the user)" if message.speaker and role == "user" else message.speaker or role
    return one_line(f"{number}. {message.at:%a %Y-%m-%d} {speaker}: {text}")


def in_parts(text: str, tokens: int) -> Iterator[str]:
    """All of a text, in parts of at most so many tokens that end with a sentence or a word where they can."""
    start = 0
    while start < len(text):
        part = first_part(text[start : start + 8 * tokens + 1], tokens)
        yield part
        start += len(part)


def first_part(text: str, tokens: int) -> str:
    length = longest(min(len(text), 8 * tokens), lambda length: estimate(text[:length]) <= tokens, least=1)
    if length >= len(text):
        return text
    ends = ([found.end() for found in pattern.finditer(text, length // 2, length)] for pattern in _BREAKS)
    return text[: next((places[-1] for places in ends if places), length)]


def who(said: Hit | Message) -> str:
    """Who spoke. Neither a name nor a role may hide that the words came from a tool or an import."""
    name = said.speaker or (said.role if said.origin == "import" else None)
    spoke = said.origin if not name else name if said.origin == "user" else f"{name} ({said.origin})"
    return f"{spoke}, {said.place}" if isinstance(said, Hit) and said.place else spoke


def shown(hit: Hit) -> str:
    """For the user: the part that matched, with a mark on each side where there is more."""
    text = hit.text.strip()
    return f"{'' if text.startswith(hit.excerpt) else '…'}{hit.excerpt}{'' if text.endswith(hit.excerpt) else '…'}"


def _labelled(db: Database, found: Found, asked: Asked) -> str:
    hit, item = found.hit, found.stored
    labels = [who(hit) if hit.kind == "message" else "digest", "outdated" if hit.outdated else ""]
    before, after = ("…" if part.strip() else "" for part in (item.text[: found.start], item.text[found.stop :]))
    text = f"{before}{quote(db, item, found.start, found.stop, asked).strip()}{after}"
    for each in found.replaced:
        words = "" if hit.outdated else f'"{clip(quote(db, item, each.start, each.stop, asked).strip(), 120)}" is '
        text += f" ({words}{'replaced by' if hit.outdated else 'outdated, see'} [{each.successor.id}])"
    return f"{', '.join(filter(None, labels))}: {text}"


def _stretch(text: str, start: int, stop: int | None, about: str, asked: Asked) -> str:
    stop = len(text) if stop is None else min(stop, len(text))
    first = max(start - _MARGIN, 0)
    wide = text[first : stop + _MARGIN]
    if (hidden := masked(wide, about, asked)) == wide:
        return text[start:stop]
    if (start, stop) == (0, len(text)):
        return hidden
    pieces, place = [], start
    for secret in masking.find(wide, about):
        begins, ends = first + secret.start, first + secret.stop
        if begins < stop and ends > start and (not asked.text or text[begins:ends] not in hidden):
            pieces += [text[place:begins], masking.MASK]
            place = ends
    return "".join(pieces) + text[place:stop]


@lru_cache(maxsize=4096)  # the same lines are in request after request
def _has_secret(text: str, about: str) -> bool:
    return bool(masking.find(text, about))


def _said_before(db: Database, message: Message) -> str:
    """The end of the previous message. If it asks "What is the password?", this message's answer is a secret."""
    return log.text_before(db, message)[-_BEFORE:]


def _place(item: Stored) -> tuple[bool, datetime, int]:
    return not isinstance(item, Fact), item.at, item.seq if isinstance(item, Message) else 0
