"""Times as files spell them."""

import re
import time
import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from typing import Literal

from dateutil import parser

from hitherto.memory.errors import InputError

DateOrder = Literal["dmy", "mdy"]
ORDERS: tuple[DateOrder, ...] = ("dmy", "mdy")
_YEAR_LAST = re.compile(r"(\d{1,2})([/ .-])\s?(\d{1,2})\2\s?(?:\d{4}|\d{2})(?!\d)")
_CHINESE = re.compile(r"(\d{4})\s*年\s*(\d{1,2})\s*月\s*(?:(\d{1,2})\s*[日号])?")
_WEEKDAY = re.compile(r"\(?(?:星期|[周週])[一二三四五六日天]\)?")
_HALF_DAY = re.compile(r"([上下])午\s*(\d\d?:[\d:]+)")
# People write UTC+8 for a zone that is ahead. The parser reads it as POSIX does, with the sign reversed.
_OFFSET = re.compile(r"\s*\(?(?:UTC?|GMT)\s*([+-]\d\d?(?::?\d\d)?)\)?(?:\s*\([^()]*\))?", re.IGNORECASE)


def exported(*candidates: object) -> datetime | None:
    """The first of these that is a time as a program writes one: seconds since 1970, or ISO 8601."""
    for value in candidates:
        try:
            if isinstance(value, str):
                return datetime.fromisoformat(value)
            if isinstance(value, int | float) and value > 0:
                return datetime.fromtimestamp(value / 1000 if value > 1e11 else value, UTC)
        except (ValueError, OverflowError, OSError):
            continue
    return None


def typed(value: object, order: DateOrder | None) -> datetime | None:
    """A date as a person or a spreadsheet writes one, or None for a blank."""
    if value is None or not (text := unicodedata.normalize("NFKC", str(value)).strip()):
        return None
    if re.fullmatch(r"\d{9,13}(\.\d+)?", text):
        return exported(float(text))
    if re.fullmatch(r"[2-7]\d{4}(\.\d+)?", text):  # a spreadsheet's count of days
        return datetime(1899, 12, 30) + timedelta(float(text))
    text = _CHINESE.sub(lambda found: f"{found[1]}-{found[2]}-{found[3] or 1} ", text)
    text = _HALF_DAY.sub(lambda found: f" {found[2]} {'AM' if found[1] == '上' else 'PM'}", _WEEKDAY.sub(" ", text))
    text = _OFFSET.sub(r" \1", text.replace("−", "-"))
    try:
        # With two defaults, because the parser fills in a missing year without a word.
        day_first = order == "dmy" and bool(_YEAR_LAST.match(text))
        defaults = datetime(2000, 1, 1), datetime(2004, 1, 1)
        first, second = (parser.parse(text, default=day, dayfirst=day_first, tzinfos=_zone) for day in defaults)
        if first == second and not re.fullmatch(r"\d{5,6}(\.\d+)?", text):
            return first  # type: ignore[no-any-return]
    except InputError:
        raise
    except (ValueError, OverflowError):
        pass
    raise InputError("Its date cannot be read. Write it as 2026-01-31.")


def _zone(name: str | None, offset: int | None) -> tzinfo | None:
    """Resolve a time zone abbreviation. Only this machine's own is accepted, since most, like CST, are ambiguous."""
    if offset is not None:
        return timezone(timedelta(seconds=offset))
    if name and name not in time.tzname:
        raise InputError(f"Its time zone {name} can mean several. Write an offset, such as +08:00.")
    return None


def order_of(dates: Iterable[tuple[str, object]]) -> DateOrder | None:
    """Whether a file's dates put the day or the month first, judged from all of them. Each comes with its place."""
    seen: dict[str, tuple[str, object]] = {}
    for where, value in dates:
        if found := _YEAR_LAST.match(unicodedata.normalize("NFKC", str(value)).strip()):
            first, second = int(found[1]), int(found[3])
            verdict = "mdy" if second > 12 else "dmy" if first > 12 else "dotted" if found[2] == "." else "unclear"
            if first != second and min(first, second) <= 12:
                seen.setdefault(verdict, (where, value))
    if ("dmy" in seen) != ("mdy" in seen):
        return "dmy" if "dmy" in seen else "mdy"
    if "unclear" in seen:
        where, value = seen["unclear"]
        raise InputError(f"The date {value} ({where}) could be day first or month first. Add --date-order dmy or mdy.")
    return "dmy"
