"""Reading a query: the words and ids in it, whom it names, and which days."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta

from hitherto.memory.language import chunks, dates
from hitherto.memory.language.analysis import is_chinese, lexicon_of, shows, without
from hitherto.memory.language.spelling import plain, simplified
from hitherto.memory.language.terms import identifiers, query_terms, terms, uncommon_terms

DAY = 86400
MOST_TERMS = 300
MOST_PARTS = 4
SHORT = 60  # terms. A date in a longer text is less likely to be what it asks about
EARLIER_YEARS = (1.0, 0.6, 0.5, 0.4)  # how likely "in June" is to mean the latest June, the one before, and so on
COMING_UP = timedelta(45)
ONLY_A_DATE = 3  # how much more a date counts when the query asks for nothing else


@dataclass(frozen=True)
class Span:
    """A stretch of time that a query may mean, in seconds since the epoch."""

    start: float
    end: float
    confidence: float
    ahead: bool = False  # it is still to come, so nothing was said in it
    exact: bool = False  # a sitting, which what was said near it has no part in


@dataclass(frozen=True)
class Query:
    text: str
    terms: list[str]
    ids: dict[str, str]
    parts: list[str]  # what is embedded
    speakers: list[str]  # in the order that it names them
    spans: list[Span]
    chinese: bool
    asks_when: bool
    asks_assistant: bool
    open_ended: bool  # it names a time, and asks for nothing in particular
    about_self: bool  # "who am I?"
    subjects: Sequence[str]  # the known ones that it names
    open_period: bool  # its time is only where a period begins or ends


def read(
    text: str,
    now: datetime,
    speakers: Iterable[str],
    *,
    before: str = "",
    sitting: Span | None = None,
    subjects: Sequence[str] = (),
) -> Query:
    """Parse a query. `before` is the earlier turns of a follow-up, and `sitting` the last sitting if it means that."""
    today = now.astimezone().date()
    periods, rest = dates.periods(text, today)
    earlier, before = (dates.periods(before, today)[0], _timeless(before, today)) if before else ([], "")
    if sitting:
        rest = without("sitting_words", rest)
    open_ended = not uncommon_terms(without("about_anything", f"{rest} {before}"))
    if not periods and not sitting and open_ended and shows("looks_ahead", text):
        periods = [dates.Period(today, today + COMING_UP)]
    focus = ONLY_A_DATE if open_ended else min(1, SHORT / max(len(terms(text)), 1))
    spans = [replace(sitting, confidence=focus)] if sitting else list(_spans(periods or earlier, today, focus))

    who = shows("asks_who_i_am", text)
    asked = lexicon_of(text).introduction if who else _timeless(text, today)
    whole = f"{before}\n{asked}".strip()
    lowered = plain(whole)
    whole = " ".join([*(name.title() for name in subjects if name not in lowered), whole])  # given by an alias
    mentions = {name: _name(name).search(whole) for name in speakers if plain(name).partition(" ")[0] in lowered}
    named = [name for _, name in sorted((found.start(), name) for name, found in mentions.items() if found)]
    # People speak of themselves in the first person, and a name would swamp the rest of the vector.
    meant = whole
    for name in named:
        meant = _name(name).sub(lambda found: "my" if found[1] else "I" if found[0].isascii() else "我", meant)
    parts = [meant[start:stop] for start, stop in chunks.spans(meant)]
    return Query(
        text=text,
        terms=(uncommon_terms(without("counting", whole)) or query_terms(whole))[:MOST_TERMS],
        ids=identifiers(text),
        parts=parts if len(parts) <= MOST_PARTS else [*parts[: MOST_PARTS // 2], *parts[-MOST_PARTS // 2 :]],
        speakers=named,
        spans=spans,
        chinese=is_chinese(text),
        asks_when=shows("asks_when", text),
        asks_assistant=shows("asks_assistant", text),
        open_ended=open_ended and bool(spans),
        about_self=who,
        subjects=subjects,
        open_period=shows("open_period", text),
    )


def _timeless(text: str, today: date) -> str:
    """The text without relative dates such as "tomorrow", which would match messages about other days."""
    rest = simplified(text)
    for period in dates.periods(text, today)[0]:
        rest = re.sub(re.escape(period.words), "", rest, count=1, flags=re.IGNORECASE)
    return rest if terms(rest) else text


def _name(name: str) -> re.Pattern[str]:
    """Matches a whole name or a first name. One that is also a common word, like Will, needs its capital."""
    first = name.partition(" ")[0]
    forms = [name, first] if len(first) > 2 and uncommon_terms(first) else [name]
    written = "|".join(map(re.escape, [*forms, *(plain(form) for form in forms if not form.isascii())]))
    case = re.IGNORECASE if uncommon_terms(name) else re.NOFLAG
    return re.compile(rf"(?<![A-Za-z0-9])(?:{written})(?![A-Za-z0-9])(['’]s)?", case)


def _spans(periods: Iterable[dates.Period], today: date, focus: float) -> Iterator[Span]:
    for period in periods:
        start, end = _midnight(period.first), _midnight(period.last) + DAY
        ahead = period.first > today or (period.first == today < period.last and not period.words)
        for years, chance in enumerate(EARLIER_YEARS if period.yearless else [1.0]):
            earlier = timedelta(int(years * 365.25)).total_seconds()
            yield Span(start - earlier, end - earlier, focus * chance, ahead=ahead and not years)


def _midnight(day: date) -> float:
    # Kept to the years that every platform's clock can express.
    return datetime.combine(min(max(day, date(1971, 1, 1)), date(2999, 1, 1)), time()).timestamp()
