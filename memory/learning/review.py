"""`Memory.review`: one list of what is in doubt, decisions on many items at once, and undoing the last of those."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from typing import Any

from hitherto.memory.embedding.embedder import Embedder
from hitherto.memory.errors import EmbedderError, InputError, NotFoundError
from hitherto.memory.learning import doubts
from hitherto.memory.learning.doubts import Doubt
from hitherto.memory.learning.runner import Learning
from hitherto.memory.recall import classification
from hitherto.memory.records import facts, provenance, subject_edits, subjects, undecided
from hitherto.memory.records.undecided import Undecided
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.times import stamp

_UNDO = "review:undo"
_CHANGED = ("expires", "reviewed_at", "kind", "origin", "outside")  # the columns of a fact that a decision may change


@dataclass
class _Undo:
    """What a review changed, for undoing it. It holds only ids, so erasure need not look here."""

    last_fact: int
    last_finding: int
    facts: dict[str, list[Any]] = field(default_factory=dict)  # their columns before
    proposals: list[str] = field(default_factory=list)
    merges: list[tuple[int, list[str]]] = field(default_factory=list)  # the row of the old name, and its facts
    apart: list[str] = field(default_factory=list)
    made: list[str] = field(default_factory=list)  # facts and findings


class Review:
    def __init__(self, db: Database, learning: Learning, model: Embedder) -> None:
        self._db, self._learning, self._model = db, learning, model

    def items(self) -> list[Doubt]:
        """Everything that is in doubt. A fact with several reasons is listed once, for the first."""
        db, found = self._db, list(map(self._as_doubt, self._learning.proposals()))
        with suppress(EmbedderError):
            classification.judge_facts(db, self._model, embed=True, imports=True)
            found += [*doubts.about_facts(db, self._model), *doubts.about_subjects(db, self._model)]
        found += doubts.about_imports(db)
        return list({doubt.id: doubt for doubt in reversed(found)}.values())[::-1]

    def decide(
        self, *, accept: Collection[str] = (), reject: Collection[str] = (), correct: Mapping[str, str] | None = None
    ) -> int:
        """Apply all the decisions or none, and return how many.

        Accept means the item is right, and reject that it is not.
        """
        db, correct = self._db, correct or {}
        chosen, listed_now = [*accept, *reject, *correct], {doubt.id: doubt for doubt in self.items()}
        if unknown := [item for item in chosen if item not in listed_now]:
            raise NotFoundError(f"{unknown[0]!r} is not up for review, so nothing was changed. Look at the list again.")
        if len(set(chosen)) < len(chosen):
            raise InputError("An item can be accepted, rejected or corrected, but only one of these.")
        with db.write():
            undecided.remove(db, db.column("SELECT id FROM findings WHERE state = 'accepted'"))
            undo = _Undo(*(db.value(f"SELECT coalesce(max(rowid), 0) FROM {table}") for table in ("facts", "findings")))
            for item in chosen:
                self._decide(listed_now[item], item not in reject, correct.get(item), undo)
            undo.made = db.column("SELECT id FROM facts WHERE seq > ?", undo.last_fact)
            undo.made += db.column("SELECT id FROM findings WHERE rowid > ?", undo.last_finding)
            if chosen:
                db.put(_UNDO, asdict(undo))
                facts.renew_profile(db)
        return len(chosen)

    def can_undo(self) -> bool:
        return bool(self._db.get(_UNDO))

    def undo(self) -> None:
        """Take back the last decisions, as far as what they were about is still there."""
        db = self._db
        with db.write():
            if not (saved := db.get(_UNDO)):
                raise NotFoundError("There is no review to undo.")
            undo = _Undo(**saved)
            for fact in facts.by_ids(db, undo.made):
                self._learning.drop_copies(fact.id)
            facts.remove(db, undo.made, revive=True)
            undecided.remove(db, undo.made)
            provenance.remove(db, undo.made)
            for item, (expires, *others) in undo.facts.items():
                db.run(f"UPDATE facts SET ({', '.join(_CHANGED[1:])}) = (?, ?, ?, ?) WHERE id = ?", *others, item)
                facts.expire(db, item, expires)
            db.run(f"UPDATE findings SET state = 'proposed' WHERE id IN {ANY}", listed(undo.proposals))
            for alias, moved in reversed(undo.merges):
                subject_edits.unmerge(db, alias, moved)
            db.run(f"DELETE FROM tombstones WHERE id IN {ANY}", listed(undo.apart))
            db.put(_UNDO, None)
            facts.renew_profile(db)

    def _decide(self, doubt: Doubt, right: bool, text: str | None, undo: _Undo) -> None:
        db = self._db
        if doubt.reason == "proposal":
            undo.proposals.append(doubt.id)
            self._learning.accept(doubt.id, text) if right else self._learning.reject(doubt.id)
        elif doubt.reason == "same subject":
            self._join(doubt, right, text, undo)
        else:
            undo.facts[doubt.id] = list(db.rows(f"SELECT {', '.join(_CHANGED)} FROM facts WHERE id = ?", doubt.id)[0])
            db.run("UPDATE facts SET reviewed_at = ? WHERE id = ?", stamp(), doubt.id)
            fact = facts.get(db, doubt.id) if text is None else facts.save(db, text, replaces=doubt.id)
            if doubt.reason == "import" and right:
                kind = "instruction" if fact.key == doubts.IMPORTED_INSTRUCTIONS else "core"
                db.run("UPDATE facts SET kind = ? WHERE id = ?", kind, fact.id)
            elif doubt.reason != "import" and not right:
                facts.expire(db, fact.id, stamp())

    def _join(self, doubt: Doubt, right: bool, text: str | None, undo: _Undo) -> None:
        if text is not None:
            raise InputError("Two subjects can be merged or kept apart. Rename one on its page.")
        if not right:
            undo.apart.append(subject_edits.keep_apart(self._db, doubt.text, doubt.other or ""))
        elif subjects.exists(self._db, doubt.text):  # an earlier item may have merged it
            undo.merges.append(subject_edits.merge(self._db, doubt.text, into=doubt.other or ""))

    def _as_doubt(self, proposal: Undecided) -> Doubt:
        old = next(iter(facts.by_ids(self._db, filter(None, [proposal.replaces]))), None)
        if old and old.pinned:
            why = f"It would replace the pinned “{old.text}”"
        elif proposal.kind == "instruction" or (old and old.kind == "instruction"):
            why = "It would change how you are answered, and it may be from words that you did not type yourself."
        else:
            why = "It is much like something that you rejected."
        return Doubt(proposal.id, "proposal", proposal.text, why, proposal.replaces)
