"""Merging, splitting and renaming subjects. The facts keep their words, and only move between pages."""

from collections.abc import Collection, Iterable

from hitherto.memory.errors import InputError, NotFoundError
from hitherto.memory.ids import derived_id
from hitherto.memory.language import spelling
from hitherto.memory.records import facts, subjects, tombstones
from hitherto.memory.records.subjects import plain
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.text import checked, one_line

_ITS_FACTS = "SELECT fact FROM subjects WHERE folded = ? AND alias_of IS NULL ORDER BY seq"


def merge(db: Database, name: str, *, into: str) -> tuple[int, list[str]]:
    """The old name stays for good as an alias. Returns its row, and the facts that are new to the other page."""
    with db.write():
        name, into = _existing(db, name), _existing(db, into)
        if plain(name) == plain(into):
            raise InputError(f"{name} and {into} are one subject already.")
        moved = list(set(db.column(_ITS_FACTS, plain(name))) - set(db.column(_ITS_FACTS, plain(into))))
        db.run("DELETE FROM tombstones WHERE id = ?", pair_id(name, into))
        return _relabel(db, name, into), moved


def unmerge(db: Database, alias_row: int, moved: Collection[str]) -> None:
    if row := db.row("SELECT name, alias_of FROM subjects WHERE seq = ? AND lasting", alias_row):
        _move(db, row["alias_of"], row["name"], moved)


def rename(db: Database, name: str, new_name: str) -> None:
    with db.write():
        name, new_name = _existing(db, name), one_line(checked(new_name, "name"))
        if plain(new_name) != plain(name) and subjects.exists(db, new_name):
            raise InputError(f"There is a subject called {new_name} already. To join the two, merge them.")
        _relabel(db, name, new_name)


def split(db: Database, name: str, new_name: str, ids: Collection[str]) -> None:
    """Without `ids`, the facts that have the new name go. Every version of a fact goes with it."""
    with db.write():
        name, new_name = _existing(db, name), one_line(checked(new_name, "name"))
        own, named = facts.by_ids(db, db.column(_ITS_FACTS, plain(name))), spelling.naming(new_name)
        if plain(name) == plain(new_name):
            raise InputError("Give the new subject another name.")
        if unknown := [item for item in ids if not facts.history(db, item)]:
            raise NotFoundError(f"No fact has the id {unknown[0]!r}.")
        listed_here = {each.id for fact in own for each in facts.history(db, fact.id)}
        for fact in (facts.history(db, item)[-1] for item in ids):
            if fact.id not in listed_here and not spelling.naming(name).search(spelling.plain(fact.text)):
                raise InputError(f"The fact {fact.id} is not about {name}. Nothing was moved.")
        if not (chosen := ids or [fact.id for fact in own if named.search(spelling.plain(fact.text))]):
            raise InputError(f"No fact about {name} names {new_name}. Give the ids of those to move.")
        _move(db, plain(name), new_name, [fact.id for item in chosen for fact in facts.history(db, item)])
        keep_apart(db, name, new_name)


def keep_apart(db: Database, one: str, other: str) -> str:
    """Record that two subjects are different, so they are never merged or offered for merging.

    Returns the record's id.
    """
    tombstones.add(db, [pair_id(one, other)])
    return pair_id(one, other)


def are_apart(db: Database, one: str, other: str) -> bool:
    return bool(tombstones.among(db, [pair_id(one, other)]))


def pair_id(one: str, other: str) -> str:
    return derived_id("session", "subjects", *sorted(map(plain, (one, other))))


def _existing(db: Database, name: str) -> str:
    if not subjects.exists(db, known := subjects.name_for(db, checked(name, "name"))):
        raise NotFoundError(f"No subject is called {name!r}. `hitherto about` lists them.")
    return known


def _relabel(db: Database, name: str, new_name: str) -> int:
    """Move a subject's facts to a new name, keeping the old name as an alias on each of them."""
    old, new, own = plain(name), plain(new_name), db.column(_ITS_FACTS, plain(name))
    both = f"folded = ?1 AND alias_of IS NULL AND ?1 != ?2 AND fact IN ({_ITS_FACTS.replace('?', '?2')})"
    db.run(f"DELETE FROM subjects WHERE ({both}) OR (folded = ?2 AND alias_of IS NOT NULL)", old, new)
    db.run("UPDATE subjects SET name = ?, folded = ? WHERE folded = ? AND alias_of IS NULL", new_name, new, old)
    db.run("UPDATE subjects SET alias_of = ? WHERE alias_of = ?", new, old)
    facts.renew_profile(db)
    rows = [
        db.insert("subjects", fact=item, name=name, folded=old, alias_of=new, lasting=True)
        for item in own
        if old != new
    ]
    return next(iter(rows), 0)


def _move(db: Database, folded: str, new_name: str, ids: Iterable[str]) -> None:
    ids = list(ids)
    db.run("DELETE FROM subjects WHERE folded = ? AND alias_of = ?", plain(new_name), folded)
    db.run(f"DELETE FROM subjects WHERE folded = ? AND alias_of IS NULL AND fact IN {ANY}", folded, listed(ids))
    db.run(
        f"UPDATE subjects SET alias_of = ? WHERE alias_of = ? AND NOT lasting AND fact IN {ANY}",
        plain(new_name),
        folded,
        listed(ids),
    )
    for fact in facts.by_ids(db, ids):
        subjects.add(db, fact.id, [new_name], as_given=True)
    facts.renew_profile(db)
