"""Choosing how long the provider should cache a prompt, from how long this user tends to pause."""

from collections.abc import Sequence
from datetime import datetime
from itertools import pairwise

from hitherto.agent.models.model import CacheLifetime
from hitherto.agent.models.prices import CACHE_WRITE
from hitherto.memory.times import LONGEST_CACHE

RECENT = 40  # turns that are looked at
_LEAST = 3  # pauses, with fewer of which nothing is known
_SECONDS: dict[CacheLifetime, int] = {"5m": 300, "1h": LONGEST_CACHE}


def lifetime(turns: Sequence[datetime]) -> CacheLifetime:
    """The lifetime that would have been cheaper for turns at these times.

    An hour's cache costs more to write, and saves writing the whole prompt again after a pause of over five minutes.
    """
    pauses = [(later - earlier).total_seconds() for earlier, later in pairwise(sorted(turns))]
    if len(pauses) < _LEAST:
        return "5m"

    def cost(choice: CacheLifetime) -> float:
        # A turn that finds the cache warm still writes what is new, which is about a twentieth of the prompt.
        return CACHE_WRITE[choice] * sum(1 if pause >= _SECONDS[choice] else 0.05 for pause in pauses)

    return min(_SECONDS, key=cost)
