"""Keeping one session's request inside a budget: the thin shell of reads and writes around the pure window."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from functools import cached_property, partial
from itertools import islice

from hitherto.memory import tokens
from hitherto.memory.embedding.embedder import Embedder
from hitherto.memory.errors import BudgetError, InputError
from hitherto.memory.messages import THINKING, Copy, Message, blocks_of, joined, pictures_in
from hitherto.memory.recall import render
from hitherto.memory.records import digest_notes, digests, facts, frames, log
from hitherto.memory.records.facts import Fact
from hitherto.memory.records.frames import Anchor, Frame, Prefix
from hitherto.memory.records.todos import Todo, Todos
from hitherto.memory.storage.database import Database
from hitherto.memory.text import clip
from hitherto.memory.times import LONGEST_CACHE, stamp
from hitherto.memory.tokens import Size, measure, measure_content
from hitherto.memory.window import (
    calibration,
    compaction,
    folding,
    layout,
    overtaken,
    profile,
    reminders,
    standing_layer,
)
from hitherto.memory.window.calibration import Calibration
from hitherto.memory.window.folding import DigestWriter
from hitherto.memory.window.layout import Window
from hitherto.memory.window.standing_layer import Layer, References

LEAST_ROOM = 250  # tokens for the conversation, without a prefix; with one, twice that
MODEL_DIGESTS = 2  # in one compaction; an imported history gets extractive digests before these


@dataclass(frozen=True)
class Compaction:
    folded: int
    before: int
    after: int


class Prompter:
    def __init__(
        self,
        db: Database,
        session: str,
        budget: int,
        prefix: Prefix | None = None,
        model: Embedder | None = None,
        *,
        store: Database | None = None,
        profile_only: bool = False,
    ) -> None:
        """`store` has the facts, where `db` has only a private session. A standing layer needs the `model`."""
        if not isinstance(budget, int):
            raise InputError(f"A budget is a whole number of tokens, not {budget!r}.")
        self._db, self._session, self.budget, self.prefix = db, session, budget, prefix
        self._profile_only = profile_only
        self._store, self._model, self._log = store or db, model, log.Rereader(db, session)
        self.calibration = self._stored_calibration()  # read again for each turn and count, as other sessions add to it

    def window(self, frame: Frame | None = None, through: int = log.END, *, turn: str | None = None) -> Window:
        """The window now, or the one that an earlier request of a `turn` had. It may not fit."""
        with self._db.read():
            frame = frame or frames.latest(self._db, self._session)
            verbatim = self._log.between(frame.first, through)
            verbatim = [_as_it_stood(message, turn, frame) for message in verbatim] if turn else verbatim
            merged = digest_notes.by_kind(digests.notes(self._db, frame.notes), self._note_lines(frame.outdated))
            opening = "\n".join(filter(None, (merged, self._reminder(frame))))
            return layout.build(frame, verbatim, opening, self.prefix, self._layer(frame))

    def verbatim(self) -> list[Message]:
        """The messages that are not folded yet."""
        with self._db.read():
            return self._log.between(frames.latest(self._db, self._session).first)

    def tokens(self, view: Window) -> int:
        """What the provider will count at most: its own last figure, and an estimate of only what is new."""
        if self.prefix is None:
            return self.calibration.tokens(view.size)
        if growth := self._growth(view):
            return growth[0].tokens + self.calibration.tokens(growth[1]) + calibration.SLACK
        return self._fixed() + self.calibration.tokens(view.size - view.parts["system"] - view.parts["tools"])

    def breakdown(self, view: Window, total: int) -> dict[str, int]:
        """A request's `total` tokens, shared out among its parts."""
        weights = {name: Calibration().tokens(size) for name, size in view.parts.items()}
        whole = sum(weights.values()) or 1
        return {name: round(total * weight / whole) for name, weight in weights.items()}

    def cost(self, text: str) -> int:
        return self.calibration.tokens(measure(text))

    def room(self, layer: str = "") -> int:
        """The tokens left for the conversation. Calibration never shrinks this so far that a turn is refused."""
        least, fixed = LEAST_ROOM * (2 if self.prefix else 1), self._fixed()
        if self.budget < (needed := min(fixed, self._prefix_estimate) + least):
            cause = f"the system prompt and tools take about {needed - least:,}" if fixed else "no conversation fits"
            raise BudgetError(f"A budget of {self.budget:,} tokens is too small: {cause}. Give at least {needed:,}.")
        return max(self.budget - fixed - self.cost(layer), least)

    def observe(self, view: Window, counted: int) -> bool:
        """Learn from the provider's count of a request. Returns whether that count can cover the whole of it."""
        if not (self.prefix and counted and tokens.has_vocabulary()):
            return True
        self.calibration = self._stored_calibration()
        anchor, new = self._growth(view) or (Anchor(Size(), 0), view.size)
        thinks = any(block["type"] in THINKING for message in view.messages for block in blocks_of(message["content"]))
        grew = thinks or calibration.plausible(new, counted - anchor.tokens)  # some servers drop old thinking
        if not (grew and calibration.plausible(view.size, counted)):
            return False
        learnt = self.calibration.after_growth(new, counted - anchor.tokens)
        learnt = learnt.after_request(self._prefix_estimate, view.size, counted)
        if any(pictures_in(message["content"]) for message in view.messages):
            learnt = self.calibration  # providers price pictures so differently that the count says nothing of text
        with self._db.write():
            frames.set_anchor(self._db, view.frame, Anchor(view.size, counted))
            self._db.put(f"scale:{self.prefix.model}", learnt.scale)
            self._db.put(f"fixed:{self.prefix.id}", learnt.fixed)
        self.calibration = learnt
        return True

    def refresh(self, *, force: bool = False) -> int:
        """Start a new frame if the prefix, the budget, the pins or a note have changed. That drops all thinking.

        So does any other change of the standing layer, but only at the start of a sitting, when nothing is cached.
        Returns how many pinned facts have newly lost their place.
        """
        self.calibration = self._stored_calibration()
        self._heed_erasures()
        frame, edition = frames.latest(self._db, self._session), self._store.get(facts.PROFILE_EDITION)
        if self.prefix is None:
            return 0
        outdated = (frame.prefix, frame.edition, frame.budget) != (self.prefix.id, edition, self.budget)
        overtook = overtaken.find(self._store, digests.notes(self._db, frame.notes)) != frame.outdated
        if not (force or outdated or overtook or self._begins_sitting()):
            return 0
        new = self._with_layer(frame)
        if frame.notes:
            new = self._with_notes(new, int(self.room(self._layer(new).text) * compaction.DIGESTS))
        new = self._without_stale_recall(new)
        if force or outdated or new.turn != frame.turn or self._differ(frame, new):
            with self._db.write():
                frames.store_prefix(self._db, self.prefix)
                if frames.latest(self._db, self._session).seq != frame.seq:
                    return self.refresh(force=force)
                frames.add(
                    self._db, self._session, replace(new, prefix=self.prefix.id, budget=self.budget, edition=edition)
                )
        sql = f"SELECT id FROM facts WHERE pinned AND project IS NULL AND {facts.HOLDS}"
        pinned = self._store.column(sql, stamp()) if outdated else []
        return len(set(pinned) - set(new.profile))

    def news(self) -> list[Copy]:
        """Lines on how the standing layer has changed.

        They are attached to the turn, so the prompt cache stays valid.
        """
        if self._model is None:
            return []
        with self._db.read():
            frame, verbatim = frames.latest(self._db, self._session), self.verbatim()
        told = {copy.source for message in verbatim for copy in message.recalled if copy.source}
        attached = [copy for message in verbatim for copy in layout.attached_to(message, frame)]
        current = profile.select(self._store, self._model, self.budget * profile.SHARE, self._most_standing())
        lines = standing_layer.news(self._store, _references(frame), current, told)
        lines = [line for line in lines if line not in attached]
        # An instruction is not to travel as data.
        ordered = any(fact.kind == "instruction" and fact.id not in frame.profile for fact in current)
        if ordered or self.cost(joined(lines)) > self.budget * profile.SHARE / 2:
            self.refresh(force=True)
            return []
        return lines

    def due(self, view: Window, now: datetime) -> list[Copy]:
        """The reminders that the window does not show yet."""
        if self._model is None:
            return []
        covered, room = partial(_references(view.frame).cover, now=now), self.room() * reminders.SHARE
        lines = reminders.due_lines(Todos(self._store), self._model, now, room, self.cost, covered)
        return [line for line in lines if line not in view.attached]

    def drop_pictures(self, view: Window) -> None:
        """Leave the pictures out of the window, for a model that cannot see."""
        cuts = {message.id: layout.SLIM for message in view.verbatim if pictures_in(message.content)}
        with self._db.write():
            frame = frames.latest(self._db, self._session)
            frames.add(self._db, self._session, replace(frame, cuts={**frame.cuts, **cuts}))

    def withdraw(self, message_id: str) -> None:
        """Take a refused turn out of the window, and out of any digest that was written in the course of it."""
        with self._db.write():
            if asked := log.find(self._db, message_id):
                log.withdraw(self._db, asked)
                self.renew(asked)

    def renew(self, first: Message, *, answering: bool = False) -> None:
        """Start a new frame, with digests that lack whatever is now withheld from this message on."""
        db, session = self._db, self._session
        frame = frames.latest(db, session)
        frame = replace(frame, ask=first.id if answering and first.seq < frame.first else None)
        for stale in digests.since(db, session, first.seq):
            folding.write_again(db, stale)
            frame = replace(self._with_notes(frame, int(self.room() * compaction.DIGESTS)), budget=None)
        frames.add(db, session, frame)

    def settle(self) -> None:
        """Drop the web pages and the thinking so far from the window."""
        with self._db.write():
            frames.add(self._db, self._session, frames.latest(self._db, self._session))

    def compact(
        self, summarize: DigestWriter | None, *, reserve: int = 0, depth: float = 1, last_turn_only: bool = False
    ) -> Compaction:
        """Fold the older messages into digests. A `depth` below 1 shrinks everything, for a window that was refused."""
        while True:  # again only after an erasure, or if another writer started a frame meanwhile
            generation, view = self._db.generation, self.window()
            before = self.tokens(view)
            renewed = self._with_layer(view.frame)
            room = self.room(self._layer(renewed).text) - self.calibration.tokens(measure_content(layout.earlier("")))
            if depth < 1:
                used = self.calibration.tokens(view.parts["verbatim"] + view.parts["recalled"] + view.parts["digests"])
                room = max(int(min(room, used * 1.5) * depth), LEAST_ROOM // 2)
            frame = compaction.plan(
                view.verbatim, renewed, room, self.calibration.tokens, reserve=reserve, last_turn_only=last_turn_only
            )
            folded = [message for message in view.verbatim if message.seq < frame.first]
            if not view.verbatim and not view.frame.seq:
                return Compaction(0, before, before)
            if self._commit(frame, folded, summarize, int(room * compaction.DIGESTS), generation):
                return Compaction(len(folded), before, self.tokens(self.window()))

    def _commit(
        self, frame: Frame, folded: list[Message], summarize: DigestWriter | None, share: int, generation: object
    ) -> bool:
        db, session = self._db, self._session
        runs = list(compaction.stretches(folded, max(self.budget * 3, 20_000)))
        earlier = digests.standing(db, session)
        # The slow summariser runs before the transaction; what is extracted can wait for the notes before it.
        written = {
            i: folding.write(runs[i], earlier, summarize) for i in range(len(runs))[-MODEL_DIGESTS:] if summarize
        }
        with db.write():
            if frames.latest(db, session).seq != frame.seq or (db.generation != generation and self._changed(folded)):
                return False
            for i, run in enumerate(runs):
                made, method = written.get(i) or folding.write(run, digests.standing(db, session), None)
                folding.store(db, run, made, method)
            frame = replace(frame, plan=db.value("SELECT max(seq) FROM plans WHERE session = ?", session))
            if self.cost(self._reminder(frame)) > share:
                frame = replace(frame, plan=None)
            if self.cost(self._reminder(frame)) > share:
                frame = replace(frame, ask=None)
            frames.add(db, session, self._with_notes(frame, share))
        return True

    def _stored_calibration(self) -> Calibration:
        if self.prefix is None:
            return Calibration()
        return Calibration(self._db.get(f"scale:{self.prefix.model}", 1), self._db.get(f"fixed:{self.prefix.id}"))

    def _without_stale_recall(self, frame: Frame) -> Frame:
        """Drop the memories that were attached to earlier turns, if the provider's cache has surely expired."""
        latest = list(islice(log.backwards(self._db, self._session), 2))
        is_cold = len(latest) == 2 and latest[0].at - latest[1].at >= timedelta(seconds=LONGEST_CACHE)
        if is_cold and self.window(frame).attached:
            return replace(frame, turn=latest[0].seq)
        return frame

    def _heed_erasures(self) -> None:
        """After any erasure, drop a private session's attached memories, since erasure cannot reach into it."""
        db, session = self._db, self._session
        if db is not self._store and db.generation != (generation := self._store.generation):
            db.put("generation", generation)
            current = db.value("SELECT max(seq) FROM messages WHERE session = ?", session)
            frames.add(db, session, replace(frames.latest(db, session), turn=current))

    def _changed(self, messages: list[Message]) -> bool:
        return any(log.find(self._db, message.id) != message for message in messages)

    def _with_notes(self, frame: Frame, share: int) -> Frame:
        left, price = share - self.cost(self._reminder(frame)), self.calibration.tokens
        standing = digests.standing(self._db, self._session)
        standing = [note for note in standing if not overtaken.is_sensitive(self._store, note)]
        outdated = overtaken.find(self._store, standing)
        chosen = digest_notes.merge(standing, left, lambda text: price(measure(text)), self._note_lines(outdated))
        kept = {note.id: outdated[note.id] for note in standing if note.seq in chosen and note.id in outdated}
        return replace(frame, notes=chosen, outdated=kept)

    def _note_lines(self, outdated: Mapping[str, str]) -> digest_notes.NoteFormatter:
        later: list[Fact | Todo] = [
            *facts.by_ids(self._store, outdated.values()),
            *Todos(self._store).by_ids(outdated.values()),
        ]
        by_id = {each.id: each for each in later}
        return lambda note: render.note_line(note, by_id.get(outdated.get(note.id, "")))

    @cached_property
    def _prefix_estimate(self) -> int:
        return sum(layout.prefix_parts(self.prefix, Layer()).values(), Size()).estimated

    def _fixed(self) -> int:
        return self.calibration.fixed or self._prefix_estimate

    def _growth(self, view: Window) -> tuple[Anchor, Size] | None:
        """The provider's last count in this frame, and what the window has gained since."""
        anchor = frames.anchor(self._db, view.frame) if tokens.has_vocabulary() else None
        if anchor is None or min(vars(new := view.size - anchor.size).values()) < 0:
            return None
        return anchor, new

    def _reminder(self, frame: Frame) -> str:
        """What the work in progress needs, once the messages that said it are folded."""
        lines = []
        if plan := self._db.value("SELECT text FROM plans WHERE seq = ?", frame.plan):
            lines.append(f"Plan:\n{plan}")
        if frame.ask and (ask := log.find(self._db, frame.ask)):
            lines.append(f"You are in the middle of answering [{ask.id}]: {clip(ask.text, 200)}")
        return "\n".join(lines)

    def _begins_sitting(self) -> bool:
        last = next(log.backwards(self._db, self._session), None)
        return last is None or last.sitting == last.seq

    def _with_layer(self, frame: Frame) -> Frame:
        """The frame with the standing layer that suits the session's last message."""
        if self.prefix is None or self._model is None:
            return frame
        last = next(log.backwards(self._db, self._session), None)
        now, sitting = (last.at, last.sitting) if last else (datetime.now().astimezone(), None)
        own = sitting if self._db is self._store else None
        chosen = standing_layer.choose(
            self._store,
            self._model,
            self.budget,
            now,
            sitting=own,
            most=self._most_standing(),
            profile_only=self._profile_only,
        )
        return replace(frame, profile=chosen.profile, standing=chosen.sections)

    def _most_standing(self) -> int:
        return self.room() - 2 * LEAST_ROOM

    def _layer(self, frame: Frame) -> Layer:
        return standing_layer.read(self._store, _references(frame)) if self.prefix else Layer()

    def _differ(self, one: Frame, other: Frame) -> bool:
        notes_differ = (list(one.notes), one.outdated) != (list(other.notes), other.outdated)
        return notes_differ or self._layer(one) != self._layer(other)


def _references(frame: Frame) -> References:
    return References(frame.profile, frame.standing)


def _as_it_stood(message: Message, turn: str, frame: Frame) -> Message:
    """A message as it was when this frame was sent. If it was withheld only later, it was still included then."""
    was_sent = message.withheld and (message.id == turn or message.seq > frame.settled)
    return replace(message, outcome=None) if was_sent else message
