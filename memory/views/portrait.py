"""All that is known of the user, and the words that each fact rests on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from hitherto.memory.index import passages
from hitherto.memory.language import spelling
from hitherto.memory.language.terms import content_words
from hitherto.memory.messages import Copy
from hitherto.memory.records import facts, log, provenance, subject_edits, subjects
from hitherto.memory.records.facts import Fact
from hitherto.memory.records.findings import Undecided
from hitherto.memory.records.subjects import Subject
from hitherto.memory.records.todos import Todos
from hitherto.memory.storage.database import Database
from hitherto.memory.text import clip, one_line, sentences


@dataclass(frozen=True)
class Portrait:
    profile: Sequence[Fact]
    other: Sequence[Fact]  # that hold now, and are left to recall
    proposals: Sequence[Undecided]
    subjects: dict[str, int]  # each with the number of its facts and events


def subject(db: Database, name: str) -> Subject:
    """What was learned about a subject, and the facts that only name it, as saved and imported ones do."""
    found, now = subjects.find(db, name), datetime.now().astimezone()
    patterns = [spelling.naming(each) for each in found.names]
    named = [
        fact
        for fact in facts.by_ids(db, {item for each in found.names for item in passages.having(db, each)})
        if fact.kind != "event"
        and not (fact.about and _was_moved(db, fact, found.name))
        and any(pattern.search(spelling.plain(fact.text)) for pattern in patterns)
    ]
    known = sorted(dict.fromkeys([*found.facts, *found.earlier, *named]), key=lambda fact: fact.at)
    earlier = tuple(fact for fact in known if fact.valid_to and fact.valid_to <= now)
    todos = [
        todo for todo in Todos(db).unfinished() if any(each.search(spelling.plain(todo.text)) for each in patterns)
    ]
    return replace(found, facts=tuple(f for f in known if f not in earlier), earlier=earlier, todos=tuple(todos))


def basis(db: Database, item: Fact | Undecided) -> Copy | None:
    """The words that the learner quoted, or else the sentence of the sources that has most in common with a fact."""
    for source, (start, stop) in reversed(provenance.spans(db, item.id).items()):
        if message := log.find(db, source):
            return Copy(source, clip(one_line(message.text[start:stop]), 200))
    found = filter(None, (log.find(db, source) for source in item.sources[-3:]))
    said = [Copy(message.id, clip(part, 200)) for message in found for part in sentences(message.words[:20_000])]
    words = content_words(item.text)
    return max(said, key=lambda each: len(words & content_words(each.text)), default=None)


def _was_moved(db: Database, fact: Fact, name: str) -> bool:
    """Whether the user split it off to another subject, though its words still have this name."""
    return any(subject_edits.are_apart(db, name, other) for other in fact.about)
