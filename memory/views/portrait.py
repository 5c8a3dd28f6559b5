"""All that is known of the user, and the page of each subject."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from hitherto.memory.index import passages
from hitherto.memory.language import spelling
from hitherto.memory.records import facts, subject_edits, subjects
from hitherto.memory.records.facts import Fact
from hitherto.memory.records.subjects import Subject
from hitherto.memory.records.todos import Todos
from hitherto.memory.records.undecided import Undecided
from hitherto.memory.storage.database import Database


@dataclass(frozen=True)
class Portrait:
    profile: Sequence[Fact]
    other: Sequence[Fact]  # that hold now, and are left to recall
    proposals: Sequence[Undecided]
    subjects: dict[str, int]  # each with the number of its facts and events


class Subjects:
    def __init__(self, db: Database) -> None:
        self._db = db

    def get(self, name: str) -> Subject:
        """What was learned about a subject, and the facts that only name it, as saved and imported ones do."""
        found, now = subjects.find(self._db, name), datetime.now().astimezone()
        patterns = [spelling.naming(each) for each in found.names]
        named = [
            fact
            for fact in facts.by_ids(
                self._db, {item for each in found.names for item in passages.having(self._db, each)}
            )
            if fact.kind != "event"
            and not (fact.about and _was_moved(self._db, fact, found.name))
            and any(pattern.search(spelling.plain(fact.text)) for pattern in patterns)
        ]
        known = sorted(dict.fromkeys([*found.facts, *found.earlier, *named]), key=lambda fact: fact.at)
        earlier = tuple(fact for fact in known if fact.valid_to and fact.valid_to <= now)
        todos = [
            todo
            for todo in Todos(self._db).unfinished()
            if any(each.search(spelling.plain(todo.text)) for each in patterns)
        ]
        return replace(found, facts=tuple(f for f in known if f not in earlier), earlier=earlier, todos=tuple(todos))

    def completed(self, name: str) -> str:
        return subjects.completed(self._db, name)

    def counts(self) -> dict[str, int]:
        """Every subject, with the number of its facts and events."""
        return subjects.counts(self._db)


def _was_moved(db: Database, fact: Fact, name: str) -> bool:
    """Whether the user moved a fact to another subject, although its text still has this name."""
    return any(subject_edits.are_apart(db, name, other) for other in fact.about)
