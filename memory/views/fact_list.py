"""The facts a page at a time, narrowed by words, state and origin."""

from typing import Literal

from hitherto.memory.messages import Origin
from hitherto.memory.records.facts import HOLDS, SELECT, Fact
from hitherto.memory.storage import paging
from hitherto.memory.storage.database import Database
from hitherto.memory.storage.paging import Page, Place
from hitherto.memory.text import check_length, gist
from hitherto.memory.times import stamp

State = Literal["current", "pinned", "replaced", "all"]
_STATES = {"current": HOLDS, "pinned": f"pinned AND {HOLDS}", "replaced": "valid_to <= ?1", "all": "1"}
_MOST_WORDS = 20


def page(
    db: Database,
    place: Place,
    size: int,
    *,
    containing: str = "",
    state: State = "current",
    origin: Origin | None = None,
    from_start: bool = False,
) -> Page[Fact]:
    """In the order of saving. Each word of `containing` must be in the text or the key, in any letter case."""
    check_length(len(containing), "query")
    words = [gist(word) for word in containing.split()[:_MOST_WORDS]]
    # The words are tested first, since they rule out the most.
    wanted = "".join(f"(instr(gist, ?{i}) OR instr(folded_key, ?{i})) AND " for i in range(4, len(words) + 4))
    sql = f"{SELECT} WHERE {wanted}{_STATES[state]} AND (kind != 'event' OR ?3) AND (?2 IS NULL OR origin = ?2)"
    rows = paging.select(
        db, sql, stamp(), origin, state == "all", *words, place=place, size=size, from_start=from_start
    )
    return rows.map(Fact.from_row)
