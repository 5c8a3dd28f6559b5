"""Following a target to all that goes with it. This only reads, so the preview and the erasure are the same search.

Provenance gives what came from what. Beyond that, the target's whole statement and its codes are cut wherever they
stand, and its parts only from what the assistant and the tools wrote with it in view.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

from hitherto.memory.erasure import names, redact, statements, text_search
from hitherto.memory.erasure.exposure import Exposure
from hitherto.memory.erasure.quotes import Quotes
from hitherto.memory.erasure.targets import Item, Target
from hitherto.memory.ids import is_a
from hitherto.memory.messages import Message, text_of
from hitherto.memory.records import digests, facts, log, provenance, sessions, undecided
from hitherto.memory.records.digest_notes import StoredNote
from hitherto.memory.records.facts import Fact
from hitherto.memory.records.sessions import SessionSummary
from hitherto.memory.records.undecided import Undecided
from hitherto.memory.storage.database import Database


@dataclass
class Changes:
    """All that one erasure changes, each by its id."""

    quotes: Quotes
    sessions: dict[str, SessionSummary] = field(default_factory=dict)
    facts: dict[str, Fact] = field(default_factory=dict)
    unlearned: set[str] = field(default_factory=set)  # those of them that go only because their last source does
    findings: dict[str, str] = field(default_factory=dict)
    messages: dict[str, Message] = field(default_factory=dict)  # to erase whole
    edits: dict[str, tuple[Message, Message]] = field(default_factory=dict)  # before and after
    notes: dict[str, StoredNote] = field(default_factory=dict)
    todos: dict[str, str] = field(default_factory=dict)
    plans: dict[int, str] = field(default_factory=dict)  # the session of each
    titled: list[str] = field(default_factory=list)  # the names of the sessions whose title or source has a quote
    renamed: dict[str, str] = field(default_factory=dict)  # the new name of each whose name has one

    def __bool__(self) -> bool:
        return any(value for name, value in vars(self).items() if name != "quotes")

    @property
    def cut(self) -> list[Message]:
        """The messages that stay with fewer words, as they were."""
        return [before for before, after in self.edits.values() if text_of(before.content) != text_of(after.content)]

    @property
    def ids(self) -> set[str]:
        """The ids of everything that is deleted or shortened, whose copies must go too."""
        gone = {*self.sessions, *self.facts, *self.messages, *self.notes, *self.todos}
        return gone | {message.id for message in self.cut} | {note.digest for note in self.notes.values()}


def follow(db: Database, target: Target, picked: Iterable[Item] = ()) -> Changes:
    """Find everything that must be erased with a target. A `picked` item adds only what was derived from it."""
    tracer = _Tracer(db, target)
    tracer.trace()
    if picked := [item for item in picked if item.id not in {*tracer.changes.messages, *tracer.changes.facts}]:
        tracer.add(picked)
    return tracer.changes


class _Tracer:
    def __init__(self, db: Database, target: Target) -> None:
        self._db, self._target, self.changes = db, target, Changes(target.anywhere)
        self._spared: set[str | None] = {item for fact in target.alike for item in (fact.id, *fact.sources)}
        self._near = target.anywhere.plus(target.parts)  # what is cut where it was in view
        self._followed: set[str] = set()
        self._turns: dict[str, list[int]] = defaultdict(list)  # by session: where each that had it in view began
        self._cleaned: set[str] = set()

    def trace(self) -> None:
        db, target = self._db, self._target
        self._take(target.items)
        if target.session:
            self._take_session(target.session)
            recalled = [m.text for m in self.changes.messages.values() if provenance.derived(db, [m.id])]
            self._near = Quotes(part for text in recalled for part in statements.parts(text))
        for file in names.files_named(db, target.anywhere):
            self._take_session(file)
        self._take(text_search.notes(db, target.anywhere))
        holding = [message for message in text_search.messages(db, target.anywhere) if message.id not in self._spared]
        for message in [*self.changes.messages.values(), *holding]:
            self._clean_turn(message, self._near)
        self._spread()
        if self._near.phrases - target.anywhere.phrases:
            self._clean_later_turns()
            self._spread()
        self.changes.titled = names.titled(db, target.anywhere, self.changes.sessions)
        self.changes.renamed = names.renamed(db, target.anywhere, self.changes.sessions)

    def add(self, picked: list[Item]) -> None:
        self._near = self._target.anywhere
        self._followed -= {item.id for item in picked}  # one that was only cut may have more that came from it
        self._take(picked)
        self._spread()

    def _take(self, items: Iterable[Item]) -> None:
        for item in items:
            if isinstance(item, Fact):
                self.changes.facts[item.id] = item
            elif isinstance(item, StoredNote):
                self.changes.notes[item.id] = item
            else:
                self.changes.messages[item.id] = item
                self.changes.edits.pop(item.id, None)

    def _take_session(self, session: SessionSummary) -> None:
        self.changes.sessions[session.id] = session
        self._take(log.between(self._db, session.name))
        self._take(digests.notes_where(self._db, "session = ?", session.name))

    def _spread(self) -> None:
        """From each changed item to what came from it, until nothing more changes."""
        db, changes = self._db, self.changes
        while True:
            self._take_notes_and_tasks()
            self._take_learned()
            if not (new := changes.ids - self._followed):
                return
            self._followed |= new
            for item in provenance.derived(db, new):
                if is_a("message", item) and (copy := log.find(db, item)):
                    self._drop_copies(copy)
            for item in provenance.derived(db, new & changes.messages.keys()):
                if is_a("session", item) and (session := sessions.find(db, item)):
                    self._take_session(session)

    def _take_notes_and_tasks(self) -> None:
        db, changes = self._db, self.changes
        touched = [*changes.messages.values(), *changes.cut]
        for digest in {digests.covering(db, message.session, message.seq) for message in touched} - {None}:
            assert digest is not None
            left = log.between(db, digest.session, digest.first, digest.last)
            all_gone = all(message.id in changes.messages for message in left)
            self._take(note for note in digests.notes_of(db, digest.id) if all_gone or self._was_fed(note))
        for row in db.each("SELECT id, source, text FROM todos"):
            if self._came_from_it(row):
                changes.todos[row["id"]] = row["text"]
        for row in db.each("SELECT seq, session, source, text FROM plans"):
            if self._came_from_it(row):
                changes.plans[row["seq"]] = row["session"]

    def _take_learned(self) -> None:
        """Delete each learned fact that has no source left, or whose quoted words were cut from its source."""
        db, changes = self._db, self.changes
        cut = {message.id for message in changes.cut}

        def is_orphan(item: Fact | Undecided) -> bool:
            lost = {*changes.messages, *(cut if self._near.found_in(item.text) else ())}
            return bool(item.sources) and lost >= set(item.sources)

        for fact in facts.by_ids(db, provenance.derived(db, [*changes.messages, *cut])):
            if fact.origin == "learned" and fact.id not in changes.facts and is_orphan(fact):
                changes.facts[fact.id] = fact
                changes.unlearned.add(fact.id)
        for held in undecided.where(db, "1"):
            if is_orphan(held) or held.replaces in changes.facts or self._target.anywhere.found_in(held.text):
                changes.findings[held.id] = held.text

    def _was_fed(self, note: StoredNote) -> bool:
        sources, changes = note.note.sources, self.changes
        if not changes.messages.keys().isdisjoint(sources):
            return True
        return (not sources or not changes.edits.keys().isdisjoint(sources)) and self._near.found_in(note.text)

    def _came_from_it(self, task: sqlite3.Row) -> bool:
        """Whether a todo or a plan was derived from the target."""
        quotes = self._near if task["source"] in self._cleaned else self._target.anywhere
        return task["source"] in self.changes.messages or quotes.found_in(task["text"])

    def _drop_copies(self, message: Message) -> None:
        left = self._current(message)
        self._edit(message, redact.without_copies(left, [c for c in left.recalled if c.source in self._followed]))
        calls = {result["tool_use_id"] for result in message.results}  # their arguments may be what was saved
        is_only_listed = next((c.source for c in message.recalled if c.source), None) not in self._followed
        for other in log.turn_of(self._db, message) if calls else ():
            # A save's result names what it saved first, and then other facts that it is like.
            others = {call["id"] for call in other.calls if call["name"] == "save_memory" and is_only_listed}
            self._edit(other, redact.without_calls(self._current(other), calls - others))
        self._clean_turn(message, self._near)

    def _clean_turn(self, message: Message, quotes: Quotes) -> None:
        if message.id in self._cleaned or any(message.session == gone.name for gone in self.changes.sessions.values()):
            return
        turn = log.turn_of(self._db, message)
        self._turns[message.session].append(turn[0].seq)
        for each in turn:
            self._cleaned.add(each.id)
            if each.id not in self._spared:
                its = self._target.anywhere if each.is_users else quotes
                self._edit(each, redact.without(redact.without_thinking(self._current(each)), its, spared=self._spared))

    def _clean_later_turns(self) -> None:
        """Cut the target's phrases from replies written while it was in the window, unless another message has them."""
        db, near = self._db, self._near
        exposed, cleaned = Exposure(db, self._turns, self.changes.ids), self._cleaned
        repeats = list(text_search.messages(db, near, lambda row: row["id"] not in cleaned and exposed.is_reply(row)))
        said = Quotes(part for message in repeats for part in near.which(text_of(message.content)))
        common: set[str] = set()
        for other in text_search.messages(db, said):
            in_view = not other.is_users and (other.id in cleaned or exposed.saw(other.session, other.seq))
            if other.id not in self.changes.messages and not in_view:
                common |= said.which(self._current(other).text)
        own = self._target.anywhere.plus(near.phrases - common)
        for message in repeats:
            if redact.without(message, own) != message:
                self._clean_turn(message, own)

    def _current(self, message: Message) -> Message:
        return self.changes.edits.get(message.id, (message, message))[1]

    def _edit(self, before: Message, after: Message) -> None:
        if before.id in self.changes.messages or after == before:
            return
        if after.is_users and redact.says_nothing(after):
            self._take([before])
        else:
            self.changes.edits[before.id] = (before, after)
