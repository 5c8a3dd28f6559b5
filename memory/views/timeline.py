"""Browsing: what was said in a period, in a conversation, by someone or about something, in order and in full."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import groupby, islice
from sqlite3 import Row
from typing import Generic, NamedTuple, TypeVar

from hitherto.memory.errors import InputError, NotFoundError
from hitherto.memory.index import passages
from hitherto.memory.language import spelling
from hitherto.memory.language.dates import Moment, bounds
from hitherto.memory.language.terms import informative_words
from hitherto.memory.messages import Message
from hitherto.memory.records import facts, log, sessions, subjects
from hitherto.memory.records.facts import Fact
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.text import CJK, checked, encodable
from hitherto.memory.times import local, stamp
from hitherto.memory.tokens import is_common_word

T = TypeVar("T")
MOST_IN_A_PAGE = 1000  # items in a page
LAST = "last"  # as a session, the latest sitting
LONG = 2 * 86400  # seconds. What spans more, and overflows a page, is better outlined
_LONGEST_SITTING = 2000  # messages, after which an outline begins another
_HIGHLIGHTS = 4
_OF_OTHER_PROJECTS = "SELECT name FROM sessions WHERE project != ?"
_WORD = re.compile(rf"[^\W_{CJK}]+")
_CURSOR = re.compile(r"(\d{4}-\d\d-\d\dT[\d:.]{15}Z)(-?\d{1,18})")
# This must stay the condition of the spoken_by indexes and of the triggers that keep `tallies`.
_SPOKEN = """kind = 'said' AND origin != 'tool' AND text != '' AND (blocks IS NULL
    OR (instr(blocks, '"type": "text"') AND NOT instr(blocks, '"type": "tool_result"')))"""
_FACTS_FIRST = -(10**15)  # added to a fact's seq, which orders it among the messages of the same moment


@dataclass(frozen=True)
class Listing(Generic[T]):
    items: list[T]  # oldest first
    total: int  # the messages and facts on all the pages
    next: str | None = None  # as `after`, it gives the next page


@dataclass(frozen=True)
class Sitting:
    """Messages that follow each other in one conversation, with no long silence."""

    session: str
    start: datetime
    end: datetime
    messages: int
    highlights: list[Message]  # the first that says something, and then the longest. The user's, if there are any
    cursor: str  # as `after`, it leads past this sitting


@dataclass(frozen=True)
class Outline(Listing[Sitting]):
    only_latest: bool = False


class _Key(NamedTuple):
    at: str
    seq: int

    def __str__(self) -> str:
        return f"{self.at}{self.seq}"


@dataclass(frozen=True)
class Selection:
    since: str = "0"
    until: str = "9999"
    session: str | None = None
    role: str | None = None
    speakers: tuple[str, ...] = ()
    names: tuple[str, ...] = ()  # any of which the text must have
    project: str | None = None  # its id. Then other projects are left out

    @property
    def by(self) -> tuple[str, list[object]]:
        """The condition on who spoke, for `messages` and for `tallies`."""
        if self.speakers:
            return f"speaker IN ({', '.join('?' * len(self.speakers))})", [*self.speakers]
        return ("role = ?", [self.role]) if self.role else ("1", [])

    def rows(self, db: Database, columns: str, after: _Key | None = None, order: str = "ASC") -> Iterator[Row]:
        by, values = self.by
        index = "session" if self.session else "speaker" if len(self.speakers) == 1 else "time"
        sql = f"SELECT {columns} FROM messages INDEXED BY spoken_by_{index} WHERE {_SPOKEN} AND {by}"
        if self.session:
            sql, values = f"{sql} AND session = ?", [*values, self.session]
        if self.project:
            sql, values = f"{sql} AND session NOT IN ({_OF_OTHER_PROJECTS})", [*values, self.project]
        after = after or _Key("", 0)
        sql += f" AND at BETWEEN ? AND ? AND (at > ? OR seq > ?) ORDER BY at {order}, seq {order}"
        return db.each(sql, *values, max(self.since, after.at), self.until, *after)


class Timeline:
    def __init__(self, db: Database) -> None:
        self._db = db

    def select(
        self,
        *,
        since: Moment | None = None,
        until: Moment | None = None,
        about: str | None = None,
        speaker: str | None = None,
        session: str | None = None,
        now: datetime | None = None,
        asking: str | None = None,
        project: str | None = None,
    ) -> Selection:
        """Turn the caller's filters into a selection. For "last", the sitting of the message `asking` is skipped."""
        today, chosen = (now or datetime.now()).astimezone().date(), Selection(project=project)
        if since is not None:
            chosen = replace(chosen, since=stamp(bounds(since, today)[0]))
        if until is not None:
            chosen = replace(chosen, until=stamp(bounds(until, today)[1]))
        if chosen.since > chosen.until:
            raise InputError(f"The period ends ({until}) before it begins ({since}).")
        if session is not None:
            if name := sessions.named(self._db, checked(session, "name").strip()):
                chosen = replace(chosen, session=name)
            elif session == LAST:
                chosen = _last_sitting(self._db, chosen, log.find(self._db, asking) if asking else None)
            else:
                raise NotFoundError(f"There is no conversation called {session!r}.")
        if speaker is not None:
            chosen = _spoken_by(self._db, chosen, checked(speaker, "name").strip())
        if about is not None:
            passages.refresh(self._db)  # an old backup may have been restored
            chosen = replace(chosen, names=subjects.find(self._db, checked(about, "name")).names)
        return chosen

    def page(self, chosen: Selection, limit: int, after: str | None = None) -> Listing[Message | Fact]:
        key = _checked(self._db, limit, after)
        found: list[Message | Fact]
        with self._db.read():
            if chosen.names:
                found = self._naming(chosen.names, chosen)
                total, found = len(found), [item for item in found if not key or _key(item) > key]
            else:
                found = [Message.from_row(row) for row in islice(chosen.rows(self._db, "*", key), limit + 1)]
                total = _total(self._db, chosen)
        return Listing(found[:limit], total, cursor_after(found[limit - 1]) if len(found) > limit else None)

    def outline(self, chosen: Selection, limit: int, after: str | None = None) -> Listing[Sitting]:
        key = _checked(self._db, limit, after)
        if chosen.names:
            raise InputError("A subject has no outline. Leave out one or the other.")
        with self._db.read():
            runs = list(islice(_runs(chosen.rows(self._db, "at, seq, session, sitting, role", key)), limit + 1))
            sittings = [_sitting(self._db, run) for run in runs[:limit]]
            return Listing(sittings, _total(self._db, chosen), sittings[-1].cursor if len(runs) > limit else None)

    def _naming(self, names: Sequence[str], chosen: Selection) -> list[Message | Fact]:
        """The chosen messages and facts that have any of these names or words, whatever their case, accents or script.

        What was learned about the first is among them, whether it names it or not.
        """
        items = listed({item for name in names for item in passages.having(self._db, name)})
        by, values = chosen.by
        in_file = "0" if values else "(SELECT kind FROM sessions WHERE name = session) = 'file'"
        sql = f"""SELECT * FROM messages WHERE id IN {ANY} AND ({_SPOKEN} OR {in_file}) AND +at BETWEEN ? AND ? AND {by}
                  AND session = coalesce(?, session) AND session NOT IN ({_OF_OTHER_PROJECTS})"""
        rows = self._db.each(sql, items, chosen.since, chosen.until, *values, chosen.session, chosen.project)
        found: list[tuple[Message | Fact, str]] = [(Message.from_row(row), row["text"]) for row in rows]
        learned: tuple[Fact, ...] = ()
        if not (chosen.session or values):
            found += [(fact, f"{fact.key or ''}\0{fact.text}") for fact in facts.where(self._db, f"id IN {ANY}", items)]
            subject = subjects.find(self._db, names[0])
            learned = (*subject.facts, *subject.events, *subject.earlier)
        texts = [text for _, text in found]
        tests = [_as_written(name, texts) for name in names]
        named = [item for item, text in found if any(has(spelling.plain(text)) for has in tests)]
        distinct = list(({item.id: item for item in named} | {fact.id: fact for fact in learned}).values())
        if chosen.project:
            distinct = [
                item for item in distinct if isinstance(item, Message) or item.project in (None, chosen.project)
            ]
        return sorted((item for item in distinct if chosen.since <= _key(item).at <= chosen.until), key=_key)

    def _latest(self, chosen: Selection, sittings: int) -> Selection:
        """The selection, narrowed to its last few sittings."""
        runs = list(islice(_runs(chosen.rows(self._db, "at, seq, session, sitting", order="DESC")), sittings))
        return replace(chosen, since=runs[-1][-1]["at"]) if runs else chosen

    def _is_long(self, chosen: Selection, limit: int) -> bool:
        """Whether an outline would serve better than a page of so many messages."""
        with self._db.read():
            if chosen.names or _total(self._db, chosen) <= limit:
                return False
            first, last = (local(next(chosen.rows(self._db, "at", order=order))[0]) for order in ("ASC", "DESC"))
        return (last - first).total_seconds() > LONG

    def listing(
        self, chosen: Selection, limit: int, after: str | None = None, *, outline: bool | None = None, latest: int = 0
    ) -> Outline | Listing[Message | Fact]:
        """An outline if the selection is long, and otherwise its messages. `outline` overrules that choice.

        With `latest`, an outline of the whole store shows only that many of the latest sittings.
        """
        if not (self._is_long(chosen, limit) if outline is None else outline):
            return self.page(chosen, limit, after)
        if latest and chosen == Selection(project=chosen.project) and not after:
            page = self.outline(self._latest(chosen, latest), latest)
            return Outline(page.items, _total(self._db, chosen), page.next, only_latest=True)
        return Outline(**vars(self.outline(chosen, latest or limit, after)))


def _as_written(name: str, texts: Sequence[str]) -> Callable[[str], bool]:
    """A test for a name in a text. An ordinary word may be in any form, but a proper name must match whole."""
    exact = []
    for word in name.split():
        pattern = spelling.naming(word)
        uses = [each for text in texts[:200] for each in _WORD.findall(text) if pattern.fullmatch(spelling.plain(each))]
        proper = uses and all(each[0].isupper() for each in uses) and not is_common_word(word.lower())
        if proper or not spelling.plain(word).isascii():
            exact.append(pattern)
    return lambda text: all(pattern.search(text) for pattern in exact)


def cursor_after(item: Message | Fact) -> str:
    """The cursor for the page after this item. It stays valid if the item is erased."""
    return str(_key(item))


def _key(item: Message | Fact) -> _Key:
    if isinstance(item, Message):
        return _Key(stamp(item.at), item.seq)
    return _Key(stamp(item.at), _FACTS_FIRST + int.from_bytes(item.id.encode()[-6:]))


def _checked(db: Database, limit: int, after: str | None) -> _Key | None:
    if not isinstance(limit, int) or not 1 <= limit <= MOST_IN_A_PAGE:
        raise InputError(f"The limit must be from 1 to {MOST_IN_A_PAGE:,}, not {limit}.")
    if after is None:
        return None
    if found := _CURSOR.fullmatch(str(after)):
        return _Key(found[1], int(found[2]))
    if message := log.find(db, encodable(str(after))):
        return _key(message)
    raise InputError(f"`after` takes the `next` of the page before, or a message's id, not {after!r}.")


def _total(db: Database, chosen: Selection) -> int:
    """Whole months are read from their tallies, so that only those at the two ends are counted."""
    if chosen.project:  # which the tallies do not know
        return int(sum(count for (count,) in chosen.rows(db, "count(*)")))
    (by, values), first, last = chosen.by, chosen.since[:7], chosen.until[:7]
    sql = f"SELECT total(messages) FROM tallies WHERE session = ? AND month > ? AND month < ? AND {by}"
    whole = db.value(sql, chosen.session or "", first, last, *values)
    ends = [chosen] if first == last else [replace(chosen, until=f"{first}-99"), replace(chosen, since=f"{last}-00")]
    return int(whole + sum(count for end in ends for (count,) in end.rows(db, "count(*)")))


def _spoken_by(db: Database, chosen: Selection, speaker: str) -> Selection:
    if speaker.lower() in ("user", "assistant"):
        return replace(chosen, role=speaker.lower())
    known = db.column("SELECT DISTINCT speaker FROM tallies WHERE session = ''")
    same = [name for name in known if spelling.plain(name) == spelling.plain(speaker)]
    pattern = spelling.naming(speaker)
    return replace(chosen, speakers=tuple(same or [n for n in known if pattern.search(spelling.plain(n))] or [speaker]))


def _last_sitting(db: Database, chosen: Selection, asking: Message | None) -> Selection:
    before = replace(chosen, until=min(chosen.until, stamp(asking.at))) if asking else chosen
    for run in _runs(before.rows(db, "at, seq, session, sitting", order="DESC")):
        if not asking or all(row["seq"] != asking.seq for row in run):
            return replace(chosen, session=run[0]["session"], since=run[-1]["at"], until=run[0]["at"])
    return replace(chosen, until=chosen.since)


def _runs(rows: Iterator[Row]) -> Iterator[list[Row]]:
    for _, sitting in groupby(rows, key=lambda row: row["sitting"]):
        while run := list(islice(sitting, _LONGEST_SITTING)):
            yield run


def _sitting(db: Database, run: list[Row]) -> Sitting:
    seqs = [row["seq"] for row in run if row["role"] == "user"] or [row["seq"] for row in run]
    starts = dict(
        map(tuple, db.rows(f"SELECT seq, substr(text, 1, 300) FROM messages WHERE seq IN {ANY}", listed(seqs)))
    )
    first = next((seq for seq in seqs if informative_words(starts[seq])), seqs[0])
    longest = sorted((seq for seq in seqs if seq != first), key=lambda seq: -len(starts[seq]))[: _HIGHLIGHTS - 1]
    chosen = [first, *(seq for seq in longest if informative_words(starts[seq]))]
    read = {row["seq"]: row for row in db.rows(f"SELECT * FROM messages WHERE seq IN {ANY}", listed(chosen))}
    highlights, last = [Message.from_row(read[seq]) for seq in chosen], _Key(run[-1]["at"], run[-1]["seq"])
    return Sitting(run[0]["session"], local(run[0]["at"]), local(last.at), len(run), highlights, str(last))
