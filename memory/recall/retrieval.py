"""The pipeline from a query to lines for a model: read, gather, rank, select, render. Every door goes through it."""

import json
from collections.abc import Callable, Container, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from hitherto.memory.errors import EmbedderError, InputError
from hitherto.memory.index.semantic import Semantic
from hitherto.memory.language.terms import has_content, informative_words
from hitherto.memory.messages import Copy, Message
from hitherto.memory.recall import classification, render, search, selection, subject_pages
from hitherto.memory.recall.candidates import Bounds
from hitherto.memory.recall.hits import Hit
from hitherto.memory.recall.render import Asked
from hitherto.memory.recall.search import Found, Results
from hitherto.memory.recall.selection import Cost, Selector
from hitherto.memory.recall.subject_pages import SubjectPage
from hitherto.memory.records.facts import Fact
from hitherto.memory.records.projects import Reach
from hitherto.memory.storage.database import Database
from hitherto.memory.text import checked, clip

BRIEF_WAIT = 3.0  # seconds that a conversation waits for vectors
SHARE, MOST_TOKENS = 0.4, 4200  # of the room, and at most: more would bury the user's words
SEARCHED = 120  # hits
STATEMENT = 0.3  # what a hit is worth to a turn that asks for nothing, whose window should go to the talk itself
RIVAL = 0.5  # the least closeness of two facts that may be about one matter
_REMARK = 45  # tokens
_NO_SESSION = " "  # a name that none can have, so that only the facts are searched


@dataclass(frozen=True)
class Offer:
    """The hits that could be attached to a turn. `select` chooses among them once the room is known."""

    text: str = ""
    results: Results = field(default_factory=Results)
    found: Sequence[Found] = ()
    pages: Sequence[SubjectPage] = ()


class Retrieval:
    def __init__(self, db: Database, semantic: Semantic, prepare: Callable[[], None]) -> None:
        """`prepare` finishes whatever an upgrade has left to do."""
        self._db, self._semantic, self._prepare = db, semantic, prepare

    def search(self, query: str, bounds: Bounds, limit: int, wait: float | None) -> Results:
        query = checked(query, "query")
        if limit < 1:
            raise InputError(f"The limit must be at least 1, not {limit}.")
        self.catch_up(wait, without=bounds.without)
        return search.search(self._db, self._semantic, query, bounds, limit)

    def offer(
        self,
        text: str,
        earlier: Sequence[Message],
        *,
        now: datetime,
        without: str | None,
        reach: Reach | None = None,
        wait: float = BRIEF_WAIT,
    ) -> Offer:
        """Search for a turn, after the `earlier` messages of its sitting. A follow-up is also read with those."""
        if not has_content(text):
            return Offer()
        self.catch_up(wait, without=without)
        text, bounds = shortened(text), Bounds(now, without=without, reach=reach)
        readings = [(1.0, alone := self._for_turn(text, bounds))]
        leans = max(alone.turn.get("follow_up", 0), 0.15 * (len(informative_words(text)) <= 3))
        if leans >= 0.05 and (thread := _thread(earlier)):
            before = "\n".join(clip(message.words, 200 if message.is_users else 120) for message in thread)
            together = self._for_turn(text, replace(bounds, before=before, hidden=[each.id for each in thread]))
            readings = [(max(1 - leans, 0.2), alone), (min(2 * leans, 1), together)]
        results = max(readings, key=lambda reading: (bool(reading[1].query), reading[0]))[1]
        about = subject_pages.for_turn(self._db, results, bounds.moment)
        weighed = [
            each if odds == 1 else search.with_chance(each, odds * each.hit.chance)
            for odds, read in readings
            for each in read.found
        ]
        listed = [each for page in about for each in page.found]
        listed = [
            each for each in listed if not reach or (isinstance(each.stored, Fact) and reach.has(each.stored.project))
        ]
        return Offer(text, results, _likeliest([*weighed, *listed]), about)

    def select(
        self, offer: Offer, room: int, cost: Cost, known: Container[str] = (), *, remarks: bool = True
    ) -> tuple[list[Copy], list[Hit]]:
        """The lines that go with a turn, within `room` tokens, and the hits among them.

        The `remarks` on what was left out are for a model that has the memory tools.
        """
        turn = offer.results.turn
        if not offer.found:
            return [], []
        counted = [page for page in offer.pages if page.events and page.chance * turn["many"] > 0.03]
        selector = self._selector(Asked(offer.text), room - _REMARK * (1 + len(counted)), cost, known)
        selector.general, selector.dated = turn["general"], bool(offer.results.query and offer.results.query.spans)
        wanted = 1 - turn["statement"] * (1 - STATEMENT)
        selector.worth /= wanted
        selector.crowding *= wanted**2 * max(offer.results.personal, 0.2)  # a doubtful turn gets only its best hits
        chosen = selector.select(offer.found)
        given = {line.source for line in chosen.lines}
        closing = [line for page in counted for line in _tally(page, given, known)]
        if chosen.left and turn["statement"] < 0.5:
            closing.append(Copy(None, _more(chosen.left, offer.results)))
        return [*chosen.lines, *(closing if remarks and chosen.lines else ())], chosen.hits

    def look_up(
        self,
        query: str,
        limit: int,
        room: int,
        cost: Cost,
        *,
        now: datetime,
        as_of: datetime | None,
        without: str | None,
        reach: Reach | None = None,
        by_client: bool = False,
    ) -> list[Copy]:
        """The answer to a model's own search: the best hits, however unlikely, and what it should know of them."""
        bounds = Bounds(now, as_of, without=without, reach=reach)
        results = self.search(query, bounds, limit + 20 * (limit > 0), BRIEF_WAIT)
        useful = [each for each in results.found if not (each.hit.idle or each.hit.repeats or each.filler)]
        selector = self._selector(Asked(query, searched=True, by_client=by_client), room - _REMARK, cost, ())
        chosen = replace(selector, every=True).select(useful[:limit])
        remarks = [search.absent_ids(query, [each.hit for each in useful])]
        if not chosen.lines:
            remarks.append("Nothing is remembered about this.")
        elif not any(each.hit.relevant for each in useful):
            remarks.append("None of these is a close match.")
        left = chosen.left + sum(each.hit.relevant for each in useful[limit:])
        closing = [Copy(None, _more(left, results))] if left else []
        return [*(Copy(None, remark) for remark in remarks if remark), *chosen.lines, *closing]

    def rivals(self, fact: Fact) -> list[Copy]:
        """The other facts that hold and are so close to this one in meaning that it may have replaced them."""
        bounds = Bounds(datetime.now(), session=_NO_SESSION, reach=Reach(fact.project or "", personal=not fact.project))
        close = [each for each in self.search(fact.text, bounds, 5, 1).found if each.hit.id != fact.id]
        return [
            render.found_line(self._db, each)
            for each in close
            if each.hit.closeness >= RIVAL and each.hit.on == fact.on
        ][:3]

    def closest_facts(self, text: str, limit: int, *, wait: float = BRIEF_WAIT) -> list[Found]:
        return self.search(text, Bounds(datetime.now(), session=_NO_SESSION), limit, wait).found

    def closeness(self, one: str, other: str) -> float:
        return classification.closeness(self._semantic.embedder, one, other)

    def classify_facts(self) -> None:
        """Give every fact its importance now, as far as the embedding model is available."""
        with suppress(EmbedderError):
            classification.judge_facts(self._db, self._semantic.embedder, embed=True)

    def catch_up(self, wait: float | None, *, without: str | None = None) -> None:
        self._prepare()
        self._semantic.catch_up(wait, without=without)
        classification.judge_facts(self._db, self._semantic.embedder, embed=False)

    def _for_turn(self, text: str, bounds: Bounds) -> Results:
        least = 2 * selection.WORTH * selection.LABEL
        return search.search(self._db, self._semantic, text, bounds, SEARCHED, least=least)

    def _selector(self, asked: Asked, room: int, cost: Cost, known: Container[str]) -> Selector:
        return Selector(self._db, self._semantic.embedder, datetime.now().astimezone(), asked, room, cost, known)


def room_for_recall(room: int) -> int:
    """How many of the tokens that a request has left may go to recalled memories."""
    return min(int(room * SHARE), MOST_TOKENS)


def shortened(text: str) -> str:
    return text if len(text) <= 1000 else f"{text[:500]}\n{text[-500:]}"


def _thread(earlier: Sequence[Message]) -> list[Message]:
    """The context of a follow-up: the user's turns back to one that stands alone, and the last reply."""
    said = [m for m in earlier if m.searchable and m.origin != "tool" and m.words and not m.withheld]
    asked: list[Message] = []
    for message in [message for message in reversed(said) if message.is_users][:3]:
        asked.insert(0, message)
        if len(informative_words(message.words)) > 1:
            break
    return [*asked, *(message for message in said[-1:] if asked and not message.is_users)]


def _likeliest(found: Iterable[Found]) -> list[Found]:
    best: dict[str, Found] = {}
    for each in sorted(found, key=lambda each: -each.hit.chance):
        best.setdefault(each.hit.id, each)
    return list(best.values())


def _tally(page: SubjectPage, given: Container[str | None], known: Container[str]) -> list[Copy]:
    """A line that says how many of a subject's events are shown. Its source is one of them, so erasure finds it."""
    events = [each.hit.id for each in page.found if isinstance(each.stored, Fact) and each.stored.kind == "event"]
    listed = [item for item in events if item in given or item in known]
    about, left = json.dumps(page.name, ensure_ascii=False), page.events - len(listed)
    rest = f"{left} more are not shown, and browse_memory lists them" if left else "All are shown"
    return [Copy(item, f"Events on record about {about}: {page.events}. {rest}.") for item in listed[:1]]


def _more(left: int, results: Results) -> str:
    """A line that says the list is incomplete. Without one, a model takes a cut list for the whole."""
    if results.query and results.query.open_ended and not (span := results.query.spans[0]).ahead:
        since, until = datetime.fromtimestamp(span.start), datetime.fromtimestamp(span.end - 1e-3)
        return f"More was said in that period. browse_memory since={since:%Y-%m-%d} until={until:%Y-%m-%d} lists all."
    return f"At least {left} more matched. For a full list or a count, use browse_memory."
