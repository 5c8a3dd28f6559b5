"""What the recorded steps add up to: spend by day, and how many steps a turn takes."""

import math
from dataclasses import dataclass

from hitherto.memory.database import Database


@dataclass(frozen=True)
class Day:
    day: str  # on the local calendar
    requests: int
    input_tokens: int
    cache_read_tokens: int
    output_tokens: int
    cost: float  # dollars, for the requests whose price is known
    unpriced: int  # the other requests


def by_day(db: Database, days: int = 30) -> list[Day]:
    """The latest days on which a model was asked, oldest first."""
    sql = """
        SELECT date(at, 'localtime') AS day, count(*), sum(input_tokens), sum(cache_read_tokens), sum(output_tokens),
               total(cost), count(*) - count(cost)
        FROM steps WHERE kind != 'tool' AND outcome != 'failed' GROUP BY day ORDER BY day DESC LIMIT ?
    """
    return [Day(*row) for row in reversed(db.rows(sql, days))]


def steps_p95(db: Database) -> int | None:
    """The number of steps that 95% of turns stay within. A sub-agent has a limit of its own, so it counts apart."""
    sql = "SELECT count(*) FROM steps WHERE kind = 'model' AND outcome != 'failed' GROUP BY turn, session ORDER BY 1"
    counts: list[int] = db.column(sql)
    return counts[math.ceil(len(counts) * 95 / 100) - 1] if counts else None
