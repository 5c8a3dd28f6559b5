"""The days that a text names, in English or Chinese: "last March", "yesterday", "上周", "2025年1月"."""

import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta

from hitherto.memory.errors import InputError
from hitherto.memory.language import tense
from hitherto.memory.language.analysis import shows
from hitherto.memory.language.spelling import plain

Moment = datetime | date | str
# How many days ahead "12 May" may lie, by its sentence's tense. Beyond that it is the latest one.
_AHEAD_IF_TOLD: dict[tense.Tense, int] = {"past": 0, None: 182, "future": 320}
_AHEAD_IF_ASKED: dict[tense.Tense, int] = {"past": 0, None: 0, "future": 182}


@dataclass(frozen=True)
class Period:
    first: date
    last: date
    yearless: bool = False  # "in June" is the latest June, but could be an earlier one
    words: str = ""  # that name it, if on another day they would name another: "tomorrow", "last week"


PeriodParser = Callable[[re.Match[str], date, int], Period]  # from the words, today, and how many days ahead it may lie
_READERS: list[tuple[re.Pattern[str], PeriodParser]] = []

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_COUNTS = ("one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
_VAGUE = {"a": 1, "an": 1, "a couple of": 2, "a few": 3, "few": 3, "several": 4, "几": 3, "两": 2}
_SEASONS = {"spring": 3, "summer": 6, "autumn": 9, "fall": 9, "winter": 12, "春": 3, "夏": 6, "秋": 9, "冬": 12}
_UNITS = {"天": "day", "周末": "weekend", "周": "week", "星期": "week", "礼拜": "week", "月": "month", "年": "year"}
_STEPS = {"last": -1, "this": 0, "next": 1, "上上": -2, "上": -1, "这": 0, "本": 0, "下": 1, "下下": 2}
_YEARS = {"前年": -2, "去年": -1, "今年": 0, "明年": 1, "last year": -1, "this year": 0, "next year": 1}
_DAYS = {
    **{"day before yesterday": -2, "yesterday": -1, "last night": -1, "day after tomorrow": 2, "tomorrow": 1},
    **dict.fromkeys(("today", "tonight", "this morning", "this afternoon", "this evening"), 0),
    **{"大前天": -3, "前天": -2, "昨天": -1, "昨日": -1, "昨晚": -1, "今天": 0, "今日": 0, "今早": 0, "今晚": 0},
    **{"明天": 1, "明早": 1, "明晚": 1, "明日": 1, "大后天": 3, "后天": 2},
}
_PARTS = {"early": (1, 10), "mid": (11, 20), "late": (21, 31), "初": (1, 10), "底": (21, 31), "末": (21, 31)}
_PARTS |= {"上旬": (1, 10), "中旬": (11, 20), "下旬": (21, 31), "beginning of": (1, 10), "end of": (21, 31)}

_MONTH = (
    r"(?P<month>jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\b\.?"
)
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th)?\b"
_UNTIL = r" ?(?:[-–]|to|until) ?(?P<until>\d\d?)(?:st|nd|rd|th)?\b"
_YEAR = r"(?P<year>(?:19|20)\d\d(?!\d)|(?:last|this|next) year)"
_COUNT = rf"(?P<count>\d{{1,3}}|{'|'.join((*_COUNTS, *filter(str.isascii, _VAGUE)))})"
_UNIT = r"(?P<unit>day|weekend|week|fortnight|month|year)s?\b"
_PART = r"(?P<part>early|mid|late|beginning of|end of)"
_SHORT_WEEKDAY = r"(?P<weekday>mon|tues?|weds?|thu(?:rs?)?|fri|sat|(?<=last |next )sun)\b"
_ZH_COUNT = r"(?:\d{1,3}|[一二两三四五六七八九十]{1,3})"
_ZH_YEAR = r"(?P<year>(?:19|20)\d\d(?= ?年)|[前去今明]年)(?: ?年)?的? ?"
_ZH_UNIT = r"个?(?P<unit>天|周末|周|星期|礼拜|月|年)"
_TIME_TERMS = frozenset(
    {*_WEEKDAYS, *_DAYS, *_YEARS, *map(str, range(1950, 2100))}
    | {"ago", "days", "week", "weeks", "weekend", "month", "months", "year", "years", "月", "周", "星期"}
    | {
        "january",
        "february",
        "march",
        "april",
        "june",
        "july",
        "august",
        "september",
        "october",
        "november",
        "december",
    }
)
# Words whose last character could begin a date: 目前天气 has no 前天, and 马上周五 no 上周.
_OVERLAPPING = re.compile(
    r"(?:[目之提]前|[然之最]后|(?<![所可])以[前后])(?=[天年])|(?:[马早晚]上|一下|[基日]本)(?=[周月星礼])"
)
_SPELT_YEAR = re.compile("(?:一九|二[〇零])[〇零一二三四五六七八九]{2}(?=年)")
_DIGITS = str.maketrans("〇零一二三四五六七八九", "00123456789")
_SENTENCE_END = re.compile(r"[.!?] (?!\d)|[。\n]")
_MAY_BE_A_DATE = re.compile(
    r"day|night|morrow|week|month|year|this |spring|summer|autumn|fall|winter|[天日号周月年晚早季]|星期|礼拜|\d[-/.]\d"
    rf"|\d(?:st|nd|rd|th)|(?:19|20)\d\d|\b{_MONTH}|\b{_SHORT_WEEKDAY}"
)


def tells_time(terms: Iterable[str]) -> bool:
    """Whether a text's search terms say when something was, or for how long. Far cheaper than reading its periods."""
    return not _TIME_TERMS.isdisjoint(terms)


def periods(text: str, today: date) -> tuple[list[Period], str]:
    """Each period that a query names, counted from `today`, and the rest of it. An impossible date names none."""
    return _read(plain(text), today, _AHEAD_IF_ASKED)


def told(text: str, said: date) -> list[Period]:
    """Each period that a statement names, counted from the day when it was said."""
    if not _MAY_BE_A_DATE.search(text := plain(text)):
        return []
    dated = filter(_MAY_BE_A_DATE.search, _SENTENCE_END.split(text))
    return [period for sentence in dated for period in _read(sentence, said, _AHEAD_IF_TOLD)[0]]


def moved_to(text: str, old: date, said: date) -> date | None:
    """The other day that a correction of an event names. Without a year, it is the one nearest to the old day."""

    def nearest(period: Period) -> date:
        years = range(old.year - 1, old.year + 2) if period.yearless and period.first.strftime("%m%d") != "0229" else ()
        return min(
            (period.first.replace(year=year) for year in years), key=lambda day: abs(day - old), default=period.first
        )

    named = [(nearest(period), period.words) for period in told(text, said) if period.first == period.last]
    if any(day == old for day, _ in named) and not shows("reverses", text):  # "on 4 May, and tickets go on sale today"
        named = [(day, words) for day, words in named if not words]
    # "Booked yesterday" does not move what is still to come.
    return next((day for day, _ in reversed(named) if day != old and (day >= said or old < said)), None)


def bounds(moment: Moment, today: date) -> tuple[datetime, datetime]:
    """The first and last instants of a time, of a day, or of a period as a person would write it."""
    if isinstance(moment, datetime):
        return moment, moment
    if isinstance(moment, date):
        return datetime.combine(moment, time.min), datetime.combine(moment, time.max)
    written = str(moment).strip()[:100]
    with suppress(ValueError):
        exact = datetime.fromisoformat(written)
        return bounds(exact if len(written) > len("2026-01-31") else exact.date(), today)
    for wording in (written, f"in {written}"):
        found, rest = periods(wording, today)
        if len(found) == 1 and rest.replace("the", "").strip() == "|":
            return bounds(found[0].first, today)[0], bounds(found[0].last, today)[1]
    raise InputError(f"{written!r} is not a date. Write it as 2026-01-31, 2026-01-31T09:30, 2026-01 or yesterday.")


def _read(text: str, today: date, ahead: Mapping[tense.Tense, int]) -> tuple[list[Period], str]:
    rest, found = _SPELT_YEAR.sub(lambda year: year[0].translate(_DIGITS), _OVERLAPPING.sub(r"\g<0> ", text)), []
    for pattern, read in _READERS:
        for match in pattern.finditer(rest):
            try:
                period = read(match, today, ahead[tense.at(match.string, *match.span())])
            except (ValueError, OverflowError):
                continue
            found.append(period if read in (_calendar, _season, _whole_year) else replace(period, words=match[0]))
            rest = rest.replace(match[0], "|", 1)  # or "March 2025" would be read again as the whole year
    return found, rest


def _reads(*patterns: str) -> Callable[[PeriodParser], PeriodParser]:
    def register(read: PeriodParser) -> PeriodParser:
        _READERS.extend((re.compile(pattern, re.ASCII), read) for pattern in patterns)
        return read

    return register


@_reads(
    r"(?<![\w-])(?P<year>(?:19|20)\d\d)(?:[-/]|\.(?=\d\d?\.\d))(?P<month>\d\d?)(?:[-/.](?P<day>\d\d?))?(?![\d-])",
    # With the year last, only a day past the 12th shows which number is the month.
    r"(?<![\w./-])(?P<day>1[3-9]|[23]\d)[-/.](?P<month>\d\d?)[-/.](?P<year>(?:19|20)\d\d)(?![\d-])",
    r"(?<![\w./-])(?P<month>\d\d?)[-/.](?P<day>1[3-9]|[23]\d)[-/.](?P<year>(?:19|20)\d\d)(?![\d-])",
    rf"\b{_DAY}(?:{_UNTIL})? (?:of )?{_MONTH}(?:,? ?{_YEAR})?",
    rf"\b{_MONTH} (?:the )?{_DAY}(?:{_UNTIL}(?! ?[ap]\.?m\b|[:.]\d))?(?:,? ?{_YEAR})?",
    rf"\b(?:{_PART}[ -])?{_MONTH},? (?:of )?{_YEAR}",
    # Alone, "may" and "march" are verbs and "April" is a name, so a month needs a word that points at it.
    rf"\b(?:{_PART}|(?P<step>last|this|next))[ -]{_MONTH}",
    rf"\b(?:in|during|since|of|between|until|around|before|after|throughout) {_MONTH}(?!')",
    rf"(?P<shift>上上|下下|[上这本下])个?月的?(?P<day>{_ZH_COUNT})[日号]",
    rf"\b(?:the )?{_DAY} of (?P<shift>last|this|next) month",
    rf"(?:{_ZH_YEAR})?(?P<month>{_ZH_COUNT})月(?P<day>{_ZH_COUNT})[日号]?[-–~到至](?P<until>{_ZH_COUNT})[日号]",
    rf"(?:{_ZH_YEAR})?(?P<month>{_ZH_COUNT}) ?月份?(?: ?(?P<day>{_ZH_COUNT}) ?[日号]|(?P<part>初|底|末|[上中下]旬))?",
)
def _calendar(match: re.Match[str], today: date, ahead: int) -> Period:
    said = match.groupdict()
    if shift := said.get("shift"):
        day = _shifted(today, "month", _STEPS[shift]).first.replace(day=_number(said["day"]))
        return Period(day, day)
    month = _MONTHS.index(said["month"][:3]) + 1 if said["month"][:3] in _MONTHS else _number(said["month"])
    days = _PARTS.get(said.get("part") or "", (1, 31))
    if said.get("day"):
        days = _days(_number(said["day"]), _number(said.get("until") or said["day"]), match)
    year = _year(said, today, month, days[0], ahead)
    first = date(year, month, days[0])
    last = min(first + timedelta(days[1] - days[0]), _months(year, month, 1).last)
    return Period(first, last, yearless=not (said.get("year") or said.get("step")))


@_reads(
    rf"\b(?P<season>spring|summer|autumn|fall|winter),? (?:of )?{_YEAR}",
    r"\b(?:(?P<step>last|this|next)|in|during|over) (?:the )?(?P<season>spring|summer|autumn|fall|winter)\b",
    rf"(?:{_ZH_YEAR})?(?P<season>[春夏秋冬])[天季]",
)
def _season(match: re.Match[str], today: date, ahead: int) -> Period:
    said, month = match.groupdict(), _SEASONS[match["season"]]
    year = _year(said if said.get("step") != "this" or month < 12 else {}, today, month, 1, min(ahead, 240))
    if said.get("step") == "last" and _months(year, month, 3).last >= today:
        year -= 1
    season = _months(year, month, 3)
    return Period(season.first, season.last, yearless=not (said.get("year") or said.get("step")))


@_reads(
    rf"\b(?:past|previous|last) {_COUNT} {_UNIT}",
    rf"\b(?:past|(?:in|over|during) the last) {_UNIT}",
    rf"(?:最近|过去|这|近|前)的?(?P<count>{_ZH_COUNT}|几){_ZH_UNIT}",
)
def _up_to_today(match: re.Match[str], today: date, _: int) -> Period:
    length = {"day": 1, "weekend": 7, "week": 7, "fortnight": 14, "month": 31, "year": 365}[_unit(match)]
    return Period(today - timedelta(length * _number(match.groupdict().get("count", "1"))), today)


@_reads(
    rf"\b(?:next|coming) {_COUNT} {_UNIT}",
    rf"\b(?:coming|(?:in|over|during|within) the next) {_UNIT}",
    rf"(?:未来|接下来|今后)的?(?P<count>{_ZH_COUNT}|几){_ZH_UNIT}",
)
def _from_today(match: re.Match[str], today: date, _: int) -> Period:
    return Period(today, today + (today - _up_to_today(match, today, 0).first))


@_reads(
    r"\b(?P<count>half) a (?P<unit>month|year) (?:ago|(?P<later>from now))\b",
    r"(?<![一两二三四五六七八九十大多\d])(?P<count>半)个?(?P<unit>月|年)[之以]?(?:前|(?P<later>后))",
    rf"\b{_COUNT} {_UNIT} (?:ago|(?P<later>from (?:now|today)))\b",
    rf"\b(?P<later>in) {_COUNT} {_UNIT}",
    rf"(?<!\d)(?P<count>{_ZH_COUNT}|几) ?{_ZH_UNIT}[之以]?(?:前|(?P<later>后))",
)
def _ago(match: re.Match[str], today: date, ahead: int) -> Period:
    if match["later"] and not ahead:
        raise ValueError('"I read it in two days" names no day')
    if match["count"] in ("half", "半"):
        count, unit = (6, "month") if _unit(match) == "year" else (2, "week")
    else:
        count, unit = _number(match["count"]), _unit(match)
    if unit == "fortnight":
        count, unit = 2 * count, "week"
    if match["later"]:
        count = -count
    if unit == "week":
        return Period(today - timedelta(7 * count + 3), today - timedelta(7 * count - 3))
    return _shifted(today, unit, -count)


@_reads(
    rf"\b(?P<weekday>{'|'.join(_WEEKDAYS)}) (?:of )?(?P<step>last|this|next) (?P<week>week)\b",
    rf"\b(?P<step>last|this|next) (?P<week>week),? (?:on )?(?P<weekday>{'|'.join(_WEEKDAYS)})\b",
    rf"\b(?:(?P<step>last|this|next) )?(?<!every )(?<!each )(?P<weekday>{'|'.join(_WEEKDAYS)})\b(?!,? ?\|)",
    rf"\b(?:(?P<step>last|this|next)|on|by|until) {_SHORT_WEEKDAY}(?![-'])(?!\.?,? ?\|)",
    r"(?P<step>上上|下下|[上这本下])?个?(?<![每一两几])(?<!每个)(?<!\|)(?:周|星期|礼拜)(?P<weekday>[一二三四五六日天])",
)
def _weekday(match: re.Match[str], today: date, ahead: int) -> Period:
    name, step = match["weekday"], match["step"]
    weekday = (
        [day[:3] for day in _WEEKDAYS].index(name[:3]) if name.isascii() else min("一二三四五六日天".index(name), 6)
    )
    alone = "week" not in match.groupdict()
    if alone and ahead and step in (None, "this"):
        day = today + timedelta((weekday - today.weekday()) % 7 or 7 * (not step))
    elif alone and step in (None, "last"):  # the latest one, whereas 上周五 is in the week before this
        day = today - timedelta((today.weekday() - weekday) % 7 or 7 * bool(step))
    else:
        day = today + timedelta(7 * _STEPS[step] + weekday - today.weekday())
    return Period(day, day)


@_reads("|".join(rf"\b{words}\b" if words.isascii() else words for words in _DAYS))
def _near_day(match: re.Match[str], today: date, _: int) -> Period:
    return _shifted(today, "day", _DAYS[match[0]])


@_reads(
    rf"\b{_PART}[ -](?:(?P<step>last|this|next) |(?<=of )the )month\b",
    r"(?:(?P<step>上上|下下|[上这本下])个?|(?<![每个\d一二三四五六七八九十正腊]))月(?P<part>初|底|末|[上中下]旬)",
)
def _part_of_month(match: re.Match[str], today: date, _: int) -> Period:
    """The period for "early May" and the like. With no month named, it is this month unless the tense says not."""
    if not match["step"] and "|" in match.string:
        raise ValueError("it may be a part of another period in the text")
    (first, last), when = _PARTS[match["part"]], tense.at(match.string, *match.span())
    nearest = -1 if when == "past" and today.day < first else 1 if when == "future" and today.day > last else 0
    month = _shifted(today, "month", _STEPS.get(match["step"], nearest))
    return Period(month.first.replace(day=first), month.first.replace(day=min(last, month.last.day)))


@_reads(
    r"\b(?<!the )(?P<step>last|this|next) (?P<unit>weekend|week|month|year)\b",
    r"(?P<step>上上|下下|[上这本下])个?(?P<unit>周末|周|星期|礼拜|月)",
)
def _stepped(match: re.Match[str], today: date, _: int) -> Period:
    return _shifted(today, _unit(match), _STEPS[match["step"]])


@_reads(
    r"\b(?:on|by|until|for) the (?P<day>\d\d?)(?:st|nd|rd|th)\b(?! (?!at\b|and\b|in\b|so\b|i\b)[a-z])",
    r"(?<![\d第a-z])(?P<day>\d\d?)号(?=[上下中晚早要去有交到是那前]|$)",
)
def _day_of_month(match: re.Match[str], today: date, ahead: int) -> Period:
    day = int(match["day"])
    month = _shifted(today, "month", day < today.day if ahead else -(day > today.day))
    return Period(month.first.replace(day=day), month.first.replace(day=day))


@_reads(rf"{_ZH_YEAR}(?P<half>[上下]半年)?", r"\b(?:in|during|since|of|from|year) (?P<year>(?:19|20)\d\d)\b")
def _whole_year(match: re.Match[str], today: date, _: int) -> Period:
    month, count = {"上半年": (1, 6), "下半年": (7, 6)}.get(match.groupdict().get("half") or "", (1, 12))
    return _months(_year(match.groupdict(), today, 1, 1), month, count)


def _days(first: int, last: int, match: re.Match[str]) -> tuple[int, int]:
    """The period for a range of days. If the range crosses a month's end, only the day next to the month is used."""
    if first <= last:
        return first, last
    return (first, first) if match.start("month") < match.start("day") else (last, last)


def _year(said: dict[str, str], today: date, month: int, day: int, ahead: int = 0) -> int:
    """The year as written, or else that of the latest such day up to so many days ahead."""
    if written := said.get("year"):
        return today.year + _YEARS[written] if written in _YEARS else int(written)
    steps = {"last": -(month >= today.month), "this": 0, "next": int(month <= today.month)}
    if step := said.get("step"):
        return today.year + steps[step]
    horizon = today + timedelta(ahead)
    return horizon.year - ((month, day) > (horizon.month, horizon.day))


def _shifted(today: date, unit: str, steps: int) -> Period:
    """The calendar day, weekend, week, month or year that is so many steps from today's."""
    if unit == "day":
        return Period(today + timedelta(steps), today + timedelta(steps))
    if unit in ("week", "weekend"):
        monday = today + timedelta(7 * steps - today.weekday())
        return Period(monday + timedelta(5 * (unit == "weekend")), monday + timedelta(6))
    return _months(today.year, today.month + steps, 1) if unit == "month" else _months(today.year + steps, 1, 12)


def _months(year: int, month: int, count: int) -> Period:
    first, after = (date(year + index // 12, index % 12 + 1, 1) for index in (month - 1, month - 1 + count))
    return Period(first, after - timedelta(1))


def _unit(match: re.Match[str]) -> str:
    return _UNITS.get(match["unit"], match["unit"])


def _number(written: str) -> int:
    if written in _VAGUE:
        return _VAGUE[written]
    if written in _COUNTS:
        return _COUNTS.index(written) + 1
    digits = written.translate(_DIGITS)
    tens, ten, ones = digits.partition("十")
    return int(tens or 1) * 10 + int(ones or 0) if ten else int(digits)
