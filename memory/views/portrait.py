"""All that is known of the user, and the words that each fact rests on."""

from collections.abc import Sequence
from dataclasses import dataclass

from hitherto.memory.language.terms import content_words
from hitherto.memory.messages import Copy
from hitherto.memory.records import log
from hitherto.memory.records.facts import Fact
from hitherto.memory.records.findings import HeldBack
from hitherto.memory.storage.database import Database
from hitherto.memory.text import clip, sentences


@dataclass(frozen=True)
class Portrait:
    profile: Sequence[Fact]
    other: Sequence[Fact]  # that hold now, and are left to recall
    proposals: Sequence[HeldBack]
    subjects: dict[str, int]  # each with the number of its facts and events


def basis(db: Database, text: str, sources: Sequence[str]) -> Copy | None:
    """The sentence of the sources that has most in common with a fact."""
    found = filter(None, (log.find(db, source) for source in sources[-3:]))
    said = [Copy(message.id, clip(part, 200)) for message in found for part in sentences(message.words[:20_000])]
    words = content_words(text)
    return max(said, key=lambda each: len(words & content_words(each.text)), default=None)
