"""All that is known of the user, and the words that each fact rests on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime

from hitherto.memory.index import passages
from hitherto.memory.language import spelling
from hitherto.memory.language.terms import content_words
from hitherto.memory.messages import Copy
from hitherto.memory.records import facts, log, subjects
from hitherto.memory.records.facts import Fact
from hitherto.memory.records.findings import HeldBack
from hitherto.memory.records.subjects import Subject
from hitherto.memory.storage.database import Database
from hitherto.memory.text import clip, sentences


@dataclass(frozen=True)
class Portrait:
    profile: Sequence[Fact]
    other: Sequence[Fact]  # that hold now, and are left to recall
    proposals: Sequence[HeldBack]
    subjects: dict[str, int]  # each with the number of its facts and events


def subject(db: Database, name: str) -> Subject:
    """What was learned about a subject, and the facts that only name it, as saved and imported ones do."""
    found, now = subjects.find(db, name), datetime.now().astimezone()
    patterns = [spelling.naming(each) for each in found.names]
    named = [
        fact
        for fact in facts.by_ids(db, {item for each in found.names for item in passages.having(db, each)})
        if fact.kind != "event" and any(pattern.search(spelling.plain(fact.text)) for pattern in patterns)
    ]
    known = sorted(dict.fromkeys([*found.facts, *found.earlier, *named]), key=lambda fact: fact.at)
    earlier = tuple(fact for fact in known if fact.valid_to and fact.valid_to <= now)
    return replace(found, facts=tuple(fact for fact in known if fact not in earlier), earlier=earlier)


def basis(db: Database, text: str, sources: Sequence[str]) -> Copy | None:
    """The sentence of the sources that has most in common with a fact."""
    found = filter(None, (log.find(db, source) for source in sources[-3:]))
    said = [Copy(message.id, clip(part, 200)) for message in found for part in sentences(message.words[:20_000])]
    words = content_words(text)
    return max(said, key=lambda each: len(words & content_words(each.text)), default=None)
