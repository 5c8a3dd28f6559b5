"""What may be about an erased thing without being a copy of it. It is only listed, for the user to pick."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import timedelta
from itertools import islice
from pathlib import PureWindowsPath

from hitherto.memory.erasure import statements, text_search
from hitherto.memory.erasure.quotes import Quotes
from hitherto.memory.erasure.targets import Item, Target
from hitherto.memory.erasure.tracing import Changes
from hitherto.memory.index import passages
from hitherto.memory.language.terms import content_words, informative_words
from hitherto.memory.messages import ERASED, Message
from hitherto.memory.records import digests, facts, log, provenance, sessions, subjects
from hitherto.memory.records.facts import Fact
from hitherto.memory.storage.database import Database
from hitherto.memory.text import is_cjk
from hitherto.memory.times import SITTING_GAP, stamp

Similar = Callable[[str], Iterable[str]]  # the ids of what is close in meaning to a text
_PRONOUN = re.compile(
    r"\b(?:he|him|his|she|her|hers|er|ihn|ihm|sie|él|ella|elle|lui|lei|ele|ela|dele|dela|hij|zij|han|hon|hun|hän"
    r"|он|она|его|её|ему|ей|він|вона|هو|هي|הוא|היא)\b|(?<![其吉])[他她](?![们們])|彼|그녀|เขา",
    re.IGNORECASE,
)
_NAMED = re.escape(ERASED)
_ROLE = re.compile(
    rf"{_NAMED},? (?:is |was )?(?:the user['’]s|my) (?:[\w-]+ )??([\w-]+)(?=[.,;]|$| (?:and|who|since|of|at|from|in)\b)"
    rf"|(?:user['’]s|my) (?:[\w-]+ )??([\w-]+)(?:,| is| was)?(?: called| named)? {_NAMED}"
    rf"|{_NAMED}是(?:用户|我)的?(\w{{1,4}})|(?:用户|我)的?(\w{{1,4}}?)[是叫]?{_NAMED}",
    re.IGNORECASE,
)
_STILL_MEANT, _SITTINGS = timedelta(days=14), 3  # for so long, a sitting that opens with a pronoun may mean the same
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
        ids += _about_subject(db, target, changes, gone)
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


def _about_subject(db: Database, target: Target, changes: Changes, gone: list[Message]) -> Iterator[str]:
    """Items that may be about a subject, though they do not clearly name it."""
    name, known = target.words or "", list(changes.facts.values())
    other_names = [*map(subjects.plain, subjects.find(db, name).names), *_parts_of_name(name)]
    other_names += [role for fact in known for role in _roles(fact, name)]
    for quotes in (Quotes(each for each in other_names if not target.anywhere.found_in(each)), _loosely(name)):
        yield from [m.id for m in text_search.messages(db, quotes) if quotes.found_in(m.words)][-_COMMON:]
        yield from (fact.id for fact in text_search.facts(db, quotes))
    yield from (later.id for message in gone[-_COMMON:] for later in _by_pronoun(db, message))
    yield from (before.id for before, after in changes.edits.values() if before.speaker != after.speaker)
    yield from (item for fact in known[: 4 * _COMPARED] for item in _in_other_words(db, fact, target))
    for session in {*changes.renamed, *(each for each in changes.titled if _has_title(db, each, target))}:
        yield from (message.id for message in islice(log.between(db, session), _COMMON))


def _has_title(db: Database, session: str, target: Target) -> bool:
    """Whether it is called after the subject, or is a note in a folder that is."""
    found = sessions.find(db, session)
    return bool(found and target.anywhere.found_in([found.title, PureWindowsPath(found.source or "").parent.name]))


def _loosely(name: str) -> Quotes:
    """Match the name where it may be an ordinary word, or has a case ending, as in Russian, Finnish or German."""
    if not content_words(name) and name.isascii():  # every other message has "will"
        return Quotes([name], unless=lambda text, span: text[slice(*span)].islower())
    stem = name[:-1] if name[-1] in "аяйь" else name
    inflects = len(name) > _CHINESE_NAME and name.istitle()
    return (
        Quotes([name], pattern=re.compile(rf"\b{re.escape(stem)}\w{{1,3}}\b"), pattern_has=stem)
        if inflects
        else Quotes([name])
    )


def _parts_of_name(name: str) -> list[str]:
    """Anna Berg is also called Anna or Berg, and 王小明 is called 小明."""
    if is_cjk(name):
        return [name[1:]] if len(name) == _CHINESE_NAME else []
    return [word for word in name.split() if word.istitle() and informative_words(word)]


def _roles(fact: Fact, name: str) -> Iterator[str]:
    """What the user would call the subject of a fact, such as "my partner"."""
    named = Quotes([name]).redact(fact.text)
    roles = [role for found in _ROLE.finditer(named) for role in found.groups() if role]
    for role in [*roles, *([fact.key.replace("_", " ")] if fact.key and named == ERASED else [])]:
        yield from (f"我{role}", f"我的{role}") if is_cjk(role) else (f"my {role}", f"my ex-{role}")


def _by_pronoun(db: Database, named: Message) -> Iterator[Message]:
    """The messages that go on about "him" or "her": after it, and where the next sittings open."""
    sql = "SELECT * FROM messages WHERE at BETWEEN ? AND ? AND id != ? AND kind = 'said' ORDER BY at, seq LIMIT 400"
    last, misses, sittings = named, 0, 0
    for later in map(Message.from_row, db.rows(sql, stamp(named.at), stamp(named.at + _STILL_MEANT), named.id)):
        if later.at == named.at and later.seq < named.seq:
            continue
        if (later.at - last.at).total_seconds() > SITTING_GAP or later.session != last.session:
            misses, sittings = 0, sittings + 1
        if sittings > _SITTINGS:
            return
        last, misses = later, misses + 1
        if misses <= _FOLLOWING and _PRONOUN.search(later.words):
            misses = 0
            yield later


def _in_other_words(db: Database, item: Item, target: Target) -> Iterator[str]:
    """Items that share a name, a number, the whole value or most of the words of the erased text."""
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
