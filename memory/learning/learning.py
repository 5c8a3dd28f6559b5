"""`Memory.learning`: having a learner read, and what the user can do about what it found."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date, timedelta
from functools import partial

from filelock import Timeout

from hitherto.memory.erasure import redact
from hitherto.memory.errors import InputError, NotFoundError
from hitherto.memory.language import credentials
from hitherto.memory.learning import applying, reading
from hitherto.memory.learning.finding import Finding, Learned, Learner
from hitherto.memory.learning.reading import Batch, Why
from hitherto.memory.records import facts, findings, frames, log, provenance, subjects, tombstones
from hitherto.memory.records.facts import HOLDS, Fact
from hitherto.memory.records.findings import HeldBack
from hitherto.memory.records.trace import Step
from hitherto.memory.storage.database import Database
from hitherto.memory.storage.home import lock
from hitherto.memory.text import encodable
from hitherto.memory.times import day_range, stamp

ROOM = 6000  # tokens of conversation in one request. A learner that reads more overlooks more
_KNOWN = 80  # facts, up to which a learner is simply given all
_SEARCHED = 30  # messages, for which the closest facts are looked up
_SHOWN = "learning:shown"
Search = Callable[[str], Iterable[str]]  # the ids of the facts that are closest to a text


class Learning:
    def __init__(self, db: Database, search: Search) -> None:
        self._db, self._search = db, search
        self.backlog = partial(reading.backlog, db)

    def read(
        self, learner: Learner, why: Sequence[Why], *, room: int = ROOM, background: bool = False
    ) -> Iterator[Learned]:
        """Have a learner read batch by batch, yielding the totals so far. One process reads at a time.

        In the `background` it leaves open sittings alone, and does nothing while another process reads.
        """
        db, totals = self._db, Learned()
        last = db.value("SELECT max(seq) FROM messages") or 0
        select = partial(reading.next_batch, db, why, room, finished_only=background, before=last)
        while True:
            try:
                with lock(db.path.parent, "learning").acquire(timeout=0 if background else -1):
                    generation = db.generation
                    if not (batch := select()):
                        return
                    self._apply(batch, list(learner(list(batch.messages), self._known(batch))), generation, totals)
            except Timeout:
                return
            yield totals

    def waiting(self) -> bool:
        """Whether anything new is unread."""
        return bool(self._db.value("SELECT 1 FROM messages WHERE unread = 'new' LIMIT 1"))

    def reject(self, item: str) -> None:
        db = self._db
        with db.write():
            if db.rows("UPDATE findings SET state = 'rejected' WHERE id = ? RETURNING 1", item := encodable(item)):
                return
            if (fact := facts.get(db, item)).origin != "learned":
                raise InputError(f"{item} was saved, not learned. Correct it with `save --replaces`, or forget it.")
            findings.add(db, "rejected", fact.text, fact.on.isoformat() if fact.on else None, fact.sources)
            self._drop_copies(fact.id)
            facts.remove(db, [fact.id], revive=True)
            provenance.remove(db, [fact.id])
            tombstones.add(db, [fact.id])

    def accept(self, item: str) -> Fact:
        """Make a proposed change to a pinned fact."""
        with self._db.write():
            if not (found := [each for each in self.proposals() if each.id == item]):
                raise NotFoundError(f"No change is proposed under the id {item!r}. `hitherto about` lists them.")
            findings.remove(self._db, [item])
            return facts.save(self._db, found[0].text, replaces=found[0].replaces, sources=found[0].sources)

    def proposals(self) -> list[HeldBack]:
        """Those whose pinned fact still holds."""
        pinned = f"replaces IN (SELECT id FROM facts WHERE pinned AND {HOLDS})"
        return findings.where(self._db, f"state = 'proposed' AND {pinned} ORDER BY at", stamp())

    def rejected(self, limit: int) -> list[HeldBack]:
        return findings.where(self._db, "state = 'rejected' ORDER BY at DESC LIMIT ?", limit)

    def latest(self, limit: int) -> list[Fact]:
        return list(facts.where(self._db, "origin = 'learned' ORDER BY seq DESC LIMIT ?", limit))

    def unshown(self) -> list[Fact | HeldBack]:
        """What was learned or proposed since this was last called, by any process."""
        db, (seq, at) = self._db, self._db.get(_SHOWN, (0, ""))
        now, last = stamp(), db.value("SELECT max(seq) FROM facts") or 0
        learned = facts.where(db, "origin = 'learned' AND seq > ? AND seq <= ? ORDER BY seq", seq, last)
        news: list[Fact | HeldBack] = [*learned, *(each for each in self.proposals() if at < stamp(each.at) <= now)]
        if news:
            db.put(_SHOWN, (last, now))
        return news

    def spent_today(self) -> list[Step]:
        sql = "SELECT * FROM steps WHERE at BETWEEN ? AND ? AND kind = 'learn'"
        return [Step.from_row(row) for row in self._db.rows(sql, *day_range(date.today()))]

    def _apply(self, batch: Batch, found: list[Finding], generation: str | None, totals: Learned) -> None:
        """All or nothing. After an erasure it is nothing, and what is left is read again."""
        own = {message.id: message for message in batch.messages if message.id in batch.unread}
        with self._db.write():
            if self._db.generation != generation:
                return
            outcomes = [applying.apply(self._db, finding, own) for finding in found]
            reading.mark_read(self._db, batch)
        totals.read += len(own)
        for outcome in outcomes:
            setattr(totals, outcome, getattr(totals, outcome) + 1)

    def _known(self, batch: Batch) -> list[Fact]:
        """The facts that a batch may bear on, most likely first, and none with a secret."""
        db, said = self._db, [m for m in batch.messages if m.id in batch.unread]
        known = list(facts.where(db, f"{HOLDS} AND kind != 'event' ORDER BY seq DESC LIMIT {_KNOWN + 1}", stamp()))
        names = {name for message in said for name in subjects.named_in(db, message.text[: reading.USERS_PART])}
        named = [subjects.find(db, name) for name in sorted(names)]
        core = facts.where(db, f"(kind = 'core' OR pinned) AND {HOLDS} ORDER BY seq DESC LIMIT {_KNOWN}", stamp())
        if len(known) > _KNOWN:
            longest = sorted(said, key=lambda message: -len(message.text))[:_SEARCHED]
            known = facts.by_ids(db, [item for message in longest for item in self._search(message.text[:1000])])
        since = (min(message.at for message in said) - timedelta(days=14)).date().isoformat()
        events = facts.where(db, f"kind = 'event' AND day >= ?2 AND {HOLDS} ORDER BY day LIMIT 20", stamp(), since)
        found = dict.fromkeys([*core, *(fact for subject in named for fact in subject.facts), *known, *events])
        return [fact for fact in found if not credentials.find(fact.text, fact.key or "")]

    def _drop_copies(self, fact_id: str) -> None:
        """A rejected fact must not go on travelling with the turns that had recalled it."""
        db = self._db
        for message in filter(None, (log.find(db, item) for item in provenance.derived(db, [fact_id]))):
            log.rewrite(db, redact.without_copies(message, [c for c in message.recalled if c.source == fact_id]))
            frames.add(db, message.session, frames.latest(db, message.session))
