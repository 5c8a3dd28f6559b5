"""Reading a query: the words and ids in it, whom it names, and which days."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time

from hitherto.memory.language import chunks, dates
from hitherto.memory.language.terms import identifiers, query_terms, terms, uncommon_terms
from hitherto.memory.text import is_chinese

DAY = 86400
MOST_TERMS = 300
MOST_PARTS = 4
SHORT = 60  # terms. A date in a longer text is less likely to be what it asks about
EARLIER_YEARS = (1.0, 0.6, 0.5, 0.4)  # how likely "in June" is to mean the latest June, the one before, and so on
ONLY_A_DATE = 3  # how much more a date counts when the query asks for nothing else
_ANYTHING = re.compile(
    r"\b(?:happen|talk|chat|discuss|sa[iy]|t[eo]l[ld]|ask)\w*|发生|讨论|什么|事情|[聊谈说做干问了过些啥我你们]",
    re.ASCII,
)
_WHEN = re.compile(
    r"\bwhen (?:did|was|were|is|are|do|does|will|ha[sd]|have)\b|\bhow long\b|\b(?:what|which) (?:date|day|month|year)\b"
    r"|什么时候|哪一?[天年]|何时|多久|几月|几号",
    re.IGNORECASE,
)
_YOU_SAID = re.compile(
    r"\byou (?:said|told|wrote|gave|(?:mention|recommend|suggest|list|explain)ed)\b"
    r"|\bdid you (?:say|tell|write|give|mention|recommend|suggest|list|explain)\b"
    r"|你(?:之前|上次|刚才|以前)?(?:跟我|给我)?(?:说|讲|写|提到|推荐|建议)[的过了]",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Span:
    """A stretch of time that a query may mean, in seconds since the epoch."""

    start: float
    end: float
    confidence: float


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


def read(text: str, now: datetime, speakers: Iterable[str]) -> Query:
    lowered = text.lower()
    mentions = {name: _name(name).search(text) for name in speakers if name.lower().partition(" ")[0] in lowered}
    named = [name for _, name in sorted((found.start(), name) for name, found in mentions.items() if found)]
    # People speak of themselves in the first person, and a name would swamp the rest of the vector.
    plain = text
    for name in named:
        plain = _name(name).sub(lambda found: "my" if found[1] else "I" if found[0].isascii() else "我", plain)
    parts = [plain[start:stop] for start, stop in chunks.spans(plain)]
    return Query(
        text=text,
        terms=query_terms(text)[:MOST_TERMS],
        ids=identifiers(text),
        parts=parts if len(parts) <= MOST_PARTS else [*parts[: MOST_PARTS // 2], *parts[-MOST_PARTS // 2 :]],
        speakers=named,
        spans=list(_spans(text, now.astimezone().date())),
        chinese=is_chinese(text),
        asks_when=bool(_WHEN.search(text)),
        asks_assistant=bool(_YOU_SAID.search(text)),
    )


def _name(name: str) -> re.Pattern[str]:
    """Matches a whole name or a first name. One that is also a common word, like Will, needs its capital."""
    first = name.partition(" ")[0]
    written = "|".join(map(re.escape, [name, first] if len(first) > 2 and uncommon_terms(first) else [name]))
    case = re.IGNORECASE if uncommon_terms(name) else re.NOFLAG
    return re.compile(rf"(?<![A-Za-z0-9])(?:{written})(?![A-Za-z0-9])(['’]s)?", case)


def _spans(text: str, today: date) -> Iterator[Span]:
    periods, rest = dates.periods(text, today)
    for period in periods:
        open_ended = period.first <= today and not uncommon_terms(_ANYTHING.sub(" ", rest))
        focus = ONLY_A_DATE if open_ended else min(1, SHORT / len(terms(text)))
        start, end = _midnight(period.first), _midnight(period.last) + DAY
        for years, chance in enumerate(EARLIER_YEARS if period.yearless else [1.0]):
            earlier = years * 365.25 * DAY
            yield Span(start - earlier, end - earlier, focus * chance)


def _midnight(day: date) -> float:
    # Kept to the years that every platform's clock can express.
    return datetime.combine(min(max(day, date(1971, 1, 1)), date(2999, 1, 1)), time()).timestamp()
