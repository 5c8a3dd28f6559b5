"""What may be about an erased thing without being a copy of it. It is only listed, for the user to pick."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from hitherto.memory.erasure import holders, statements
from hitherto.memory.erasure.quotes import Quotes
from hitherto.memory.erasure.targets import Item, Target
from hitherto.memory.erasure.tracing import Changes
from hitherto.memory.index import passages
from hitherto.memory.language.terms import informative_words
from hitherto.memory.messages import Message
from hitherto.memory.records import digests, facts, log, provenance, subjects
from hitherto.memory.records.facts import Fact
from hitherto.memory.storage.database import Database
from hitherto.memory.text import is_chinese
from hitherto.memory.times import SITTING_GAP

Similar = Callable[[str], Iterable[str]]  # the ids of what is close in meaning to a text
_PRONOUN = re.compile(r"\b(?:he|him|his|she|her|hers)\b|(?<![其吉])[他她](?![们們])", re.IGNORECASE)
_NAME_OR_NUMBER = re.compile(r"(?<=[a-z,:] )[A-ZÀ-Þ]\w{2,}|\d{4,}")
_FOLLOWING = 4  # messages without a pronoun, after which one is taken to mean somebody else
_COMMON = 200  # passages. A word in more of them points at nothing
_COMPARED = 8  # texts
_CHINESE_NAME = 3  # characters, of which the first is the surname


def kept(db: Database, target: Target, changes: Changes) -> list[Fact]:
    """The facts that stay, though they came from an erased message or have the erased words."""
    saved = facts.by_ids(db, provenance.derived(db, changes.messages))
    return [fact for fact in dict.fromkeys([*saved, *target.alike]) if fact.id not in changes.facts]


def find(db: Database, target: Target, changes: Changes, similar: Similar | None) -> list[Item]:
    gone = [message for message in changes.messages.values() if message.kind != "backstage"]
    ids = [fact.id for fact in kept(db, target, changes)]
    if not target.session:
        ids += [source for fact in changes.facts.values() for source in fact.sources]
        ids += [version.id for fact in changes.facts for version in facts.history(db, fact)] if target.words else []
        ids += [reply.id for message in gone if message.is_users for reply in log.turn_of(db, message)]
    if target.is_subject:
        aliases = subjects.find(db, target.words or "").names
        other_names = [*map(subjects.plain, aliases), *_parts_of_name(target.words or "")]
        named = Quotes(name for name in other_names if not target.anywhere.found_in(name))
        ids += [message.id for message in holders.messages(db, named) if named.found_in(message.words)]
        ids += [fact.id for fact in holders.facts(db, named)]
        ids += [later.id for message in gone for later in _by_pronoun(db, message)]
        ids += [before.id for before, after in changes.edits.values() if before.speaker != after.speaker]
        told = [fact.text for fact in changes.facts.values()] + [m.words[:1000] for m in gone if m.is_users and m.words]
        ids += [item for text in told[:_COMPARED] for item in similar(text)] if similar else []
    elif not target.words:
        ids += [item for named in target.items[:_COMPARED] for item in _in_other_words(db, named, target)]
    messages = [m for item in dict.fromkeys(ids) if (m := log.find(db, item)) and m.kind == "said" and m.text]
    over = {digests.covering(db, message.session, message.seq) for message in (*gone, *changes.cut)}
    notes = [note for digest in over if digest for note in digests.notes_of(db, digest.id) if note.text]
    unsure = [note for note in notes if not note.note.sources or changes.ids.intersection(note.note.sources)]
    found: list[Item] = [*facts.by_ids(db, ids), *sorted(messages, key=_seq), *sorted(unsure, key=_seq)]
    return [item for item in found if item.id not in {*changes.facts, *changes.messages, *changes.notes}]


def _parts_of_name(name: str) -> list[str]:
    """Anna Berg is also called Anna or Berg, and 王小明 is called 小明."""
    if is_chinese(name):
        return [name[1:]] if len(name) == _CHINESE_NAME else []
    return [word for word in name.split() if word.istitle() and informative_words(word)]


def _by_pronoun(db: Database, named: Message) -> Iterator[Message]:
    """The later messages of its sitting that go on about "him" or "her"."""
    last, misses = named, 0
    for later in (m for m in islice(log.between(db, named.session, named.seq + 1), 100) if m.searchable):
        if (later.at - last.at).total_seconds() > SITTING_GAP or misses == _FOLLOWING:
            return
        last, misses = later, misses + 1
        if _PRONOUN.search(later.words):
            misses = 0
            yield later


def _in_other_words(db: Database, item: Item, target: Target) -> Iterator[str]:
    """What has one of its names or numbers, its whole bare value, or most of its words."""
    is_source = isinstance(item, Message) and item is not target.items[0]
    if is_source or not (words := informative_words(item.text[:2000]) - {"user"}):
        return
    having = {word: passages.holding(db, word, _COMMON + 1) for word in words}
    shared = Counter(holder for found in having.values() if len(found) <= _COMMON for holder in set(found))
    bare = isinstance(item, Fact) and not statements.is_statement(item.text, item.key)
    telling = Quotes([item.text] if bare else _NAME_OR_NUMBER.findall(item.text[:2000]))
    for holder, count in shared.items():
        if count >= max(len(words) * 0.6, min(len(words), 2)) or telling.found_in(passages.text_of(db, holder)):
            yield holder


def _seq(item: Item) -> int:
    return 0 if isinstance(item, Fact) else item.seq
