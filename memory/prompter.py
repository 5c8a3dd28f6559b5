"""Keeping one session's request inside a budget: the thin shell of reads and writes around the pure window."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hitherto.memory import calibration, compaction, digest, digests, facts, frames, log, window
from hitherto.memory.calibration import Calibration
from hitherto.memory.database import Database
from hitherto.memory.digest import Summarize
from hitherto.memory.errors import BudgetError, InputError
from hitherto.memory.facts import Fact
from hitherto.memory.frames import Anchor, Frame, Prefix
from hitherto.memory.messages import Message
from hitherto.memory.text import clip
from hitherto.memory.tokens import Size, measure, measure_content
from hitherto.memory.window import Window

PROFILE = 0.1  # of the budget
LEAST_ROOM = 250  # tokens for the conversation, without a prefix; with one, twice that
MODEL_DIGESTS = 2  # in one compaction; an imported history gets extractive digests before these
_SURPRISE = 1.2  # new text is priced above the average, because nothing has counted it yet
_SLACK = 60  # tokens more, since a short text can be far from the average


@dataclass(frozen=True)
class Compaction:
    folded: int
    before: int
    after: int


class Prompter:
    def __init__(self, db: Database, session: str, budget: int, prefix: Prefix | None = None) -> None:
        if not isinstance(budget, int):
            raise InputError(f"A budget is a whole number of tokens, not {budget!r}.")
        self._db, self._session, self.budget, self.prefix = db, session, budget, prefix

    @property
    def calibration(self) -> Calibration:
        return Calibration(**self._db.get(f"calibration:{self.prefix.model}", {})) if self.prefix else Calibration()

    def window(self, frame: Frame | None = None, through: int = log.END) -> Window:
        """The window now, or the one that an earlier request had. It may not fit."""
        with self._db.read():
            frame = frame or frames.latest(self._db, self._session)
            verbatim = list(log.between(self._db, self._session, frame.first, through))
            notes = digest.render(digests.notes(self._db, frame.notes))
            opening = "\n".join(filter(None, (notes, self._reminder(frame))))
            return window.build(frame, verbatim, opening, self.prefix, facts.by_ids(self._db, list(frame.profile)))

    def tokens(self, view: Window) -> int:
        """What the provider will count at most: its own last figure, and an estimate of only what is new."""
        if self.prefix is None:
            return self.calibration.tokens(view.size)
        anchor = frames.anchor(self._db, view.frame)
        if anchor and min(vars(new := view.size - anchor.size).values()) >= 0:
            estimate = self.calibration.tokens(replace(new, exact=0))
            return anchor.tokens + int(estimate * _SURPRISE) + min(estimate, _SLACK) + new.exact
        return self.calibration.request_tokens(view.size)

    def breakdown(self, view: Window, total: int) -> dict[str, int]:
        """A request's `total` tokens, shared out among its parts."""
        weights = {name: self.calibration.likely(size) for name, size in view.parts.items()}
        if self.prefix:
            weights["tools"] += round(self.calibration.mean[2])
        whole = sum(weights.values()) or 1
        return {name: round(total * weight / whole) for name, weight in weights.items()}

    def cost(self, text: str) -> int:
        return self.calibration.tokens(measure(text))

    def room(self, profile: Sequence[Fact] = ()) -> int:
        """The tokens that are left for the conversation."""
        size = sum(window.prefix_parts(self.prefix, profile).values(), Size())
        fixed = self.calibration.request_tokens(size) if self.prefix else 0
        least = fixed + LEAST_ROOM * (2 if self.prefix else 1)
        if self.budget < least:
            cause = f"the system prompt and tools take about {fixed:,}" if self.prefix else "no conversation fits"
            raise BudgetError(f"A budget of {self.budget:,} tokens is too small: {cause}. Give at least {least:,}.")
        return self.budget - fixed

    def observe(self, view: Window, reported: int) -> None:
        """Learn from the provider's count of a request."""
        if self.prefix and calibration.plausible(view.size, reported):
            with self._db.write():
                frames.set_anchor(self._db, view.frame, Anchor(view.size, reported))
                self._db.put(f"calibration:{self.prefix.model}", vars(self.calibration.learn(view.size, reported)))

    def refresh(self, *, force: bool = False) -> int:
        """Start a new frame if the prefix or the pinned facts have changed, which drops all thinking so far.

        Returns how many pinned facts a new frame has no room for.
        """
        with self._db.read():
            frame = frames.latest(self._db, self._session)
            pins = [fact.id for fact in facts.current(self._db, pinned_only=True)]
        if self.prefix and (force or frame.prefix != self.prefix.id or list(frame.pins) != pins):
            profile = [fact.id for fact in self._profile()]
            with self._db.write():
                frames.store_prefix(self._db, self.prefix)
                frame = frames.latest(self._db, self._session)
                frames.add(self._db, self._session, replace(frame, prefix=self.prefix.id, pins=pins, profile=profile))
            return len(set(pins) - set(profile))
        return 0

    def compact(
        self, summarize: Summarize | None, *, reserve: int = 0, depth: float = 1, last_turn_only: bool = False
    ) -> Compaction:
        """Fold the older messages into digests. A `depth` below 1 shrinks everything, for a window that was refused."""
        while True:  # again only if another writer started a frame meanwhile, which an erasure does
            view = self.window()
            before = self.tokens(view)
            profile = self._profile() if self.prefix else []
            room = self.room(profile) - self.calibration.tokens(measure_content(window.OPENING))
            if depth < 1:
                used = self.calibration.tokens(view.parts["verbatim"] + view.parts["recalled"] + view.parts["digests"])
                room = max(int(min(room, used * 1.5) * depth), LEAST_ROOM // 2)
            frame = compaction.plan(
                view.verbatim, view.frame, room, self.calibration.tokens, reserve=reserve, last_turn_only=last_turn_only
            )
            if self.prefix:
                frame = replace(frame, profile=[fact.id for fact in profile])
            folded = [message for message in view.verbatim if message.seq < frame.first]
            if not view.verbatim and not view.frame.seq:
                return Compaction(0, before, before)
            if self._commit(frame, folded, summarize, int(room * compaction.DIGESTS)):
                return Compaction(len(folded), before, self.tokens(self.window()))

    def _commit(self, frame: Frame, folded: list[Message], summarize: Summarize | None, share: int) -> bool:
        db, session = self._db, self._session
        runs = list(compaction.stretches(folded, max(self.budget * 3, 20_000)))
        earlier = digests.standing(db, session)
        # The slow summariser runs before the transaction; what is extracted can wait for the notes before it.
        written = {
            i: digests.write(runs[i], earlier, summarize) for i in range(len(runs))[-MODEL_DIGESTS:] if summarize
        }
        with db.write():
            if frames.latest(db, session).seq != frame.seq:
                return False
            for i, run in enumerate(runs):
                made, method = written.get(i) or digests.write(run, digests.standing(db, session), None)
                digests.store(db, made.notes(), digests.record_of(run, made, method))
            frame = replace(frame, plan=db.value("SELECT max(seq) FROM plans WHERE session = ?", session))
            if self.cost(self._reminder(frame)) > share:
                frame = replace(frame, plan=None)
            if self.cost(self._reminder(frame)) > share:
                frame = replace(frame, ask=None)
            tokens = self.calibration.tokens
            left = share - self.cost(self._reminder(frame))
            notes = digest.merge(digests.standing(db, session), left, lambda text: tokens(measure(text)))
            frames.add(db, session, replace(frame, notes=notes))
        return True

    def _reminder(self, frame: Frame) -> str:
        """What the work in progress needs, once the messages that said it are folded."""
        lines = []
        if plan := self._db.value("SELECT text FROM plans WHERE seq = ?", frame.plan):
            lines.append(f"Plan:\n{plan}")
        if frame.ask and (ask := log.find(self._db, frame.ask)):
            lines.append(f"You are in the middle of answering [{ask.id}]: {clip(ask.text, 200)}")
        return "\n".join(lines)

    def _profile(self) -> list[Fact]:
        """The newest pinned facts that fit the profile's share. The others can still be recalled."""
        share = min(self.budget * PROFILE, self.room() - 2 * LEAST_ROOM - 10)
        tokens = self.calibration.tokens
        chosen: list[Fact] = []
        for fact in reversed(facts.current(self._db, pinned_only=True)):
            if tokens(measure(window.profile_text([fact, *chosen]))) <= share:
                chosen.insert(0, fact)
        return chosen
