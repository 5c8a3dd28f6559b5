"""Times are stored as sortable UTC text and handed out as aware local datetimes."""

from datetime import UTC, date, datetime

from hitherto.memory.errors import InputError

SITTING_GAP = 30 * 60  # seconds of silence that end a sitting
LONGEST_CACHE = 60 * 60  # and after which no provider has a prompt cached


def stamp(moment: datetime | None = None) -> str:
    """The stored form of a moment, or of now. A naive datetime is local time."""
    if moment is None:
        moment = datetime.now(UTC)
    if not isinstance(moment, datetime):
        raise InputError(f"A time must be a datetime, not {type(moment).__name__}.")
    if not 1 < moment.year < 9999:
        raise InputError(f"The year {moment.year} is out of range.")
    aware = moment if moment.tzinfo else in_local_zone(moment)
    return aware.astimezone(UTC).isoformat(timespec="microseconds").replace("+00:00", "Z")


def local(stored: str) -> datetime:
    return in_local_zone(datetime.fromisoformat(stored))


def in_local_zone(moment: datetime) -> datetime:
    """`astimezone` for any year. Windows knows no zone before 1970, so it takes that day's offset in 1972."""
    try:
        return moment.astimezone()
    except (OSError, OverflowError):
        zone = moment.replace(year=1972).astimezone().tzinfo
        return moment.astimezone(zone) if moment.tzinfo else moment.replace(tzinfo=zone)


def day_range(day: date) -> tuple[str, str]:
    """The stored forms of a local day's first and last moments."""
    return stamp(datetime.combine(day, datetime.min.time())), stamp(datetime.combine(day, datetime.max.time()))


def end_of(written: str) -> datetime:
    """The moment that "as of" a written date or time means: a bare date includes its whole day."""
    try:
        if len(written) <= len("2026-01-31"):
            return datetime.combine(date.fromisoformat(written), datetime.max.time())
        return datetime.fromisoformat(written)
    except ValueError:
        raise InputError(f"{written!r} is not a date. Write it as 2026-01-31 or 2026-01-31T09:30.") from None
