"""Facts and their versions. One is replaced only by key or id, and the old value stays with the dates when it held."""

import json
import secrets
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time
from typing import Any, Literal

from hitherto.memory.errors import InputError, NotFoundError
from hitherto.memory.ids import new_id
from hitherto.memory.index import passages
from hitherto.memory.language import credentials, spelling
from hitherto.memory.messages import Origin, checked_origin
from hitherto.memory.records import findings, provenance
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.text import checked, encodable, folded, gist
from hitherto.memory.times import in_local_zone, local, stamp

Kind = Literal["core", "fact", "event"]  # a core fact is worth having in every request
PROFILE_EDITION = "profile"  # a meta key, whose change has every session rebuild its profile at once
_ABOUT = "SELECT name FROM subjects WHERE fact = facts.id AND alias_of IS NULL ORDER BY seq"
SELECT = f"""SELECT facts.*, {provenance.sources_of("facts.id")} AS sources,
    (SELECT json_group_array(name) FROM ({_ABOUT})) AS about FROM facts"""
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
    on: date | None = None  # when an event happens

    @classmethod
    def from_row(cls, row: sqlite3.Row) -> "Fact":
        held = local(row["valid_from"]), local(row["valid_to"]) if row["valid_to"] else None
        sources = tuple(json.loads(row["sources"]))
        first = sources[0] if sources else None
        about, on = tuple(json.loads(row["about"])), date.fromisoformat(row["day"]) if row["day"] else None
        said = row["id"], row["text"], row["key"]
        return cls(
            *said, *held, bool(row["pinned"]), row["origin"], first, sources, kind=row["kind"], about=about, on=on
        )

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
) -> Fact:
    """Add a fact or a new version of one. A repeat adds only its sources, and returns the fact that was there."""
    text = checked(text, "fact").strip()
    key = checked(key, "key").strip() if key else None
    with db.write():
        lineage, key = _lineage(db, key, replaces)
        since = stamp(valid_from)
        if replaces and valid_from is None:  # the correction of a version that is still to come begins when it does
            since = max(since, db.value("SELECT valid_from FROM facts WHERE id = ?", encodable(replaces.strip())) or "")
        if repeat := _repeat(db, text, since, lineage, key, is_correction=bool(replaces)):
            fact_id, lineage = repeat["id"], repeat["lineage"]
            if origin == "user" or (origin == "assistant" and not outside and repeat["origin"] == "learned"):
                db.run(
                    "UPDATE facts SET origin = ?, outside = 0 WHERE id = ? AND (outside OR origin = 'learned')",
                    origin,
                    fact_id,
                )
        else:
            fact_id = fact_id or new_id("fact")
            lineage = lineage or fact_id
            row = {"id": fact_id, "lineage": lineage, "key": key, "text": text, "valid_from": since}
            old = db.row("SELECT * FROM facts WHERE lineage = ? ORDER BY valid_from DESC, seq DESC LIMIT 1", lineage)
            trusted = origin in ("user", "assistant") and not outside
            if old and (trusted or old["kind"] == "event"):
                row |= {"kind": old["kind"], "day": old["day"]}
            insert(db, row | {"origin": checked_origin(origin), "outside": outside})
            if old:
                _carry_over(db, old, fact_id, text, is_correction=bool(replaces) and origin == "user")
        if key:
            _set_key(db, lineage, key)
        provenance.add(db, fact_id, sources)
        return get(db, fact_id) if pinned is None else set_pinned(db, fact_id, pinned)


def adopt(db: Database, row: dict[str, Any]) -> None:
    """Add a version that another store made. If its key is in use here, the two histories become one."""
    keyed = _keyed(db, row["key"])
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
        _renew_profile(db)


def redate(db: Database, fact_id: str, since: datetime) -> None:
    lineage = db.value("UPDATE facts SET valid_from = ? WHERE id = ? RETURNING lineage", stamp(since), fact_id)
    for version in db.rows("SELECT * FROM facts WHERE lineage = ?", lineage):
        _end(db, version)
    passages.replace(db, fact_id)


def expire(db: Database, fact_id: str, until: str) -> None:
    """Move the end of a passing state. A lasting fact gets none."""
    sql = "UPDATE facts SET expires = ? WHERE id = ? AND expires IS NOT NULL RETURNING *"
    for version in db.rows(sql, until, fact_id):
        _end(db, version)


def resume(db: Database, fact_id: str, since: datetime, sources: Iterable[str]) -> None:
    """Have a version that was replaced hold again from a later time, as a new one."""
    sql = "SELECT lineage, key, text, origin, outside, kind, day, expires FROM facts WHERE id = ?"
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


def history(db: Database, key_or_id: str) -> list[Fact]:
    return list(where(db, "lineage = ? ORDER BY valid_from, seq", lineage_of(db, key_or_id)))


def saved_from(db: Database, message_id: str) -> list[Fact]:
    return by_ids(db, provenance.derived(db, [message_id]))


def set_pinned(db: Database, key_or_id: str, pinned: bool) -> Fact:
    """Pin or unpin a fact. The pin belongs to all its versions, so a correction stays in the profile."""
    with db.write():
        sql = "UPDATE facts SET pinned = ?1 WHERE lineage = ?2 AND pinned != ?1 RETURNING 1"
        if db.rows(sql, pinned, lineage_of(db, key_or_id)):
            _renew_profile(db)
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
    if pinned or row["pinned"]:
        _renew_profile(db)
    derived = {"gist": gist(row["text"]), "folded_key": row["key"] and folded(row["key"])}
    row = row | {"seq": db.insert("facts", **row | derived | {"pinned": pinned or row["pinned"]})}
    passages.add(db, row["id"], row["text"])
    _end(db, row)
    if earlier := _beside(db, row, "<"):
        _end(db, earlier)


def _carry_over(db: Database, old: sqlite3.Row, new: str, text: str, *, is_correction: bool) -> None:
    """A new version keeps the subjects that it still names. What the user corrects is not learned again."""
    for name, plain, alias_of in db.rows("SELECT name, folded, alias_of FROM subjects WHERE fact = ?", old["id"]):
        if plain in spelling.plain(text):
            db.insert("subjects", fact=new, name=name, folded=plain, alias_of=alias_of)
    if is_correction and old["origin"] == "learned":
        findings.add(db, "rejected", old["text"], old["day"], provenance.sources(db, old["id"]))
        _renew_profile(db)


def _renew_profile(db: Database) -> None:
    db.put(PROFILE_EDITION, secrets.token_hex(4))


def _beside(db: Database, version: sqlite3.Row | dict[str, Any], side: str) -> sqlite3.Row | None:
    """The version just before ("<") or after (">") one, whatever order they were saved in."""
    order = "DESC" if side == "<" else "ASC"
    sql = f"SELECT * FROM facts WHERE lineage = ? AND (valid_from, seq) {side} (?, ?)"
    place = version["lineage"], version["valid_from"], version["seq"]
    return db.row(f"{sql} ORDER BY valid_from {order}, seq {order} LIMIT 1", *place)


def _end(db: Database, version: sqlite3.Row | dict[str, Any]) -> None:
    """A version ends where the next begins, or when it expires if that is sooner."""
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


def _keyed(db: Database, key: str | None) -> sqlite3.Row | None:
    sql = "SELECT lineage, key FROM facts WHERE folded_key = ?"
    exactly = key and db.row(f"{sql} AND key = ? LIMIT 1", folded(key), key)  # an old store may have both É and é
    return exactly or db.row(f"{sql} LIMIT 1", key and folded(key))


def lineage_of(db: Database, key_or_id: str) -> str | None:
    if not isinstance(key_or_id, str):
        raise InputError(f"A fact's id or key must be text, not {type(key_or_id).__name__}.")
    name = encodable(key_or_id.strip())
    found = db.row("SELECT lineage FROM facts WHERE id = ?", name) or _keyed(db, name)
    return found["lineage"] if found else None


def _lineage(db: Database, key: str | None, replaces: str | None) -> tuple[str | None, str | None]:
    """The lineage that a save continues, if any, and the key that it goes by."""
    keyed = _keyed(db, key)
    if not replaces:
        return (keyed["lineage"], keyed["key"]) if keyed else (None, key)
    lineage = lineage_of(db, replaces)
    if lineage is None:
        raise NotFoundError(f"No fact has the id {replaces!r}, so nothing was replaced or saved.")
    if keyed and keyed["lineage"] != lineage:
        raise InputError(f"The key {key!r} belongs to another fact than {replaces}. Give one or the other.")
    return lineage, key or db.value("SELECT key FROM facts WHERE lineage = ? LIMIT 1", lineage)


def _repeat(
    db: Database, text: str, since: str, lineage: str | None, key: str | None, *, is_correction: bool
) -> sqlite3.Row | None:
    """The fact that already says this. The same words under another key are another fact.

    Case and final punctuation count in a correction, in a value of one word under its key, and in a secret.
    """
    exact = is_correction or (lineage and " " not in text and text.isascii()) or credentials.find(text, key or "")
    for row in db.rows(
        f"SELECT * FROM facts WHERE {HOLDS} AND gist = ?2 AND (kind != 'event' OR lineage = ?3)",
        since,
        gist(text),
        lineage,
    ):
        same_fact = row["lineage"] == lineage or (lineage is None and not (key and row["key"]))
        if same_fact and (row["text"] == text or not exact):
            return row
    return None
