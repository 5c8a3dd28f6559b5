"""When a todo is due, and how it repeats. Times are on the local clock, so that nine stays nine in summer."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime
from itertools import count

from hitherto.memory.errors import InputError
from hitherto.memory.text import folded, one_line

_NAMED = {"daily": "day", "weekdays": "weekday", "weekly": "week", "monthly": "month", "yearly": "year"}
_EVERY = re.compile(r"every (?:([1-9]\d{0,2}) )?(day|week|month|year)s?|every (weekday)")
_WRITTEN = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)(?:(?:t| )(\d\d?)(:\d\d.*))?")


@dataclass(frozen=True)
class Repeat:
    unit: str
    interval: int = 1

    @classmethod
    def read(cls, written: str) -> "Repeat":
        text = one_line(folded(written))
        if text in _NAMED:
            return cls(_NAMED[text])
        if found := _EVERY.fullmatch(text):
            return cls(found[2] or found[3], int(found[1] or 1))
        raise InputError(f"A todo repeats {', '.join(_NAMED)} or as in 'every 2 weeks', not {written[:50]!r}.")

    def __str__(self) -> str:
        plain = next(name for name, unit in _NAMED.items() if unit == self.unit)
        return plain if self.interval == 1 else f"every {self.interval} {self.unit}s"

    def dates(self, first: date) -> Iterator[date]:
        """The dates of a repeating todo. Each is counted from the first, so the 31st returns after a short month."""
        from dateutil.relativedelta import relativedelta

        unit = "days" if self.unit == "weekday" else f"{self.unit}s"
        for number in count():
            try:
                due = first + relativedelta(**{unit: number * self.interval})
            except (ValueError, OverflowError):  # past the year 9999
                return
            if self.unit != "weekday" or due.weekday() < 5:
                yield due


def read_due(given: date | str) -> date:
    """A day, or a local time without a zone and to the minute."""
    if isinstance(given, str):
        try:
            if not (found := _WRITTEN.fullmatch(one_line(folded(given)))):
                raise ValueError
            day = date(*map(int, found.groups()[:3]))
            given = datetime.fromisoformat(f"{day}T{found[4]:0>2}{found[5].upper()}") if found[4] else day
        except ValueError:
            raise InputError(
                f"{str(given)[:50]!r} is not a date. Write it as 2027-01-12 or 2027-01-12T09:30."
            ) from None
    if not isinstance(given, date) or not 1900 <= given.year < 9999:
        raise InputError(f"A todo is due on a date from 1900 on, not {given!r}.")
    if isinstance(given, datetime):
        return (given.astimezone() if given.tzinfo else given).replace(tzinfo=None, second=0, microsecond=0)
    return given


def written(due: date) -> str:
    return due.isoformat(timespec="minutes") if isinstance(due, datetime) else due.isoformat()


def begins(due: date) -> datetime:
    return due if isinstance(due, datetime) else datetime.combine(due, datetime.min.time())


def on_the_clock(moment: datetime | None) -> datetime:
    return (moment or datetime.now()).astimezone().replace(tzinfo=None)
