"""Checking a finding against the messages that it cites. What passes is a `Claim`, with every field in one form."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import get_args

from hitherto.memory.errors import InputError
from hitherto.memory.language import dates
from hitherto.memory.learning.finding import Finding
from hitherto.memory.messages import ERASED, Message
from hitherto.memory.records import facts
from hitherto.memory.secrets import masking
from hitherto.memory.text import LIMITS, encodable, folded, one_line
from hitherto.memory.times import in_local_zone, stamp

_VAGUE = 4  # days. A period that is longer does not tell a day


@dataclass(frozen=True)
class Claim:
    text: str
    cited: list[Message]
    said: datetime
    kind: facts.Kind
    key: str | None
    replaces: str | None
    about: list[str]
    aliases: list[str]
    day: str | None  # of an event, or of its telling if it has no date
    precision: facts.Precision
    end: str | None  # of a passing state
    quote: str | None
    sensitive: bool
    project: str | None = None  # in which it was said

    @property
    def sources(self) -> list[str]:
        return [message.id for message in self.cited]


def checked(finding: Finding, unread: Mapping[str, Message]) -> Claim | None:
    """Turn a finding into a claim, or return None if it fails a check. It may cite only messages in `unread`."""
    if not isinstance(finding, Finding):
        raise InputError(f"A learner returns Findings, not {type(finding).__name__}.")
    cited = [unread[source] for source in dict.fromkeys(_names(finding.sources)) if source in unread]
    if finding.quote and not _is_quoted(finding.quote, cited):  # a model miscounts lines more often than it misquotes
        cited = [message for message in unread.values() if cited and _is_quoted(finding.quote, [message])][:1]
    if not (cited and _is_sound(finding)):
        return None
    said, is_event = max(message.at for message in cited), finding.kind == "event"
    day = _day(finding.on or said) if is_event else None
    return Claim(
        text=encodable(one_line(finding.text)),
        cited=cited,
        said=said,
        kind=finding.kind,
        key=None if is_event else encodable(finding.key and finding.key.strip()) or None,
        replaces=finding.replaces if isinstance(finding.replaces, str) else None,
        about=encodable(_names(finding.about)),
        aliases=encodable(_names(finding.aliases)),
        day=day.isoformat() if day else None,
        precision=_precision(finding, cited) if is_event else "day",
        end=None if is_event else _end(finding, said),
        quote=finding.quote or None,
        sensitive=bool(finding.sensitive),
    )


def span_of(quote: str, text: str) -> tuple[int, int] | None:
    """Where a text has a quote, whatever their spacing, punctuation and case. It may leave words out with "…"."""
    places = [place for place, character in enumerate(text) for _ in _bare(character)]
    letters, found = "".join(map(_bare, text)), []
    for piece in _pieces(quote):
        if (start := letters.find(piece)) >= 0:
            found += [places[start], places[start + len(piece) - 1] + 1]
    return (min(found), max(found)) if found else None


def _is_sound(finding: Finding) -> bool:
    """Whether it has the right shape, and no secret or mark of one."""
    text, names = finding.text, [finding.key or "key", *_names(finding.about), *_names(finding.aliases)]
    return (
        isinstance(text, str)
        and 0 < len(text.strip()) <= LIMITS["fact"]
        and finding.kind in get_args(facts.Kind)
        and finding.precision in get_args(facts.Precision)
        and all(isinstance(name, str) and 0 < len(name.strip()) <= LIMITS["name"] for name in names)
        and all(
            when is None or (isinstance(when, date) and 1 < when.year < 9999) for when in (finding.on, finding.valid_to)
        )
        and not (masking.MASK in text or ERASED in text or masking.find(text, finding.key or ""))
    )


def _is_quoted(quote: str, cited: list[Message]) -> bool:
    pieces, texts = _pieces(quote), [_bare(message.text) for message in cited]
    return bool(pieces) and all(any(piece in text for text in texts) for piece in pieces)


def _pieces(quote: str) -> list[str]:
    return [piece for part in str(quote).replace("...", "…").split("…") if (piece := _bare(part))]


def _bare(text: str) -> str:
    return "".join(filter(str.isalnum, folded(text)))


def _precision(finding: Finding, cited: list[Message]) -> facts.Precision:
    """How exact an event's date is. Models tend to invent a day where the user said only "in May" or "last year"."""
    if finding.on is None:
        return "none"
    told = [period for m in cited for period in dates.told(finding.quote or m.text[:2000], m.at.date())]
    around = [(period.last - period.first).days for period in told if period.first <= _day(finding.on) <= period.last]
    if finding.precision != "day" or not around or len(around) < len(told) or min(around) < _VAGUE:
        return finding.precision
    return "day" if min(around) < 7 else "month" if min(around) <= 31 else "year"


def _names(given: object) -> list[str]:
    return [given] if isinstance(given, str) else list(given) if isinstance(given, list | tuple) else []


def _day(when: date) -> date:
    return in_local_zone(when).date() if isinstance(when, datetime) else when


def _end(finding: Finding, said: datetime) -> str | None:
    if (until := finding.valid_to) is None:
        return None
    return max(stamp(until if isinstance(until, datetime) else datetime.combine(until, time.max)), stamp(said))
