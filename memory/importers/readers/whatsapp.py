"""WhatsApp's "Export chat": text in which each message begins with a time, as the phone's language writes one."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import groupby, pairwise
from pathlib import PurePosixPath

from hitherto.memory.errors import InputError
from hitherto.memory.ids import derived_id
from hitherto.memory.importers.parsing import timestamps
from hitherto.memory.importers.parsing.sources import Source
from hitherto.memory.importers.parsing.timestamps import DateOrder
from hitherto.memory.importers.records import FILE, HIDDEN, Conversation, Record, Said, Sender, Skipped
from hitherto.memory.text import LIMITS, one_line

_DATE = r"(?P<date>\d{1,4}[-/.] ?\d{1,2}[-/.] ?\d{1,4})"
_TIME = (
    r"(?P<before>[^\d\]]{0,14}?)(?P<hour>\d{1,2})[:.](?P<minute>\d\d)(?:[:.](?P<second>\d\d))?(?P<after>[^\d\]]{0,20}?)"
)
_STAMPS = (  # an iPhone's, Android's, and what WhatsApp Web copies
    re.compile(rf"\[{_DATE}{_TIME}\] (?P<rest>.*)"),
    re.compile(rf"{_DATE}{_TIME} [-–] (?P<rest>.*)"),
    re.compile(rf"\[{_TIME} {_DATE}\] (?P<rest>.*)"),
)
_SPEAKER = re.compile(r"([^\"“„«]{1,100}?) ?[:：](?: |$)(.*)")  # a notice may quote a colon, as in a group's new name
_DIRECTIONS = dict.fromkeys(map(ord, "\u200e\u200f\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069\ufeff"))
_SPACES = dict.fromkeys(map(ord, "\xa0\u202f"), " ")
_LATER = re.compile(
    r"p\.? ?m|nachm|abends|mittags|afternoon|evening|tarde|noite|下午|晚上|傍晚|午後|오후|م|ös|μ\.μ|\bch\b|शाम|दोपहर"
)
_EARLIER = re.compile(
    r"a\.? ?m|vorm|morgens|morning|manhã|madrugada|上午|早上|清晨|凌晨|午前|오전|ص|öö|π\.μ|\bsa\b|सुबह"
)
_NIGHT = re.compile(r"night|nachts|noche|半夜|रात")
# An iPhone puts a direction mark before its own words. Android puts them in brackets, in the phone's language.
_NOT_TYPED = re.compile(
    r"\u200e.{0,300}|<[^<>]{1,80}>|null|(?:This message was deleted|You deleted this message)\.?"
    r"|\S+\.\w{3,4} \([^()]{1,30}\)"
)
_APPENDED = re.compile(r" ?\u200e(?:<[^<>]{1,200}>|\w+ omitted)$| <This message was edited>$")
_TITLE = re.compile(
    r"(?:WhatsApp[- ]\w+|\w+ (?:de |do |von )?WhatsApp) (?:with|mit|con|avec|com|met|med|z|с|-) (.+)"
    r"|[与與和](.+?)的 ?WhatsApp.*",
    re.IGNORECASE,
)
_TITLE_LINES = 3
_YOU = {"you", "me"}


@dataclass
class _Entry:
    stamp: re.Match[str]
    line: int
    speaker: str | None
    lines: list[str]


def recognises(source: Source, head: str) -> bool:
    lines = [line for line in head.splitlines() if line.strip()]
    entries = [_entry(line, 0) for line in lines[:200]]
    spoken = [entry.speaker for entry in entries if entry and entry.speaker]
    is_named = "whatsapp" in source.file.name.lower() or source.file.stem == "_chat"
    # A title may stand above it, but a note that only quotes a chat is still a note.
    is_titled = any(entries[: _TITLE_LINES + 1]) and len(set(spoken)) > 1 and 2 * len(spoken) > len(entries)
    return bool(spoken and is_named) or (len(spoken) > 1 and entries[0] is not None) or is_titled


def read(source: Source, order: DateOrder | None) -> Iterator[Record]:
    order = order or _order(source)
    speakers = {entry.speaker for entry in _entries(source) if entry.speaker}
    other = _named_after(source)
    title = other or ", ".join(sorted(speakers)[:5])
    conversation = Conversation.of("whatsapp", title, title, source.name)
    is_direct = other in speakers and len(speakers) <= 2  # it is named after the one who is not the user
    repeats: Counter[str] = Counter()
    with source.text() as file:
        if not _entry(next(filter(None, map(str.strip, file)), ""), 0):
            yield Skipped("It stands before the chat's first message.", f"{source.name}, line 1")
    for entry in _entries(source):
        where, (first, *more) = f"{source.name}, line {entry.line}", entry.lines
        is_typed = not _NOT_TYPED.fullmatch(first)
        text = _APPENDED.sub("", "\n".join([first, *more] if is_typed else more).strip()).translate(_DIRECTIONS)
        if entry.speaker is None or not text:
            yield Skipped(FILE if entry.speaker else HIDDEN, where)
        elif (at := _moment(entry.stamp, order)) is None:
            yield Skipped("Its date cannot be read.", where)
        else:
            # Without the speaker's name or the seconds, which change with the address book and the phone.
            made = derived_id("message", "whatsapp", f"{at:%Y-%m-%d %H:%M}", one_line(text))
            repeats[made] += 1
            made = derived_id("message", made, str(repeats[made]))
            sender = Sender("WhatsApp", (entry.speaker,), entry.speaker.casefold() in _YOU or None)
            if is_direct and entry.speaker != other:
                sender = replace(sender, unless=other)
            yield Said(conversation, made, "user", text, at, speaker=entry.speaker, sender=sender)


def _entries(source: Source) -> Iterator[_Entry]:
    entry = None
    with source.text() as file:
        for number, line in enumerate(iter(lambda: file.readline(LIMITS["message"]), ""), 1):
            if begun := _entry(line := line.rstrip(), number):
                yield from [entry] if entry else []
                entry = begun
            elif entry:
                entry.lines.append(line)
    yield from [entry] if entry else []


def _entry(line: str, number: int) -> _Entry | None:
    start, mark, words = line.partition(": ")  # the marks of direction matter only in the words
    plain = start.translate(_DIRECTIONS | _SPACES) + mark + words
    if not (stamp := next(filter(None, (pattern.fullmatch(plain) for pattern in _STAMPS)), None)):
        return None
    if spoken := _SPEAKER.fullmatch(stamp["rest"]):
        return _Entry(stamp, number, spoken[1].removeprefix("~").strip() or None, [spoken[2]])
    return _Entry(stamp, number, None, [stamp["rest"]])


def _moment(stamp: re.Match[str], order: DateOrder | None) -> datetime | None:
    first, second, third = map(int, re.findall(r"\d+", stamp["date"]))
    year, month, day = (
        (first, second, third) if first > 31 else (third, first, second) if order == "mdy" else (third, second, first)
    )
    hour, half = int(stamp["hour"]), f"{stamp['before']} {stamp['after']}".lower()
    if _NIGHT.search(half):
        hour = hour % 12 + 12 * (6 < hour < 12)
    elif _LATER.search(half) or ("中午" in half and hour < 11):
        hour = hour % 12 + 12
    elif _EARLIER.search(half):
        hour %= 12
    year += 2000 if year < 100 else -543 if year > 2500 else 0  # Thai phones count Buddhist years
    with suppress(ValueError):
        return datetime(year, month, day, hour, int(stamp["minute"]), int(stamp["second"] or 0))
    return None


def _order(source: Source) -> DateOrder | None:
    """Guess whether dates are day-first, from which reading keeps the messages in chronological order."""
    entries = [next(same) for _, same in groupby(_entries(source), lambda entry: entry.stamp["date"])]
    try:
        return timestamps.order_of((f"line {entry.line}", entry.stamp["date"]) for entry in entries)
    except InputError:
        possible = [order for order in timestamps.ORDERS if _runs_forward(entries, order)]
        if len(possible) != 1:
            raise
        return possible[0]


def _runs_forward(entries: list[_Entry], order: DateOrder) -> bool:
    days = [*filter(None, (_moment(entry.stamp, order) for entry in entries)), datetime.now() + timedelta(days=2)]
    return all(earlier <= later for earlier, later in pairwise(days))


def _named_after(source: Source) -> str | None:
    """The contact that the export is named after. On an iPhone the name is on the zip, not on _chat.txt."""
    path = PurePosixPath(source.name.replace(".zip!", "/").replace("\\", "/"))
    for name in (path.stem, path.parent.name):
        name = unicodedata.normalize("NFC", name).translate(_DIRECTIONS | _SPACES)
        if found := _TITLE.fullmatch(re.sub(r" ?\(\d+\)$", "", name)):
            return (found[1] or found[2]).strip()
    return None
