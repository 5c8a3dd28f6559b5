"""The facts a page at a time, narrowed by words, state and origin."""

import re
from datetime import date
from typing import Literal

from hitherto.memory.language import spelling
from hitherto.memory.language.terms import content_words
from hitherto.memory.messages import Copy, Origin
from hitherto.memory.records import facts, log, provenance
from hitherto.memory.records.facts import HOLDS, SELECT, Fact
from hitherto.memory.records.undecided import Undecided
from hitherto.memory.storage import paging
from hitherto.memory.storage.database import Database, listed
from hitherto.memory.storage.paging import Cursor, Page
from hitherto.memory.text import check_length, clip, gist, one_line, sentences
from hitherto.memory.times import stamp

FactState = Literal["current", "pinned", "replaced", "all"]
_STATES = {"current": HOLDS, "pinned": f"pinned AND {HOLDS}", "replaced": "valid_to <= ?1", "all": "1"}
_MOST_WORDS = 20
_WORD_OR_PHRASE = re.compile(r'["“「]([^"”」]+)["”」]|(\S+)')


class FactList:
    def __init__(self, db: Database) -> None:
        self._db = db

    def page(
        self,
        cursor: Cursor,
        size: int,
        *,
        containing: str = "",
        state: FactState = "current",
        origin: Origin | None = None,
        from_start: bool = False,
        events: bool = False,
    ) -> Page[Fact]:
        """A page of facts in the order of saving. Each word of `containing` must be in the text or the key."""
        check_length(len(containing), "query")
        found = listed(self._having(containing)) if containing.strip() else None
        wanted = "id IN (SELECT value FROM json_each(?4))" if found else "?4 IS NULL"
        sql = (
            f"{SELECT} WHERE {wanted} AND {_STATES[state]} AND (kind != 'event' OR ?3) AND (?2 IS NULL OR origin = ?2)"
        )
        given = stamp(), origin, events or state == "all", found
        rows = paging.select(self._db, sql, *given, cursor=cursor, size=size, from_start=from_start)
        return rows.map(Fact.from_row)

    def events(self, first: date, last: date) -> list[Fact]:
        """Those that still stand, and whose very day is in this period."""
        dated = f"{HOLDS} AND kind = 'event' AND precision = 'day' AND day BETWEEN ?2 AND ?3 ORDER BY day, seq"
        return list(facts.where(self._db, f"project IS NULL AND {dated}", stamp(), str(first), str(last)))

    def basis(self, item: Fact | Undecided) -> Copy | None:
        """The words that the learner quoted, or else the source's sentence that is most like the fact."""
        for source, (start, stop) in reversed(provenance.spans(self._db, item.id).items()):
            if message := log.find(self._db, source):
                return Copy(source, clip(one_line(message.text[start:stop]), 200))
        found = filter(None, (log.find(self._db, source) for source in item.sources[-3:]))
        said = [Copy(message.id, clip(part, 200)) for message in found for part in sentences(message.words[:20_000])]
        words = content_words(item.text)
        return max(said, key=lambda each: len(words & content_words(each.text)), default=None)

    def _having(self, query: str) -> list[str]:
        wanted = [spelling.plain(gist(phrase or word)) for phrase, word in _WORD_OR_PHRASE.findall(query)[:_MOST_WORDS]]
        rows = self._db.each("SELECT id, gist || ' ' || coalesce(folded_key, '') FROM facts")
        return [item for item, text in rows if all(map(spelling.plain(text).__contains__, wanted))]

    def saved_from(self, message_id: str) -> list[Fact]:
        return facts.saved_from(self._db, message_id)
