"""Making a fact of a claim. Versions go by when things were said, not when they were read."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Literal

from hitherto.memory.ids import is_a, new_id
from hitherto.memory.language.terms import stems
from hitherto.memory.learning import checks, matching, naming
from hitherto.memory.learning.checks import Claim
from hitherto.memory.learning.matching import Closeness
from hitherto.memory.messages import Message
from hitherto.memory.records import facts, log, projects, provenance, undecided
from hitherto.memory.records.facts import Fact
from hitherto.memory.records.undecided import Undecided
from hitherto.memory.storage.database import Database
from hitherto.memory.text import gist
from hitherto.memory.times import local, stamp

Outcome = Literal["added", "repeated", "proposed", "dropped"]
_GROUNDED = 0.3  # the least closeness of an instruction to the words that it is said to come from


@dataclass
class Applier:
    """Applies the claims of one batch, inside its transaction."""

    db: Database
    closeness: Closeness
    _touched: set[str] = field(default_factory=set)  # the facts that this batch has made or confirmed

    def apply(self, claim: Claim) -> Outcome:
        db = self.db
        if is_a("fact", claim.sources[0]):  # a saved or imported fact, which the learner only marks
            self._mark(facts.get(db, claim.sources[0]), claim)
            return "repeated"
        claim = replace(claim, project=projects.of_messages(db, claim.sources))
        if outcome := self._as_decided_before(claim):
            return outcome
        versions = matching.history(db, claim)
        if same := self._repeated(claim, versions):
            self._confirm(same, claim)
            return "repeated"
        before = next((fact for fact in reversed(versions) if fact.valid_from <= claim.said), None)
        after = next((fact for fact in versions if fact.valid_from > claim.said), None)
        if after and self._shares_a_source(after, claim) and after.origin != "learned":
            before, after = after, None  # the model saved it in this very turn
        if before and self._shares_a_source(before, claim) and claim.kind != "instruction":
            before = after = None  # findings from one message do not replace each other
        overtaken = after is not None and after.valid_from <= datetime.now().astimezone()
        orders = claim.kind == "instruction" or (before is not None and before.kind == "instruction")
        if (before and before.pinned and not overtaken) or (orders and not self._is_typed(claim, before)):
            return self._propose(claim, before)
        undecided.remove(db, [each.id for each in self._proposed(claim)])  # nothing stands in its way any more
        self._add(claim, before, after)
        return "added"

    def _as_decided_before(self, claim: Claim) -> Outcome | None:
        db = self.db
        if (rejected := matching.rejection(db, claim, self.closeness)) is None:
            return None
        if self._holding(claim):  # the user has saved it since
            return None
        if not rejected[1]:
            return self._propose(claim, next((f for f in matching.history(db, claim) if f.holds(claim.said)), None))
        provenance.add(db, rejected[0].id, claim.sources)
        return "dropped"

    def _holding(self, claim: Claim) -> bool:
        held = (fact for fact in matching.history(self.db, claim) if fact.holds(datetime.now().astimezone()))
        return any(gist(fact.text) == gist(claim.text) for fact in held)

    def _repeated(self, claim: Claim, versions: list[Fact]) -> Fact | None:
        """The existing fact that a claim repeats, if any."""
        near = [fact for fact in versions if fact.holds(claim.said)]
        near += [fact for fact in versions if fact.valid_from > claim.said][:1]
        same = [fact for fact in near if gist(fact.text) == gist(claim.text) and matching.same_day(fact, claim)]
        same += filter(None, [matching.twin(self.db, claim)])
        same += [
            fact
            for fact in versions
            if self._shares_a_source(fact, claim)
            and fact.id not in self._touched
            and (fact.origin != "learned" or fact.id == claim.replaces)
        ]
        # Nothing becomes an instruction by being marked.
        return next((fact for fact in same if claim.kind != "instruction" or fact.kind == "instruction"), None)

    def _confirm(self, fact: Fact, claim: Claim) -> None:
        db = self.db
        if fact.origin == "learned" and not fact.pinned:
            self._set_apart(fact, claim)
            told_anew = set(fact.sources).isdisjoint(claim.sources) and not _said_since(db, fact, claim.said)
            if told_anew and fact.expires:  # the latest telling decides when it ends
                facts.expire(db, fact.id, claim.end)
        self._cite(fact.id, claim)
        self._mark(fact, claim)

    def _set_apart(self, fact: Fact, claim: Claim) -> None:
        """Give a fact its own history, if release 0.1 let a holiday replace a home, or one allergy another."""
        others = [each for each in facts.history(self.db, fact.id) if each.id != fact.id]
        lies_over = claim.end and fact.valid_to and any(not each.expires for each in others)
        if (lies_over and fact.expires) or any(
            each.valid_from == fact.valid_from == fact.valid_to and each.sources == fact.sources for each in others
        ):
            facts.detach(self.db, fact.id)

    def _mark(self, fact: Fact, claim: Claim) -> None:
        core = claim.kind == "core" and fact.kind == "fact"
        cleared = self.db.value("SELECT sensitive = 0 FROM facts WHERE id = ?", fact.id)  # by the user
        facts.mark(self.db, fact.id, kind="core" if core else None, sensitive=(claim.sensitive and not cleared) or None)
        naming.name_subjects(self.db, fact.id, claim.about, claim.aliases, self.closeness)
        self._touched.add(fact.id)

    def _add(self, claim: Claim, before: Fact | None, after: Fact | None) -> None:
        db, made, old = self.db, new_id("fact"), before or after
        kind = "core" if old and old.kind == "core" and claim.kind == "fact" else claim.kind
        row = {
            "id": made,
            "lineage": facts.lineage_of(db, old.id) if old else made,
            "key": old.key if old else matching.key_for(db, claim),
            "text": claim.text,
            "origin": "learned",
            "kind": kind,
            "day": claim.day,
            "precision": claim.precision,
            "sensitive": claim.sensitive or bool(old and old.sensitive) or None,
            "valid_from": stamp(max(claim.said, before.valid_from) if before else claim.said),
            "expires": claim.end,
            "project": claim.project,
        }
        facts.insert(db, row)
        self._cite(made, claim)
        naming.name_subjects(db, made, claim.about, claim.aliases, self.closeness)
        if old:
            facts.inherit_subjects(db, old.id, made)
        self._touched.add(made)
        if kind == "instruction" or (old and old.kind == "instruction"):
            facts.renew_profile(db)
        if before:
            self._resume(before, claim.said)

    def _resume(self, fact: Fact, ended: datetime) -> None:
        """A fact holds again from when it was next said or confirmed."""
        since = [message for message in _said_since(self.db, fact, ended) if fact.holds(message.at)]
        confirmed = self.db.column(
            "SELECT reviewed_at FROM facts WHERE id = ? AND reviewed_at > ?", fact.id, stamp(ended)
        )
        if moments := [*(message.at for message in since), *filter(fact.holds, map(local, confirmed))]:
            facts.resume(self.db, fact.id, min(moments), [message.id for message in since])

    def _propose(self, claim: Claim, old: Fact | None) -> Outcome:
        if waiting := self._proposed(claim):
            provenance.add(self.db, waiting[0].id, claim.sources)
            return "repeated"
        undecided.add(self.db, "proposed", claim.text, claim.day, claim.sources, old.id if old else None, claim.kind)
        return "proposed"

    def _proposed(self, claim: Claim) -> list[Undecided]:
        return undecided.where(self.db, "state = 'proposed' AND gist = ? AND day IS ?", gist(claim.text), claim.day)

    def _cite(self, fact_id: str, claim: Claim) -> None:
        provenance.add(self.db, fact_id, claim.sources)
        for stored in filter(None, (log.find(self.db, source) for source in claim.sources if claim.quote)):
            if span := checks.span_of(claim.quote or "", stored.text):
                provenance.set_span(self.db, fact_id, stored.id, span)

    def _is_typed(self, claim: Claim, old: Fact | None) -> bool:
        """Whether the user typed the words of an instruction, and it says what they do."""
        if old and self.db.value("SELECT outside FROM facts WHERE id = ?", old.id):
            return False
        stored = filter(None, (log.find(self.db, source) for source in claim.sources))
        typed = [claim.quote or message.text for message in stored if message.has_typed(claim.quote)]
        return any(
            stems(words) & stems(claim.text) or self.closeness(words, claim.text) >= _GROUNDED for words in typed
        )

    def _shares_a_source(self, fact: Fact, claim: Claim) -> bool:
        """Whether the fact was first told by one of the claim's own messages."""
        return fact.source in claim.sources and (fact.origin == "assistant" or fact.valid_from == claim.said)


def _said_since(db: Database, fact: Fact, moment: datetime) -> list[Message]:
    """The sources of a fact that are later than a moment, oldest first."""
    sources = filter(None, (log.find(db, source) for source in fact.sources))
    return sorted((message for message in sources if message.at > moment), key=lambda message: message.at)
