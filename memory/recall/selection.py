"""Selection: take hits by their chance for each token, until that gets low or the room is spent."""

from collections.abc import Callable, Container, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from heapq import heapify, heappop, heappush
from itertools import count, islice

from hitherto.memory.embedding.embedder import Embedder
from hitherto.memory.language.analysis import only_asks
from hitherto.memory.language.terms import informative_words
from hitherto.memory.messages import Copy, Message
from hitherto.memory.recall import classification, redundancy, render, search
from hitherto.memory.recall.hits import Hit
from hitherto.memory.recall.render import Asked
from hitherto.memory.recall.search import Found
from hitherto.memory.records import log
from hitherto.memory.records.facts import Fact
from hitherto.memory.storage.database import Database
from hitherto.memory.text import is_question
from hitherto.memory.tokens import estimate

Cost = Callable[[str], int]
WORTH = 0.00007  # the least chance of mattering that pays for one of the first tokens
CROWDING = 2000  # tokens. The bar rises by as much again for each so many that are taken, since lines bury each other
LABEL = 15  # tokens of a line's id and speaker
ABOUT = 0.3  # the least match between a turn and a sensitive hit, for the turn to be about it
DISCRETION = 5  # how many times likelier a sensitive hit must be than another
UNRELATED = 8  # and how many times likelier a hit must be that has nothing in common with the turn
EXPOSURE = 0.33  # the most that may be risked of a sensitive hit going with a general request
# The share of a hit's chance that passes to the other half of its question and answer, and to its speaker's next words.
ANSWER, SEQUEL = 0.3, 0.1
_SURELY = 0.97
_TERSE = 4  # informative words. An answer with fewer makes no sense without its question
_NEIGHBOUR = 200  # characters
_CALLS = 6  # messages of tool traffic that may lie between a question and its answer


@dataclass(frozen=True)
class Selected:
    lines: list[Copy]
    hits: list[Hit]
    left: int  # hits that were worth sending, and did not fit


@dataclass(frozen=True)
class _Neighbour:
    """A message beside a hit, cut to the end that is nearer to it."""

    message: Message
    start: int

    @property
    def words(self) -> str:
        return self.message.text[self.start : self.start + _NEIGHBOUR].strip()

    @property
    def asks(self) -> bool:
        return is_question(self.words)


@dataclass
class Selector:
    db: Database
    model: Embedder
    moment: datetime
    asked: Asked
    room: int
    cost: Cost
    known: Container[str] = ()  # what the model can read already
    general: float = 0  # the chance that the turn is a general request
    dated: bool = False  # the turn names a time, which may be all that a hit has in common with it
    worth: float = WORTH
    crowding: float = CROWDING
    every: bool = False  # take each hit however unlikely, as for a search that the model made
    _spent: int = 0
    _taken: dict[str, tuple[Found, Copy]] = field(default_factory=dict)
    _sittings: set[object] = field(default_factory=set)

    def select(self, found: Sequence[Found]) -> Selected:
        """Choose the hits to send. When one is taken, its neighbouring messages become candidates too."""
        order, left = count(), 0
        queue = [
            (_rank(each.hit.chance, each), next(order), each.hit.chance, [each], True)
            for each in found
            if not each.filler
        ]
        heapify(queue)
        while queue:
            *_, chance, group, is_hit = heappop(queue)
            if not ((is_hit and self.every) or self._pays(chance, *group)) or not all(map(self._allows, group)):
                continue
            if not self._take([*group, *self._needed_with(group[0])] if is_hit else group):
                left += is_hit
            elif is_hit and group[0].hit.id in self._taken:
                for share, beside in self._neighbours(group[0]):
                    heappush(queue, (_rank(share, *beside), next(order), share, beside, False))
        kept = self._once_each()
        ids = {each.hit.id for each, _ in kept}
        return Selected(render.under_dates(kept), [each.hit for each in found if each.hit.id in ids], left)

    def _pays(self, chance: float, *group: Found) -> bool:
        delicate = any(each.hit.sensitive or each.sensitive > 0.5 for each in group)
        # When nothing matches, chance is spread over whatever ranks best, and none of it is worth much.
        unrelated = 0 if self.dated else min(max(ABOUT - group[0].match, 0) / (ABOUT / 2), 1)
        bar = self._bar * (DISCRETION if delicate else 1) * (1 + UNRELATED * unrelated)
        return chance >= bar * sum(map(_price, group))

    @property
    def _bar(self) -> float:
        return self.worth * (1 + self._spent / self.crowding)

    def _allows(self, found: Found) -> bool:
        """Whether a hit may be sent. A refused turn never is. Sensitive hits and general requests need a good match."""
        item = found.stored
        if isinstance(item, Message) and item.withheld:
            return False
        if self.general > _SURELY and found.match < ABOUT:
            return False
        marked = found.hit.sensitive or any(each.successor.sensitive for each in found.replaced)
        if isinstance(item, Message) and item.role == "assistant" and not marked:
            marked = classification.is_marked(self.db, log.around(self.db, item, before=1, after=0)[0].id)
        if isinstance(item, Fact) and self.general > 0.5 and not marked:  # here a doubt is enough
            marked = classification.seems_sensitive(self.db, item)
        sensitive = max(found.sensitive, marked)
        return sensitive < classification.DOUBT or (
            sensitive * self.general < EXPOSURE and found.match >= ABOUT * sensitive
        )

    def _take(self, group: list[Found]) -> bool:
        """Add all of a group that is new, with the successors of whatever is outdated in it, or else none of it."""
        group = group + [search.read(self.db, new.successor, self.moment) for each in group for new in each.replaced]
        new = {each.hit.id: each for each in group if each.hit.id not in self._taken and each.hit.id not in self.known}
        if self._said_already(group[0]):
            return True
        if group[0].hit.id in self.known:  # then only its successors are news
            new = {item: each for item, each in new.items() if isinstance(each.stored, Fact)}
        lines = {item: (each, render.found_line(self.db, each, self.asked)) for item, each in new.items()}
        datelines = {render.sitting_of(each.stored): render.dateline(each.hit.at) for each in new.values()}
        texts = [line.text for _, line in lines.values()]
        texts += [text for sitting, text in datelines.items() if sitting and sitting not in self._sittings]
        if (price := sum(self.cost(f"{text}\n") for text in texts)) > self.room - self._spent:
            return False
        self._spent += price
        self._taken |= lines
        self._sittings |= datelines.keys()
        return True

    def _said_already(self, found: Found) -> bool:
        """Whether the same speaker's same words have been taken from the same day."""
        hit = found.hit
        said = (each.hit for each, _ in self._taken.values() if each.hit.id != hit.id)
        return hit.kind == "message" and any(
            (each.excerpt, each.role, each.speaker, each.day) == (hit.excerpt, hit.role, hit.speaker, hit.day)
            for each in said
        )

    def _needed_with(self, found: Found) -> list[Found]:
        """The question that a terse hit answers."""
        if (
            not isinstance(found.stored, Message)
            or found.hit.file
            or len(informative_words(found.hit.excerpt)) >= _TERSE
        ):
            return []
        asking = [self._read(each, found) for each in self._beside(found.stored, -1) if each.asks]
        return list(filter(self._allows, asking))

    def _neighbours(self, found: Found) -> Iterator[tuple[float, list[Found]]]:
        """The turns around a hit that it may need, each with its chance. An answer may lie two turns on."""
        chance, message = found.hit.chance, found.stored
        if not isinstance(message, Message) or chance * ANSWER < self._bar * 3 * LABEL:
            return

        def worth(share: float, *group: _Neighbour) -> list[Found]:
            """They are read only if they could pay, as most cannot. The bar never falls."""
            could_pay = chance * share >= self._bar * sum(LABEL + estimate(each.words) for each in group)
            return [self._read(each, found) for each in group] if could_pay else []

        before, after = self._beside(message, -2), self._beside(message, 2)
        if before and before[0].asks and (question := worth(ANSWER, before[0])):
            yield chance * ANSWER, question
        for reply in worth(ANSWER, after[0]) if after and is_question(found.hit.excerpt) else ():
            if not reply.filler and not redundancy.is_echo(self.db, reply.stored, reply.hit.excerpt):
                yield chance * ANSWER, [reply]
        for other in (*before[1:], *after[1:]):
            if other.message.role == "user" and not only_asks(other.words):
                if other in after and after[0].asks:
                    yield from [(chance * ANSWER, exchange)] if (exchange := worth(ANSWER, *after)) else ()
                else:
                    yield from ((chance * SEQUEL, [each]) for each in worth(SEQUEL, other) if not each.filler)

    def _beside(self, message: Message, count: int) -> list[_Neighbour]:
        """The words after a message in its sitting, or before it for a negative `count`. The nearest come first."""
        near = log.beside(self.db, message, count + _CALLS * (count > 0))
        said = (m for m in near if m.sitting == message.sitting and m.origin != "tool" and not m.calls)
        return [_Neighbour(m, max(len(m.text) - _NEIGHBOUR, 0) * (count < 0)) for m in islice(said, abs(count))]

    def _read(self, neighbour: _Neighbour, beside: Found) -> Found:
        message, start = neighbour.message, neighbour.start
        found = search.read(self.db, message, self.moment, start, min(start + _NEIGHBOUR, len(message.text)))
        content = classification.content_of(self.db, self.model, message)
        return search.judged(found, content["sensitive"], content["filler"], beside.match)

    def _once_each(self) -> list[tuple[Found, Copy]]:
        """Drop duplicates between messages and the facts learned from them, keeping whichever says more."""
        kept = dict(self._taken)
        needed = {each.successor.id for found, _ in kept.values() for each in found.replaced}
        for item, (found, _) in self._taken.items():
            given = [fact for fact in found.told if fact.id in kept or fact.id in self.known]
            if given and redundancy.has_most_of(" ".join(fact.text for fact in given), found.hit.excerpt):
                del kept[item]
                needed |= {fact.id for fact in given}
                continue
            for fact in given if not found.replaced else ():
                plain = fact.kind in ("fact", "core") and not fact.valid_to and fact.id not in needed
                if plain and redundancy.has_most_of(found.hit.excerpt, fact.text, 0.5):
                    kept.pop(fact.id, None)
        return list(kept.values())


def _rank(chance: float, *group: Found) -> float:
    """A sort key, lowest first. Of two lines with a similar chance, the shorter comes first."""
    return float(-chance / sum(map(_price, group)) ** 0.5)


def _price(found: Found) -> int:
    return LABEL + estimate(found.hit.excerpt)
