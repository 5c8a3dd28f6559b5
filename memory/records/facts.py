"""Facts and their versions. One is replaced only by key or id, and the old value stays with the dates when it held."""

import json
import re
import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from difflib import SequenceMatcher
from typing import Any, Literal

from hitherto.memory.errors import InputError, NotFoundError
from hitherto.memory.ids import new_id
from hitherto.memory.index import passages
from hitherto.memory.language import dates, spelling
from hitherto.memory.language.lexicon import PRONOUNS
from hitherto.memory.language.terms import uncommon_terms
from hitherto.memory.messages import Origin, checked_origin
from hitherto.memory.records import projects, provenance, undecided
from hitherto.memory.secrets import masking
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.text import CJK, checked, encodable, folded, gist
from hitherto.memory.times import in_local_zone, local, stamp

# A core fact is worth having in every request. An instruction is followed, and all other kinds are data.
Kind = Literal["core", "fact", "event", "instruction", "decision", "task"]
Precision = Literal["day", "month", "year", "none"]  # how exactly an event's day was told
PROFILE_EDITION = "profile"  # a meta key, whose change has every session rebuild its profile at once
_WORD = rf"[{CJK}]|[^\W{CJK}]+"
_ABOUT = "SELECT name FROM subjects WHERE fact = facts.id AND alias_of IS NULL ORDER BY seq"
SELECT = f"""SELECT facts.*, {provenance.sources_of("facts.id")} AS sources,
    (SELECT json_group_array(name) FROM ({_ABOUT})) AS about,
    (SELECT title FROM sessions WHERE id = facts.project) AS folder FROM facts"""
HOLDS = "valid_from <= ?1 AND (valid_to IS NULL OR valid_to > ?1)"  # takes the moment as its first parameter


@dataclass(frozen=True)
class Fact:
    id: str
    text: str
    key: str | None
    valid_from: datetime
    valid_to: datetime | None
    pinned: bool
    origin: Origin
    source: str | None  # the first of its sources
    sources: tuple[str, ...] = ()  # the ids of the messages that it came from
    kind: Kind = "fact"
    about: tuple[str, ...] = ()  # the people, places and topics that it is about, other than the user
    on: date | None = None  # when an event happens: the first day of its month or year, if no more was told
    sensitive: bool = False  # it goes only to a turn that is about it, unless it is pinned
    precision: Precision = "day"
    expires: datetime | None = None  # the end of a passing state, such as a cold or being away
    project: str | None = None  # the id of the project that it belongs to. Without one it is the user's own
    folder: str | None = None  # where that project is

    @classmethod
    def from_row(cls, row: sqlite3.Row) -> "Fact":
        held = local(row["valid_from"]), local(row["valid_to"]) if row["valid_to"] else None
        sources = tuple(json.loads(row["sources"]))
        first = sources[0] if sources else None
        on = date.fromisoformat(row["day"]) if row["day"] and row["precision"] != "none" else None
        said, about = (row["id"], row["text"], row["key"], *held), tuple(json.loads(row["about"]))
        pinned, sensitive = bool(row["pinned"]), bool(row["sensitive"])
        kind, precision, expires = row["kind"], row["precision"], local(row["expires"]) if row["expires"] else None
        told, place = (pinned, row["origin"], first, sources), {"project": row["project"], "folder": row["folder"]}
        return cls(*said, *told, kind, about, on, sensitive, precision, expires, **place)

    @property
    def when(self) -> str:
        """An event's date, only as exact as it was told: 2026-03-14, 2026-03 or 2026."""
        return self.on.isoformat()[: {"month": 7, "year": 4}.get(self.precision, 10)] if self.on else ""

    @property
    def at(self) -> datetime:
        """When an event happens, or since when any other fact holds."""
        return in_local_zone(datetime.combine(self.on, time())) if self.on else self.valid_from

    def holds(self, moment: datetime) -> bool:
        return self.valid_from <= moment and (self.valid_to is None or moment < self.valid_to)


def save(
    db: Database,
    text: str,
    *,
    key: str | None = None,
    replaces: str | None = None,
    valid_from: datetime | None = None,
    pinned: bool | None = None,
    origin: Origin = "user",
    sources: Iterable[str | None] = (),
    fact_id: str | None = None,
    outside: bool = False,
    on: date | None = None,
    sensitive: bool | None = None,
    instruction: bool = False,
    project: str | None = None,
) -> Fact:
    """Add a fact or a new version of one. A repeat adds only its sources, and returns the fact that was there.

    A correction stays in the project of the fact that it `replaces`. Any other fact goes to that of its sources.
    """
    text = checked(text, "fact").strip()
    key, sources = checked(key, "key").strip() if key else None, list(filter(None, sources))
    with db.write():
        project = project or projects.of_messages(db, list(filter(None, sources)))
        if replaces and (corrected := history(db, replaces, project)):
            project = corrected[0].project
        lineage, key = _lineage(db, key, replaces, project)
        since = stamp(valid_from)
        if replaces and valid_from is None:  # the correction of a version that is still to come begins when it does
            since = max(since, db.value("SELECT valid_from FROM facts WHERE id = ?", encodable(replaces.strip())) or "")
        old = db.row("SELECT * FROM facts WHERE lineage = ? ORDER BY valid_from DESC, seq DESC LIMIT 1", lineage)
        trusted = origin in ("user", "assistant") and not outside
        details = _details(text, old, on, since, trusted=trusted, own=origin == "user" and not outside)
        details |= {"kind": "instruction"} if instruction else {}
        details |= {} if sensitive is None else {"sensitive": sensitive}
        if repeat := _repeat(db, text, since, lineage, key, details.get("day"), project, is_correction=bool(replaces)):
            fact_id, lineage = repeat["id"], repeat["lineage"]
            if trusted:
                _vouch_for(db, repeat, origin)
                db.run("UPDATE facts SET reviewed_at = max(coalesce(reviewed_at, ''), ?) WHERE id = ?", since, fact_id)
            if instruction or sensitive is not None:
                mark(db, repeat["id"], kind="instruction" if instruction else None, sensitive=sensitive)
        else:
            fact_id = fact_id or new_id("fact")
            lineage = lineage or fact_id
            row = {"id": fact_id, "lineage": lineage, "key": key, "text": text, "valid_from": since, "project": project}
            unread = "import" if origin == "import" else "new" if origin == "assistant" and not sources else None
            insert(db, row | details | {"origin": checked_origin(origin), "outside": outside, "unread": unread})
            if old:
                _carry_over(db, old, fact_id, is_correction=bool(replaces) and origin == "user")
        if key:
            _set_key(db, lineage, key)
        provenance.add(db, fact_id, sources)
        return get(db, fact_id) if pinned is None else set_pinned(db, fact_id, pinned)


def mark(db: Database, fact_id: str, *, kind: Kind | None = None, sensitive: bool | None = None) -> None:
    """Change a version's kind or its sensitive mark, and have every session rebuild its profile if need be."""
    sql = """UPDATE facts SET kind = coalesce(?1, kind), sensitive = coalesce(?2, sensitive),
        importance = iif(?2 = 0, max(importance, 0), importance)
        WHERE id = ?3 AND (kind != coalesce(?1, kind) OR sensitive IS NOT coalesce(?2, sensitive)) RETURNING 1"""
    if db.rows(sql, kind, sensitive, fact_id) and (sensitive or kind == "instruction"):
        renew_profile(db)


def inherit_subjects(db: Database, old_id: str, made: str) -> None:
    """A new version keeps the subjects of the one before, unless it has other words in their place."""
    old, new = (db.value("SELECT text FROM facts WHERE id = ?", item) for item in (old_id, made))
    rows, own = (db.rows("SELECT * FROM subjects WHERE fact = ? ORDER BY seq", item) for item in (old_id, made))
    gone = {row["folded"] for row in rows if not row["alias_of"] and _is_swapped(row["name"], old, new)}
    for row in rows:
        ended = (row["alias_of"] or row["folded"]) in gone or (row["alias_of"] and _is_dropped(row, old, new))
        if not ended and not any(
            (row["folded"], row["alias_of"]) == (each["folded"], each["alias_of"]) for each in own
        ):
            db.insert("subjects", **{name: row[name] for name in ("name", "folded", "alias_of", "lasting")}, fact=made)


def detach(db: Database, fact_id: str) -> None:
    """Give a version a history of its own, so that it neither replaces nor is replaced."""
    lineage = lineage_of(db, fact_id)
    db.run("UPDATE facts SET lineage = ?, key = NULL, folded_key = NULL WHERE id = ?", new_id("fact"), fact_id)
    for version in db.rows("SELECT * FROM facts WHERE lineage = ? OR id = ?", lineage, fact_id):
        _end(db, version)
    passages.relabel(db, fact_id, get(db, fact_id).text)
    renew_profile(db)


def follow_sources(db: Database, message_ids: Iterable[str]) -> None:
    """End a learned fact when all its source paragraphs have left their note, and restore it when one returns."""
    sql = """SELECT iif(count(*) = count(outdated_at), max(outdated_at), NULL), max(outdated_at IS NULL)
    FROM provenance p JOIN messages m ON m.id = p.source WHERE p.item = ?"""
    for fact in by_ids(db, provenance.derived(db, message_ids)):
        if fact.origin == "learned" and not fact.pinned:
            [(lost_at, stands)], ended = db.rows(sql, fact.id), f"ended:{fact.id}"
            if lost_at and not fact.expires:
                expire(db, fact.id, lost_at)
                db.put(ended, True)
            elif stands and db.rows("DELETE FROM meta WHERE key = ? RETURNING 1", ended):
                expire(db, fact.id, None)


def adopt(db: Database, row: dict[str, Any]) -> None:
    """Add a version that another store made. If its key is in use here, the two histories become one."""
    keyed = _keyed(db, row["key"], row.get("project"))
    insert(db, row | {"lineage": keyed["lineage"]} if keyed else row)


def remove(db: Database, ids: Iterable[str], *, revive: bool) -> None:
    """Delete versions. What one had replaced holds again only with `revive`."""
    gone = list(ids)
    for item in gone:
        row = db.row("DELETE FROM facts WHERE id = ? RETURNING lineage, valid_from, seq", item)
        if earlier := row and _beside(db, row, "<"):
            if not revive:
                db.run("UPDATE facts SET expires = valid_to WHERE id = ?", earlier["id"])
            _end(db, earlier)
    passages.remove(db, gone)
    if gone:
        renew_profile(db)


def expire(db: Database, fact_id: str, until: str | None) -> None:
    """Set or clear a version's expiry date."""
    for version in db.rows(
        "UPDATE facts SET expires = ?1 WHERE id = ?2 AND expires IS NOT ?1 RETURNING *", until, fact_id
    ):
        _end(db, version)
        passages.renew(db)  # a search holds the ends in memory


def resume(db: Database, fact_id: str, since: datetime, sources: Iterable[str]) -> None:
    """Have a version that was replaced hold again from a later time, as a new one."""
    sql = """SELECT lineage, key, text, origin, outside, kind, day, precision, sensitive, expires, project
    FROM facts WHERE id = ?"""
    made = new_id("fact")
    insert(db, dict(db.rows(sql, fact_id)[0]) | {"id": made, "valid_from": stamp(since)})
    provenance.add(db, made, sources)
    for name, plain, alias_of in db.rows("SELECT name, folded, alias_of FROM subjects WHERE fact = ?", fact_id):
        db.insert("subjects", fact=made, name=name, folded=plain, alias_of=alias_of)


def get(db: Database, fact_id: str) -> Fact:
    if (row := db.row(f"{SELECT} WHERE id = ?", fact_id)) is None:
        raise NotFoundError(f"No fact has the id {fact_id!r}.")
    return Fact.from_row(row)


def where(db: Database, condition: str, *parameters: object) -> Iterator[Fact]:
    return map(Fact.from_row, db.each(f"{SELECT} WHERE {condition}", *parameters))


def by_ids(db: Database, ids: Iterable[str]) -> list[Fact]:
    return list(where(db, f"id IN {ANY} ORDER BY seq", listed(ids)))


def current(db: Database) -> list[Fact]:
    return list(where(db, f"{HOLDS} AND kind != 'event' ORDER BY seq", stamp()))


def history(db: Database, key_or_id: str, project: str | None = None) -> list[Fact]:
    return list(where(db, "lineage = ? ORDER BY valid_from, seq", lineage_of(db, key_or_id, project)))


def saved_from(db: Database, message_id: str) -> list[Fact]:
    return by_ids(db, provenance.derived(db, [message_id]))


def set_pinned(db: Database, key_or_id: str, pinned: bool) -> Fact:
    """Pin or unpin a fact. The pin belongs to all its versions, so a correction stays in the profile."""
    with db.write():
        sql = "UPDATE facts SET pinned = ?1 WHERE lineage = ?2 AND pinned != ?1 RETURNING 1"
        if db.rows(sql, pinned, lineage_of(db, key_or_id)):
            renew_profile(db)
        for last in history(db, key_or_id)[-1:] if pinned else ():
            if last.origin == "learned":  # its end was only a guess
                expire(db, last.id, None)
        versions = history(db, key_or_id)
    if not versions:
        raise NotFoundError(f"No fact has the id or key {key_or_id!r}.")
    return next((fact for fact in versions if fact.id == key_or_id), versions[-1])


def insert(db: Database, row: dict[str, Any]) -> None:
    """Put a version in its place in its history."""
    row = {"pinned": False, "saved_at": stamp(), **row}
    pinned = bool(db.value("SELECT pinned FROM facts WHERE lineage = ? LIMIT 1", row["lineage"]))
    if row["pinned"] and not pinned:
        db.run("UPDATE facts SET pinned = 1 WHERE lineage = ?", row["lineage"])
    if pinned or row["pinned"] or row.get("kind") == "instruction":
        renew_profile(db)
    derived = {"gist": gist(row["text"]), "folded_key": row["key"] and folded(row["key"])}
    row = row | {"seq": db.insert("facts", **row | derived | {"pinned": pinned or row["pinned"]})}
    passages.add(db, row["id"], row["text"])
    _end(db, row)
    if earlier := _beside(db, row, "<"):
        _end(db, earlier)


def _details(
    text: str, old: sqlite3.Row | None, on: date | None, since: str, *, trusted: bool, own: bool
) -> dict[str, Any]:
    """The kind and the day of a new version. Only the user's `own` words go on being an instruction."""
    if on is not None and (not isinstance(on, date) or not 1 < on.year < 9999):
        raise InputError(f"`on` takes the date of an event, not {on!r}.")
    details: dict[str, Any] = {"sensitive": 1} if old and old["sensitive"] else {}
    if on:
        return details | {"kind": "event", "day": on.isoformat()[:10]}
    if old and old["kind"] == "event":
        moved = dates.moved_to(text, date.fromisoformat(old["day"]), local(since).date())
        when = {"day": moved.isoformat()} if moved else {"day": old["day"], "precision": old["precision"]}
        return details | {"kind": "event"} | when
    keeps = old and (own if old["kind"] == "instruction" else trusted)
    return details | {"kind": old["kind"]} if old and keeps else details


def _vouch_for(db: Database, repeat: sqlite3.Row, origin: Origin) -> None:
    """Turn a learned fact into a saved one, and clear the expiry date that the learner guessed."""
    if repeat["origin"] == "learned":
        expire(db, repeat["id"], None)
    if repeat["origin"] == "learned" or origin == "user":
        db.run("UPDATE facts SET origin = ?, outside = 0 WHERE id = ?", origin, repeat["id"])


def _carry_over(db: Database, old: sqlite3.Row, new: str, *, is_correction: bool) -> None:
    """Copy subjects to the new version. If the user corrected a learned fact, record it so it is not learned again."""
    inherit_subjects(db, old["id"], new)
    if is_correction and old["origin"] == "learned":
        undecided.add(db, "rejected", old["text"], old["day"], provenance.sources(db, old["id"]))
        renew_profile(db)


def _is_swapped(name: str, old: str, new: str) -> bool:
    """Whether a correction replaces this name with other words. Replacing it with a pronoun does not count."""
    before, after, own = (re.findall(_WORD, spelling.plain(text)) for text in (old, new, name))
    if not set(own) <= set(before) or set(own) <= set(after):
        return False
    changes = SequenceMatcher(None, before, after, autojunk=False).get_opcodes()
    put = [after[c:d] for change, a, b, c, d in changes if change == "replace" and own[0] in before[a:b]]
    return any(words[0] not in PRONOUNS and uncommon_terms(" ".join(words)) for words in put)


def _is_dropped(alias: sqlite3.Row, old: str, new: str) -> bool:
    """ "Mei is my cousin" ends the alias "my sister" that the old words gave."""
    return alias["folded"] in spelling.plain(old) and alias["folded"] not in spelling.plain(new)


def renew_profile(db: Database) -> None:
    db.put(PROFILE_EDITION, secrets.token_hex(4))


def _beside(db: Database, version: sqlite3.Row | dict[str, Any], side: str) -> sqlite3.Row | None:
    """The version just before ("<") or after (">") one, whatever order they were saved in."""
    order = "DESC" if side == "<" else "ASC"
    sql = f"SELECT * FROM facts WHERE lineage = ? AND (valid_from, seq) {side} (?, ?)"
    place = version["lineage"], version["valid_from"], version["seq"]
    return db.row(f"{sql} ORDER BY valid_from {order}, seq {order} LIMIT 1", *place)


def _end(db: Database, version: sqlite3.Row | dict[str, Any]) -> None:
    """Set when a version ends: where the next begins, or at its expiry date if that is sooner."""
    following = _beside(db, version, ">")
    sql = "UPDATE facts SET valid_to = coalesce(min(?1, expires), ?1, expires) WHERE id = ?2"
    db.run(sql, following and following["valid_from"], version["id"])


def _set_key(db: Database, lineage: str | None, key: str) -> None:
    """Give all versions the key, by whose words they are found too."""
    if db.value("SELECT key FROM facts WHERE lineage = ? ORDER BY valid_from, seq LIMIT 1", lineage) == key and (
        db.value("SELECT key FROM facts WHERE lineage = ? ORDER BY valid_from DESC, seq DESC LIMIT 1", lineage) == key
    ):
        return
    sql = "UPDATE facts SET key = ?, folded_key = ? WHERE lineage = ? RETURNING id, text"
    for item, text in db.rows(sql, key, folded(key), lineage):
        passages.relabel(db, item, text)


def _keyed(db: Database, key: str | None, project: str | None) -> sqlite3.Row | None:
    sql = "SELECT lineage, key FROM facts WHERE folded_key = ? AND project IS ?"
    # An old store may have both É and é.
    exactly = key and db.row(f"{sql} AND key = ? LIMIT 1", folded(key), project, key)
    return exactly or db.row(f"{sql} LIMIT 1", key and folded(key), project)


def lineage_of(db: Database, key_or_id: str, project: str | None = None) -> str | None:
    """Each project has keys of its own. An id is found in any."""
    if not isinstance(key_or_id, str):
        raise InputError(f"A fact's id or key must be text, not {type(key_or_id).__name__}.")
    name = encodable(key_or_id.strip())
    found = db.row("SELECT lineage FROM facts WHERE id = ?", name) or _keyed(db, name, project)
    return found["lineage"] if found else None


def _lineage(db: Database, key: str | None, replaces: str | None, project: str | None) -> tuple[str | None, str | None]:
    """The lineage that a save continues, if any, and the key that it goes by."""
    keyed = _keyed(db, key, project)
    if not replaces:
        return (keyed["lineage"], keyed["key"]) if keyed else (None, key)
    lineage = lineage_of(db, replaces, project)
    if lineage is None:
        raise NotFoundError(f"No fact has the id {replaces!r}, so nothing was replaced or saved.")
    if keyed and keyed["lineage"] != lineage:
        raise InputError(f"The key {key!r} belongs to another fact than {replaces}. Give one or the other.")
    return lineage, key or db.value("SELECT key FROM facts WHERE lineage = ? LIMIT 1", lineage)


def _repeat(
    db: Database,
    text: str,
    since: str,
    lineage: str | None,
    key: str | None,
    day: str | None,
    project: str | None,
    *,
    is_correction: bool,
) -> sqlite3.Row | None:
    """The fact that already says this. The same words under another key are another fact.

    Case and final punctuation count in a correction, in a value of one word under its key, and in a secret.
    """
    exact = is_correction or (lineage and " " not in text and text.isascii()) or masking.find(text, key or "")
    for row in db.rows(
        f"SELECT * FROM facts WHERE {HOLDS} AND gist = ?2 AND day IS ?3 AND project IS ?4",
        since,
        gist(text),
        day,
        project,
    ):
        same_fact = row["lineage"] == lineage or (lineage is None and not (key and row["key"]))
        if same_fact and (row["text"] == text or not exact):
            return row
    return None
