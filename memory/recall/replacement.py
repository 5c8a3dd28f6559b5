"""Which words of a message no longer hold, and which fact holds in their place."""

from dataclasses import dataclass
from datetime import datetime

from hitherto.memory.language.analysis import clauses
from hitherto.memory.language.terms import stems
from hitherto.memory.messages import Message
from hitherto.memory.records import facts, provenance
from hitherto.memory.records.digests import StoredDigest
from hitherto.memory.records.facts import HOLDS, Fact
from hitherto.memory.storage.database import Database
from hitherto.memory.text import gist
from hitherto.memory.times import stamp

_STATEMENT = 500  # characters. A longer message is not the bare statement of one fact
_FROM_IT = """(id IN (SELECT item FROM provenance WHERE source = ?1)
OR (gist = ?2 AND project IS (SELECT project FROM sessions WHERE name = ?3)))"""
_UNDER_IT = """id IN (SELECT told.item FROM notes JOIN provenance noted ON noted.item = notes.id
JOIN provenance told ON told.source = noted.source WHERE notes.digest = ?)"""
_LINEAGE = "lineage = (SELECT lineage FROM facts WHERE id = ?2)"


@dataclass(frozen=True)
class Replacement:
    start: int  # of the words in the message's text
    stop: int
    successor: Fact


def facts_from(db: Database, message: Message | StoredDigest) -> list[Fact]:
    """The facts that came from a message or say just what it says, or that came from the messages under a digest."""
    if isinstance(message, StoredDigest):
        return list(facts.where(db, _UNDER_IT, message.id))
    words = gist(message.text) if len(message.text) <= _STATEMENT else None
    return list(facts.where(db, _FROM_IT, message.id, words, message.session))


def replaced_in(db: Database, message: Message | StoredDigest, told: list[Fact], moment: datetime) -> list[Replacement]:
    """The parts of an item that are outdated, each with its successor. `told` are the facts that came from it."""
    found = []
    for old in told:
        new = successor(db, old, moment) if old.valid_to and old.valid_to <= moment else None
        if new and new not in told and (gist(new.text), new.on) != (gist(old.text), old.on):
            found += [Replacement(*span, new) for span in _words_of(db, message, old, new)]
    return found


def successor(db: Database, fact: Fact, moment: datetime) -> Fact | None:
    """The version of a fact that holds at a moment."""
    return next(facts.where(db, f"{HOLDS} AND {_LINEAGE}", stamp(moment), fact.id), None)


def covers(replacements: list[Replacement], text: str, start: int, stop: int) -> bool:
    """Whether the replaced parts cover all the meaningful words in a range of the text."""
    left = list(text[start:stop])
    for each in replacements:
        for place in range(max(each.start, start), min(each.stop, stop)):
            left[place - start] = " "
    return bool(replacements) and not stems("".join(left))


def _words_of(db: Database, message: Message | StoredDigest, old: Fact, new: Fact) -> list[tuple[int, int]]:
    """The clauses that tell the old version, within the words that the learner quoted if it did."""
    start, stop = provenance.spans(db, old.id).get(message.id, (0, len(message.text)))
    said, changed = stems(old.text), stems(old.text) - stems(new.text)
    parts = [(start + a, start + b) for a, b in clauses(message.text[start:stop])]
    shared = [(len((words := stems(message.text[a:b])) & changed), len(words & said)) for a, b in parts]
    best = max(shared)
    if isinstance(message, StoredDigest) and not best[0]:  # it may have left the matter out
        return []
    if not any(best):
        return [(start, stop)]
    chosen = [part for part, count in zip(parts, shared, strict=True) if count == best]
    return chosen[:2]
