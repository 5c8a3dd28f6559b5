"""The facts a page at a time, narrowed by words, state and origin."""

from typing import Literal

from hitherto.memory.language.terms import content_words
from hitherto.memory.messages import Copy, Origin
from hitherto.memory.records import facts, log, provenance
from hitherto.memory.records.facts import HOLDS, SELECT, Fact
from hitherto.memory.records.undecided import Undecided
from hitherto.memory.storage import paging
from hitherto.memory.storage.database import Database
from hitherto.memory.storage.paging import Cursor, Page
from hitherto.memory.text import check_length, clip, gist, one_line, sentences
from hitherto.memory.times import stamp

FactState = Literal["current", "pinned", "replaced", "all"]
_STATES = {"current": HOLDS, "pinned": f"pinned AND {HOLDS}", "replaced": "valid_to <= ?1", "all": "1"}
_MOST_WORDS = 20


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
    ) -> Page[Fact]:
        """A page of facts in the order of saving. Each word of `containing` must be in the text or the key."""
        check_length(len(containing), "query")
        words = [gist(word) for word in containing.split()[:_MOST_WORDS]]
        # The words are tested first, since they rule out the most.
        wanted = "".join(f"(instr(gist, ?{i}) OR instr(folded_key, ?{i})) AND " for i in range(4, len(words) + 4))
        sql = f"{SELECT} WHERE {wanted}{_STATES[state]} AND (kind != 'event' OR ?3) AND (?2 IS NULL OR origin = ?2)"
        rows = paging.select(
            self._db, sql, stamp(), origin, state == "all", *words, cursor=cursor, size=size, from_start=from_start
        )
        return rows.map(Fact.from_row)

    def basis(self, item: Fact | Undecided) -> Copy | None:
        """The words that the learner quoted, or else the source's sentence that is most like the fact."""
        for source, (start, stop) in reversed(provenance.spans(self._db, item.id).items()):
            if message := log.find(self._db, source):
                return Copy(source, clip(one_line(message.text[start:stop]), 200))
        found = filter(None, (log.find(self._db, source) for source in item.sources[-3:]))
        said = [Copy(message.id, clip(part, 200)) for message in found for part in sentences(message.words[:20_000])]
        words = content_words(item.text)
        return max(said, key=lambda each: len(words & content_words(each.text)), default=None)

    def saved_from(self, message_id: str) -> list[Fact]:
        return facts.saved_from(self._db, message_id)
