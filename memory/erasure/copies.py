"""Following something that is to be erased to all its copies. This only reads, so it is also the preview.

A copy is found by its label, since all that is recalled carries its source's id, or by its words. Whole texts are
looked for everywhere. Parts of them, and texts too short to be distinctive, are looked for only in the turns that
had them in view: forgetting "Berlin" as a home city must not cut the word out of a history lesson.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from hitherto.memory.erasure import exposure, redact
from hitherto.memory.erasure.quotes import Quotes, Words, codes, distinctive, phrases, words_of
from hitherto.memory.errors import InputError, NotFoundError
from hitherto.memory.ids import ids_in
from hitherto.memory.messages import Message, blocks_of, text_of
from hitherto.memory.records import digests, facts, log
from hitherto.memory.records.digests import StoredDigest
from hitherto.memory.records.facts import Fact
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.text import checked, gist

Turn = tuple[str, int]  # a session, and the seq of the message that began the turn
_QUOTABLE = 20_000  # characters of one text that are cut into phrases
_UNIQUE = 5  # digits. A fact's code with as many is its own, wherever it stands


@dataclass
class Copies:
    """All that one erasure changes."""

    quotes: Quotes
    sessions: list[str] = field(default_factory=list)
    facts: list[Fact] = field(default_factory=list)
    alike: list[Fact] = field(default_factory=list)  # they have some of the erased words, but say more, and stay
    messages: dict[str, Message] = field(default_factory=dict)  # to erase whole
    edits: dict[str, tuple[Message, Message]] = field(default_factory=dict)  # before and after
    titled: list[str] = field(default_factory=list)  # sessions whose title or source has a quote
    digests: dict[str, StoredDigest] = field(default_factory=dict)
    todos: dict[str, str] = field(default_factory=dict)
    plans: dict[int, str] = field(default_factory=dict)  # the session of each

    def __bool__(self) -> bool:
        return any(value for name, value in vars(self).items() if name not in ("quotes", "alike"))


def of_target(db: Database, target: str) -> Copies:
    target = checked(target, "name").strip()
    versions, message, session = facts.history(db, target), log.find(db, target), log.session_named(db, target)
    if versions and session:
        ids = f"{versions[-1].id} or {db.value('SELECT id FROM sessions WHERE name = ?', session)}"
        raise InputError(f"{target!r} is both a fact's key and a session's name. Give its id instead: {ids}.")
    if versions or message:
        return _of_items(db, versions, [message] if message else [], None)
    if session:
        # No search by words: the same text in another conversation is that conversation's own.
        return _follow(db, Copies(Quotes(), [session]), [], None)
    if digests.find(db, target):
        raise InputError("A digest is made from messages. Forget those, or use --matching, and it is written again.")
    raise NotFoundError(f"No fact, message or session has the id, key or name {target!r}.")


def of_text(db: Database, text: str) -> Copies:
    quotes = Quotes(literal=checked(text, "query"))
    said = [message for message in _all_messages(db) if quotes.found_in(text_of(blocks_of(message.content, "text")))]
    if not (found := _of_items(db, _facts_with(db, quotes), said, text)):
        raise NotFoundError(f"Nothing in the store contains {text!r}.")
    return found


def _of_items(db: Database, versions: list[Fact], said: list[Message], literal: str | None) -> Copies:
    texts = [fact.text for fact in versions] + [text_of(message.content) for message in said]
    named = {fact.id for fact in versions}
    others = [fact for fact in map(Fact.from_row, db.each("SELECT * FROM facts ORDER BY seq")) if fact.id not in named]
    versions = versions + ([] if literal else _repeats(others, texts))
    sources = [message for fact in versions if fact.source and (message := log.find(db, fact.source))]
    unique = {code for fact in versions for code in codes(fact.text, _UNIQUE)}
    whole = [words_of(text) for text in (*texts, *(source.text for source in sources)) if distinctive(text)]
    sought = Quotes([*whole, *unique])
    alike = [fact for fact in others if sought.found_in(fact.text) and fact not in versions]
    unique -= {code for fact in alike for code in codes(fact.text, _UNIQUE)}  # such as an order's number
    erased = {message.id: message for message in (*said, *sources)}
    found = Copies(Quotes([*whole, *unique], literal), facts=versions, alike=alike, messages=erased)
    parts = [run for text in set(texts) for run in phrases(text[:_QUOTABLE])]
    return _follow(db, found, whole + parts, literal)


def _repeats(others: list[Fact], texts: list[str]) -> list[Fact]:
    """The facts that say the same as one of the texts, or that quote the whole of one that has a code."""
    same = {gist(text) for text in texts if distinctive(text)}
    coded = Quotes(words_of(text) for text in texts if distinctive(text) and codes(text, 4))
    return [fact for fact in others if gist(fact.text) in same or coded.found_in(fact.text)]


def _follow(db: Database, found: Copies, runs: list[Words], literal: str | None) -> Copies:
    """Spread from what is erased to its copies, and from each changed copy to the copies of that."""
    _take_sessions(db, found)
    titles = db.rows("SELECT name, title, source FROM sessions")
    found.titled = [name for name, *about in titles if found.quotes.found_in(about)]
    turns: dict[Turn, int] = {}  # the last seq of each
    citing: dict[str, set[Turn]] = defaultdict(set)
    began: dict[str, Turn] = {}
    touched: set[Turn] = set()
    for message in _all_messages(db):
        if message.starts_turn or message.session not in began:
            began[message.session] = (message.session, message.seq)
        turns[turn := began[message.session]] = message.seq
        for item in redact.cited(message):
            citing[item].add(turn)
        if message.id in found.messages or redact.without_copies(message, found.quotes, set(), ()) != message:
            touched.add(turn)
    if not runs:  # a session: only what was recalled from it can have been quoted
        runs = [
            run for item in found.messages.keys() & citing for run in phrases(found.messages[item].text[:_QUOTABLE])
        ]
    nearby = Quotes(runs, literal)
    _take_derived(db, found, nearby)
    touched |= {turn for item in _changed_ids(found) for turn in citing[item]}
    touched |= _echoes(db, found, touched, sorted(turns), nearby)
    ids: set[str] = set()
    while True:
        _take_derived(db, found, nearby)
        new = _changed_ids(found) - ids
        ids |= new
        touched |= {turn for item in new for turn in citing[item]}
        if not touched:
            return found
        for session, first in touched:
            if session not in found.sessions:
                _clean_turn(found, list(log.between(db, session, first, turns[session, first])), nearby, ids)
        touched = set()


def _echoes(db: Database, found: Copies, touched: set[Turn], turns: list[Turn], nearby: Quotes) -> set[Turn]:
    """The later turns in which the model repeated a part of what its window still showed."""
    said: dict[str, list[int]] = defaultdict(list)
    for session, seq in touched:
        if session not in found.sessions:
            said[session].append(seq)
    return {
        turns[bisect_right(turns, (reply.session, reply.seq)) - 1]
        for reply in exposure.replies(db, said, _changed_ids(found))
        if redact.without_copies(reply, nearby, set(), ()) != reply
    }


def _take_sessions(db: Database, found: Copies) -> None:
    """Add the messages of each erased session, and the sessions in which sub-agents worked for an erased message."""
    found.messages |= {message.id: message for session in found.sessions for message in log.between(db, session)}
    for session in db.column(f"SELECT name FROM sessions WHERE source IN {ANY}", listed(found.messages)):
        found.sessions.append(session)
        found.messages |= {message.id: message for message in log.between(db, session)}


def _clean_turn(found: Copies, turn: Sequence[Message], quotes: Quotes, ids: set[str]) -> None:
    results = [block for message in turn for block in message.results]
    calls = {block["tool_use_id"] for block in results if not ids.isdisjoint(ids_in(text_of([block])))}
    for message in turn:
        if message.id not in found.messages:
            after = redact.without_copies(redact.without_thinking(message), quotes, ids, calls)
            if after != message:
                found.edits[message.id] = (message, after)


def _changed_ids(found: Copies) -> set[str]:
    """Whatever was recalled under one of these ids may hold erased words, even as a clipped excerpt."""
    reworded = [item for item, (before, after) in found.edits.items() if _said(before) != _said(after)]
    return {*(fact.id for fact in found.facts), *found.messages, *reworded, *found.digests, *found.todos}


def _take_derived(db: Database, found: Copies, nearby: Quotes) -> None:
    """Add the digests, todos and plans that were made from a changed message, or that quote the erased text."""
    changed: dict[str, list[int]] = defaultdict(list)
    for message in (*found.messages.values(), *(before for before, _ in found.edits.values())):
        changed[message.session].append(message.seq)
    for row in db.each("SELECT * FROM digests"):
        if row["id"] in found.digests:
            continue
        if any(row["first"] <= seq <= row["last"] for seq in changed[row["session"]]) or found.quotes.found_in(
            row["text"]
        ):
            found.digests[row["id"]] = StoredDigest.from_row(row)

    def copied(source: str | None, text: str) -> bool:
        return source in found.messages or (nearby if source in found.edits else found.quotes).found_in(text)

    found.todos |= {
        row["id"]: row["text"] for row in db.each("SELECT * FROM todos") if copied(row["source"], row["text"])
    }
    found.plans |= {
        row["seq"]: row["session"] for row in db.each("SELECT * FROM plans") if copied(row["source"], row["text"])
    }


def _facts_with(db: Database, quotes: Quotes) -> list[Fact]:
    """Every version of each fact that has a quote in any of them."""
    lineages = [row[0] for row in db.each("SELECT lineage, key, text FROM facts") if quotes.found_in(list(row)[1:])]
    sql = f"SELECT * FROM facts WHERE lineage IN {ANY} ORDER BY seq"
    return [Fact.from_row(row) for row in db.rows(sql, listed(lineages))]


def _all_messages(db: Database) -> Iterable[Message]:
    return map(Message.from_row, db.each("SELECT * FROM messages ORDER BY seq"))


def _said(message: Message) -> str:
    return text_of(message.content)
