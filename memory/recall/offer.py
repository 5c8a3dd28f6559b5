"""What a turn is offered unasked: nothing for an impersonal request, and much for a list, a count or a period."""

from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import chain, zip_longest

from hitherto.memory.index.semantic import Semantic
from hitherto.memory.language import cues
from hitherto.memory.language.terms import informative_words
from hitherto.memory.messages import Message
from hitherto.memory.recall import subject
from hitherto.memory.recall.candidates import Bounds
from hitherto.memory.recall.hits import Hit
from hitherto.memory.recall.query import Query
from hitherto.memory.recall.search import recall
from hitherto.memory.recall.subject import Record
from hitherto.memory.storage.database import Database
from hitherto.memory.text import clip, gist, is_question, sentences
from hitherto.memory.times import SITTING_GAP
from hitherto.memory.tokens import estimate

SEARCHED = 150  # hits
IF_UNCLEAR = 3  # firm hits, for a request that may or may not be about the user
GUESSES = 8  # faint hits, for a personal question that nothing is relevant to
CLOSEST = 20  # statements of the user's that take turns with the best hits
FAINT, FAINT_IN_A_LIST = 0.2, 0.1  # the least strength that is attached, once something relevant is found
CERTAIN = 0.95  # the strength that shows that a request without a personal word is about the user's own affairs
_LABEL = 25  # tokens of a line's id, date and speaker
_EVEN = 3  # the more this is, the less a rank counts against a length
_TIGHT = 1500  # tokens of room


@dataclass(frozen=True)
class Depth:
    """The most that a turn carries, however large the budget: more would bury its words."""

    hits: int
    tokens: int


SHALLOW = Depth(20, 850)  # most turns only tell, and what they carry pushes the talk itself out of the window
USUAL = Depth(50, 2800)
DEEP = Depth(100, 4200)


@dataclass(frozen=True)
class Offer:
    hits: list[Hit] = field(default_factory=list)  # in the order in which they deserve a place
    depth: Depth = USUAL
    period: tuple[datetime, datetime] | None = None  # when all that was said in it is asked for
    more: bool = False  # there may be matches beyond these
    counted: Sequence[Record] = ()  # the subjects whose events lead the hits

    def best(self, room: int, known: Container[str]) -> list[Hit]:
        """The new hits to try. Where room is tight, they go by chance for each token, and chance falls with rank."""
        ranked = list(enumerate(hit for hit in self.hits if hit.id not in known))
        if room < _TIGHT:
            ranked.sort(key=lambda each: (each[0] + _EVEN) * (_LABEL + estimate(each[1].excerpt)))
        return [hit for _, hit in ranked[: self.depth.hits]]


def worth_recalling(text: str) -> bool:
    """Whether a turn says anything that a memory could be about. "Thanks" does not."""
    if informative_words(text) or cues.asks_who_i_am(text) or cues.only_asks(text):
        return True
    return len(gist(text)) == 1 and gist(text) not in "好嗯哦谢是对行" and not text.isascii()


def shortened(text: str) -> str:
    return text if len(text) <= 1000 else f"{text[:500]}\n{text[-500:]}"


def make(db: Database, semantic: Semantic, text: str, earlier: Sequence[Message], bounds: Bounds) -> Offer:
    """`earlier` is the conversation so far."""
    text = shortened(text)
    asked, replied = _thread(text, earlier, bounds.now)
    before = "\n".join(filter(None, [asked, replied]))
    query, found = recall(db, semantic, text, replace(bounds, before=before), SEARCHED)
    if query is None:
        return Offer()
    if asked:  # it may be a new subject after all
        found = _turn_about(found, [hit for hit in recall(db, semantic, text, bounds, 10)[1] if not hit.weak][:5])
    if not query.asks_assistant:
        found = [hit for hit in found if not hit.echo]
    usable = [hit for hit in found if not hit.repeats and not hit.idle]
    records = subject.records(db, query, bounds.moment)
    if not (query.personal or cues.concern(asked) == "own" or any(record.proper for record in records)):
        if cues.concern(text) == "general":
            return Offer()
        if not any(hit.strength >= CERTAIN and _is_own(hit) for hit in usable):
            firm = [hit for hit in usable if not hit.weak and (hit.file or _is_own(hit))]
            return Offer(firm[:IF_UNCLEAR], more=len(firm) > IF_UNCLEAR)
    if not records and not any(hit.relevant for hit in usable):
        guesses = [hit for hit in usable if hit.strength >= FAINT and _is_own(hit)]
        return Offer(guesses[:GUESSES] if any(map(is_question, sentences(text))) else [])
    if query.open_ended:
        return _whole_period(query, usable, len(found) >= SEARCHED)
    least = FAINT_IN_A_LIST if query.wants_all else FAINT
    usable = _with_the_closest([hit for hit in usable if hit.relevant or hit.strength >= least])
    events = _turn_about(*(record.events for record in records))
    matches = _turn_about(usable, *(record.facts for record in records))
    if cues.only_tells(text) and (not asked or cues.only_tells(asked)):
        return Offer(_turn_about(matches, events), SHALLOW)
    return Offer(
        _first_of_each([*events, *matches]),
        DEEP if query.wants_all or query.spans else USUAL,
        more=len(found) >= SEARCHED and found[-1].relevant,
        counted=[record for record in records if record.total],
    )


def _is_own(hit: Hit) -> bool:
    return not hit.question and (hit.kind == "fact" or hit.role == "user")


def _thread(text: str, earlier: Sequence[Message], now: datetime) -> tuple[str, str]:
    """What a follow-up leans on: the user's turns back to one that stands alone, and the start of the last reply."""
    said = [message for message in earlier if message.searchable and message.origin != "tool" and message.words]
    if not said or not cues.follows_on(text) or now.timestamp() - said[-1].at.timestamp() > SITTING_GAP:
        return "", ""
    asked = []
    for message in [message for message in reversed(said) if message.is_users][:3]:
        asked.append(clip(message.words, 200))
        if not cues.follows_on(message.words):
            break
    return " ".join(reversed(asked)), "" if said[-1].is_users else clip(said[-1].words, 120)


def _whole_period(query: Query, hits: list[Hit], more: bool) -> Offer:
    """The user's words before the assistant's, and the best of each day before the second best of any."""
    days: dict[object, list[Hit]] = {}
    for hit in hits:
        if hit.during:
            days.setdefault(hit.day, []).append(hit)
    ordered = sorted(_turn_about(*days.values()), key=lambda hit: hit.role == "assistant")
    span = query.spans[0]
    period = None if span.ahead else (datetime.fromtimestamp(span.start), datetime.fromtimestamp(span.end - 1e-3))
    return Offer(ordered, DEEP, period, more and len(ordered) > SEARCHED / 2)


def _with_the_closest(hits: list[Hit]) -> list[Hit]:
    """The best hits, turn about with the user's statements that are closest in meaning.

    Ranking favours a hit whose surroundings match too, which buries something that was said once, in passing.
    """
    told = [
        hit for hit in hits if hit.role == "user" and hit.origin != "tool" and not hit.outdated and not hit.question
    ]
    return _turn_about(hits, sorted(told, key=lambda hit: -hit.closeness)[:CLOSEST])


def _turn_about(*lists: list[Hit]) -> list[Hit]:
    return _first_of_each(filter(None, chain.from_iterable(zip_longest(*lists))))


def _first_of_each(hits: Iterable[Hit]) -> list[Hit]:
    first: dict[str, Hit] = {}
    for hit in hits:
        first.setdefault(hit.id, hit)
    return list(first.values())
