"""`Memory.learning`: having a learner read, and what the user can do about what it found."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from functools import partial

from filelock import Timeout

from hitherto.memory.erasure import redact
from hitherto.memory.errors import EmbedderError, InputError, NotFoundError
from hitherto.memory.learning import batches, checks, known, matching
from hitherto.memory.learning.applying import Applier
from hitherto.memory.learning.batches import Batch, UnreadReason
from hitherto.memory.learning.finding import TROUBLES, Finding, Learned, Learner, UnreadError
from hitherto.memory.messages import Message
from hitherto.memory.recall.retrieval import Retrieval
from hitherto.memory.records import facts, frames, log, provenance, subjects, tombstones, undecided
from hitherto.memory.records.facts import HOLDS, Fact
from hitherto.memory.records.trace import Step
from hitherto.memory.records.undecided import Undecided
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.storage.home import lock
from hitherto.memory.text import encodable
from hitherto.memory.times import day_range, local, stamp

BATCH_TOKENS = 6000  # tokens of conversation in one request. A learner that reads more overlooks more
_LEAST_PART = 150  # tokens. A message that fails even in parts this small is set aside
_IN_A_ROW = 5  # sittings. When so many fail and none is read, the fault is not theirs
_SHOWN, _CLIPPED = "learning:shown", "learning:clipped"


@dataclass(frozen=True)
class SetAside:
    """The messages of one sitting that the learner could not read."""

    session: str
    at: datetime
    first: str  # the id of the first
    messages: int
    reason: str


class Learning:
    def __init__(self, db: Database, retrieval: Retrieval) -> None:
        self._db, self._retrieval = db, retrieval
        self.backlog = partial(batches.backlog, db)

    def read(
        self,
        learner: Learner,
        why: Sequence[UnreadReason],
        *,
        room: int = BATCH_TOKENS,
        background: bool = False,
        again: bool = False,
    ) -> Iterator[Learned]:
        """Have a learner read batch by batch, yielding the totals so far. One process reads at a time.

        In the `background` it leaves open sittings alone, and does nothing while another process reads.
        A batch that the learner cannot read is halved, down to the message at fault, which is set aside.
        """
        db, totals, pace = self._db, Learned(), _Pace(room)
        if again:
            batches.mark_unread(db, imports="import" in why)
            db.put(_CLIPPED, False)
        last = db.value("SELECT max(seq) FROM messages") or 0
        select = partial(batches.next_batch, db, why, finished_only=background, before=last, passed=pace.passed)
        while True:
            try:
                with lock(db.path.parent, "learning").acquire(timeout=0 if background else -1):
                    generation = db.generation
                    if not (batch := select(pace.room, most=pace.most)):
                        return
                    try:
                        found = list(learner(list(batch.messages), known.for_batch(db, batch, self._closest)))
                    except UnreadError as error:
                        if pace.can_shrink(batch, error):
                            continue
                        self._set_aside(batch, error, pace, totals)
                    else:
                        self._apply(batch, found, generation, totals)
                        pace.recover()
            except Timeout:
                return
            yield totals

    def waiting(self) -> bool:
        """Whether anything new is unread."""
        new = "SELECT 1 FROM {} WHERE unread = 'new'"
        return bool(
            self._db.value(f"{new.format('messages')} UNION ALL {new.format('facts')} AND {HOLDS} LIMIT 1", stamp())
        )

    def set_aside(self) -> list[SetAside]:
        sql = f"""SELECT session, min(at), id, count(*), unread FROM messages
        WHERE unread IN {ANY} AND unread IS NOT NULL GROUP BY sitting ORDER BY 2 DESC"""
        rows = self._db.rows(sql, listed(TROUBLES))
        return [SetAside(session, local(at), first, count, TROUBLES[why]) for session, at, first, count, why in rows]

    def was_clipped(self, *, told: bool = False) -> bool:
        """Whether release 0.1 learned from this store, and so may have skipped words.

        It is true until `told` is set.
        """
        if (clipped := bool(self._db.get(_CLIPPED))) and told:
            self._db.put(_CLIPPED, False)
        return clipped

    def lead_in(self, first: Message) -> list[str]:
        return batches.lead_in(self._db, first, 4)

    def reject(self, item: str) -> None:
        db = self._db
        with db.write():
            if db.rows("UPDATE findings SET state = 'rejected' WHERE id = ? RETURNING 1", item := encodable(item)):
                return
            if (fact := facts.get(db, item)).origin != "learned":
                raise InputError(f"{item} was saved, not learned. Correct it with `save --replaces`, or forget it.")
            day = db.value("SELECT day FROM facts WHERE id = ?", fact.id)
            undecided.add(db, "rejected", fact.text, day, fact.sources)
            self.drop_copies(fact.id)
            facts.remove(db, [fact.id], revive=True)
            provenance.remove(db, [fact.id])
            tombstones.add(db, [fact.id])

    def accept(self, item: str, text: str | None = None) -> Fact:
        """Make a proposal a fact of the user's own, in its words or in theirs."""
        db = self._db
        with db.write():
            if not (found := next((each for each in self.proposals() if each.id == item), None)):
                raise NotFoundError(f"Nothing is proposed under the id {item!r}. `hitherto review` lists them.")
            db.run("UPDATE findings SET state = 'accepted' WHERE id = ?", item)
            day = db.value("SELECT day FROM findings WHERE id = ?", item)
            on, orders = date.fromisoformat(day) if day else None, found.kind == "instruction"
            fact = facts.save(
                db, text or found.text, replaces=found.replaces, sources=found.sources, on=on, instruction=orders
            )
            subjects.add(db, fact.id, subjects.meant_in(db, fact.text))
            return facts.get(db, fact.id)

    def proposals(self) -> list[Undecided]:
        """The proposals that are still open. One that would replace an outdated fact is left out."""
        standing = f"replaces IS NULL OR replaces IN (SELECT id FROM facts WHERE {HOLDS})"
        return undecided.where(self._db, f"state = 'proposed' AND ({standing}) ORDER BY at", stamp())

    def rejected(self, limit: int) -> list[Undecided]:
        return undecided.where(self._db, "state = 'rejected' ORDER BY at DESC LIMIT ?", limit)

    def latest(self, limit: int) -> list[tuple[Fact, Fact | None]]:
        """What was learned lately, each as it stands now, with the version before if it has changed."""
        learned = facts.where(self._db, "origin = 'learned' ORDER BY seq DESC LIMIT ?", 2 * limit)
        histories = (facts.history(self._db, fact.id) for fact in learned)
        return list({each[-1].id: (each[-1], each[-2] if each[1:] else None) for each in histories}.values())[:limit]

    def unshown(self) -> list[Fact | Undecided]:
        """What was learned or proposed since this was last called, by any process, and is not replaced already."""
        db, (seq, at) = self._db, self._db.get(_SHOWN, (0, ""))
        now, last = stamp(), db.value("SELECT max(seq) FROM facts") or 0
        learned = facts.where(
            db, f"{HOLDS} AND origin = 'learned' AND seq > ? AND seq <= ? ORDER BY seq", now, seq, last
        )
        news: list[Fact | Undecided] = [*learned, *(each for each in self.proposals() if at < stamp(each.at) <= now)]
        if news:
            db.put(_SHOWN, (last, now))
        return news

    def spent_today(self) -> list[Step]:
        sql = "SELECT * FROM steps WHERE at BETWEEN ? AND ? AND kind = 'learn'"
        return [Step.from_row(row) for row in self._db.rows(sql, *day_range(date.today()))]

    def _apply(self, batch: Batch, found: list[Finding], generation: str | None, totals: Learned) -> None:
        """Apply a batch's findings in one transaction.

        After an erasure it applies none, and the batch is read again.
        """
        own = {message.id: message for message in batch.messages if message.id in batch.unread}
        claims = sorted(filter(None, (checks.checked(finding, own) for finding in found)), key=lambda claim: claim.said)
        for text in [each.text for each in self.rejected(matching.REJECTIONS) if claims]:
            self._closeness(text, text)  # so that no writer waits for the embedding model
        if claims:
            self._retrieval.classify_facts()
        with self._db.write():
            if self._db.generation != generation:
                return
            claims = [claim for claim in claims if not any(map(self._is_withheld, claim.sources))]
            outcomes = list(map(Applier(self._db, self._closeness).apply, claims))
            batches.mark_read(self._db, batch)
        totals.read += sum(rest is None for rest in batch.unread.values())
        totals.dropped += len(found) - len(claims)
        for outcome in outcomes:
            setattr(totals, outcome, getattr(totals, outcome) + 1)

    def _is_withheld(self, item: str) -> bool:
        """The user may have taken a turn back while the learner read it."""
        return bool((message := log.find(self._db, item)) and message.withheld)

    def _set_aside(self, batch: Batch, error: UnreadError, pace: "_Pace", totals: Learned) -> None:
        [message] = (each for each in batch.messages if each.id in batch.unread)
        if self._db.value("SELECT unread FROM messages WHERE id = ?", message.id) not in TROUBLES:
            pace.failing.add(message.sitting)
        if len(pace.failing) > _IN_A_ROW and not totals.read:
            raise error
        batches.set_aside(self._db, batch, error.trouble)
        pace.passed.add(message.id)
        pace.room = pace.full
        totals.set_aside += 1

    def _closest(self, text: str) -> list[str]:
        with suppress(EmbedderError):
            return [found.hit.id for found in self._retrieval.closest_facts(text, 3)] if text.strip() else []
        return []

    def _closeness(self, one: str, other: str) -> float:
        with suppress(EmbedderError):
            return self._retrieval.closeness(one, other)
        return 0

    def drop_copies(self, fact_id: str) -> None:
        """Remove a rejected fact from the turns that had recalled it, so that it is not sent again."""
        db = self._db
        for message in filter(None, (log.find(db, item) for item in provenance.derived(db, [fact_id]))):
            log.rewrite(db, redact.without_copies(message, [c for c in message.recalled if c.source == fact_id]))
            frames.add(db, message.session, frames.latest(db, message.session))


class _Pace:
    """How much the next batch may hold. It halves after a failure, and doubles after a success."""

    def __init__(self, room: int) -> None:
        self.full = self.room = room
        self.most: int | None = None
        self.passed: set[str] = set()  # the messages that this run has set aside
        self.failing: set[int] = set()  # their sittings

    def can_shrink(self, batch: Batch, error: UnreadError) -> bool:
        if len(batch.unread) > 1:
            self.most = len(batch.unread) // 2
        elif error.trouble == "cut" and min(batch.tokens, self.room) > _LEAST_PART:
            self.room = min(batch.tokens, self.room) // 2
        else:
            return False
        return True

    def recover(self) -> None:
        self.most, self.room = self.most and 2 * self.most, min(self.room * 3 // 2, self.full)
