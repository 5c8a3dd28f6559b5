"""The open todos as an iCalendar file. They are events with an alarm, since most calendars ignore tasks."""

from collections.abc import Iterable
from datetime import UTC, date, datetime, timedelta
from itertools import dropwhile, islice
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

from hitherto.memory.ids import derived_id
from hitherto.memory.records.recurrence import Repeat
from hitherto.memory.records.todos import Todo

if TYPE_CHECKING:
    from icalendar import Event

MORNING = timedelta(hours=9)  # when a todo without a time rings
_LENGTH = timedelta(minutes=15)
_EPOCH = datetime(2026, 1, 1, tzinfo=UTC)
_MONTHS = 360
_FREQUENCIES = {"day": "DAILY", "weekday": "WEEKLY", "week": "WEEKLY", "month": "MONTHLY", "year": "YEARLY"}


def as_icalendar(todos: Iterable[Todo]) -> str:
    from icalendar import Calendar

    calendar = Calendar()
    calendar.add("version", "2.0")
    calendar.add("prodid", "-//hitherto//todos//EN")
    for todo in todos:
        if todo.due:
            calendar.add_component(_event(todo, todo.due))
    calendar.add_missing_timezones(first_date=date(date.today().year - 1, 1, 1))
    return str(calendar.to_ical().decode())


def _event(todo: Todo, due: date) -> "Event":
    from icalendar import Alarm, Event

    event, alarm, is_timed = Event(), Alarm(), isinstance(due, datetime)
    text = "".join(character for character in todo.text if character >= " " and character != "\x7f")
    # All the todos of a series have one id, so that a calendar which imports the file again updates its event.
    series = derived_id("todo", todo.text, todo.repeat, str(todo.first_due)) if todo.repeat else todo.id
    event.add("uid", f"{series}@hitherto")
    event.add("dtstamp", datetime.now(UTC))
    event.add("sequence", (datetime.now(UTC) - _EPOCH) // timedelta(seconds=1))  # only a higher one updates an event
    event.add("summary", text)
    event.add("dtstart", _zoned(due))
    event.add("dtend", _zoned(due) + (_LENGTH if is_timed else timedelta(days=1)))
    event.add("transp", "TRANSPARENT")
    if todo.repeat:
        repeat, first = Repeat.read(todo.repeat), todo.first_due or due
        event.add("rrule", _rule(repeat, first))
        if repeat.unit == "month" and first.day in (29, 30):  # the rule passes over February, except in Outlook
            coming = islice(dropwhile(lambda each: each <= due, repeat.dates(first)), _MONTHS)
            for short in (each for each in coming if each.day < first.day):
                event.add("rdate", [_zoned(short)], parameters={} if is_timed else {"VALUE": "DATE"})
    alarm.add("action", "DISPLAY")
    alarm.add("description", text)
    alarm.add("trigger", timedelta() if is_timed else MORNING)
    event.add_component(alarm)
    return event


def _zoned(when: date) -> date:
    """A time with the local zone, since some calendars read a time without one as UTC."""
    from tzlocal import get_localzone

    if not isinstance(when, datetime):
        return when
    try:
        return when.replace(tzinfo=get_localzone())
    except (LookupError, ValueError):  # the zone has no name, as with TZ=CST-8
        hours, rest = divmod(when.astimezone().utcoffset() or timedelta(), timedelta(hours=1))
        return when.astimezone(UTC) if rest else when.replace(tzinfo=ZoneInfo(f"Etc/GMT{-hours:+d}"))


def _rule(repeat: Repeat, first: date) -> dict[str, Any]:
    rule: dict[str, Any] = {"freq": _FREQUENCIES[repeat.unit], "interval": repeat.interval}
    if repeat.unit == "weekday":
        rule["byday"] = ["MO", "TU", "WE", "TH", "FR"]
    elif first.day > 28 and (repeat.unit == "month" or (repeat.unit == "year" and first.month == 2)):
        rule["bymonthday"] = -1 if first.day == 31 or repeat.unit == "year" else first.day  # Outlook takes only one
        rule |= {"bymonth": 2} if repeat.unit == "year" else {}
    return rule
