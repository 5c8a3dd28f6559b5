"""The server keeps the user's clock: that of the last browser that was in another time zone."""

import os
import time
from contextlib import suppress
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from hitherto.memory.errors import InputError

_FILE = "time-zone"
_OWN = f"{time.timezone} {time.altzone}"  # the machine's, before any browser's is taken


def offset() -> int:
    """Minutes east of UTC."""
    return round((datetime.now().astimezone().utcoffset() or datetime.resolution).total_seconds() / 60)


def follow(home: Path, zone: str) -> None:
    try:
        wanted = datetime.now(ZoneInfo(zone)).utcoffset()
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"This server does not know the time zone {zone[:50]!r}.") from None
    before = os.environ.get("TZ")
    if not hasattr(time, "tzset"):
        raise InputError("A server on Windows keeps its own clock.")
    _set(zone)
    if datetime.now().astimezone().utcoffset() != wanted:
        _set(before)
        raise InputError("This server's system has no time zone data.")
    (home / _FILE).write_text(f"{zone}\n{_OWN}", "utf-8")


def resume(home: Path) -> None:
    """After a restart, unless the machine has itself moved to another zone."""
    with suppress(OSError, InputError):
        zone, _, own = (home / _FILE).read_text("utf-8").partition("\n")
        if own == _OWN:
            follow(home, zone)


def _set(zone: str | None) -> None:
    if zone is None:
        del os.environ["TZ"]
    else:
        os.environ["TZ"] = zone
    time.tzset()
