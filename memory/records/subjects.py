"""The people, places and topics that facts are about, and the other names that they go by."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from hitherto.memory.language import spelling
from hitherto.memory.records import facts
from hitherto.memory.records.facts import HOLDS, Fact
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.text import CJK, one_line
from hitherto.memory.times import local, stamp

_MINE = re.compile(r"^(?:my|our|the user['’]s) +|^(?:我们|我|用户)的?(?=..)")
_WORD = re.compile(rf"[{CJK}]|[^\W{CJK}]+")
_LONGEST = 6  # words or Chinese characters of a name that a text is searched for
# An alias holds as long as the fact that gave it: "my boss" may be somebody else next year.
_ALIASES = f"SELECT s.* FROM subjects s JOIN facts f ON f.id = s.fact WHERE s.alias_of IS NOT NULL AND {HOLDS}"


@dataclass(frozen=True)
class Subject:
    name: str
    aliases: tuple[str, ...]
    facts: tuple[Fact, ...]  # that hold now, oldest first
    events: tuple[Fact, ...]  # in the order in which they happen
    earlier: tuple[Fact, ...]  # that held once

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.aliases)


def plain(name: str) -> str:
    """The form in which names are compared. "My sister" is "sister"."""
    return _MINE.sub("", one_line(spelling.plain(name)))


def add(db: Database, fact_id: str, about: Iterable[str], aliases: Iterable[tuple[str, str]] = ()) -> None:
    """`aliases` pairs another name with its subject's. A subject that is given by its alias is stored by its name."""
    known = {tuple(row) for row in db.rows("SELECT folded, alias_of FROM subjects WHERE fact = ?", fact_id)}
    rows: list[tuple[str, str | None]] = [(_name_for(db, name), None) for name in about]
    rows += [(alias, plain(name)) for alias, name in aliases if plain(alias) != plain(name)]
    for name, alias_of in rows:
        if (plain(name), alias_of) not in known:
            known.add((plain(name), alias_of))
            db.insert("subjects", fact=fact_id, name=one_line(name), folded=plain(name), alias_of=alias_of)


def find(db: Database, name: str) -> Subject:
    """All that is known under a name or an alias. An alias of several, such as "my sister", gives them all."""
    with db.read():
        meant = {plain(name), *meant_by(db, name)}
        about = f"id IN (SELECT fact FROM subjects WHERE folded IN {ANY} AND alias_of IS NULL)"
        found = list(facts.where(db, f"{about} ORDER BY coalesce(day, valid_from), seq", listed(meant)))
        aliases = db.column(f"SELECT name FROM ({_ALIASES}) WHERE alias_of IN {ANY}", stamp(), listed(meant))
    names = [
        *dict.fromkeys(each for fact in found for each in fact.about if plain(each) in meant),
        name.strip(),
        *aliases,
    ]
    first, *others = (each for i, each in enumerate(names) if plain(each) not in map(plain, names[:i]))
    now = local(stamp())
    held = [fact for fact in found if fact.valid_to is None or fact.valid_to > now]
    return Subject(
        first,
        tuple(others),
        tuple(fact for fact in held if fact.kind != "event"),
        tuple(fact for fact in held if fact.kind == "event"),
        tuple(fact for fact in found if fact not in held),
    )


def named_in(db: Database, text: str) -> list[str]:
    """The names and aliases that a text has, in the plural too."""
    text = one_line(spelling.plain(text))
    words = list(_WORD.finditer(text))[:300]
    runs = {text[first.start() : last.end()] for i, first in enumerate(words) for last in words[i : i + _LONGEST]}
    runs |= {run[:-1] for run in runs if run.endswith("s")} | {f"{run}s" for run in runs}
    return db.column(f"SELECT DISTINCT folded FROM subjects WHERE folded IN {ANY}", listed(runs))


def counts(db: Database) -> dict[str, int]:
    """Each subject with the number of its facts and events, most first."""
    sql = "SELECT min(name), count(*) FROM subjects WHERE alias_of IS NULL GROUP BY folded ORDER BY 2 DESC, folded"
    return {row[0]: row[1] for row in db.rows(sql)}


def meant_by(db: Database, alias: str) -> list[str]:
    """Where no fact gives the alias, a core fact such as "Mei is the user's sister" still tells who is meant."""
    if meant := db.column(f"SELECT DISTINCT alias_of FROM ({_ALIASES}) WHERE folded = ?2", stamp(), plain(alias)):
        return meant
    if plain(alias) == one_line(spelling.plain(alias)) and alias.isascii():
        return []
    relation = re.compile(rf"(?:user['’]s|my) (?:\w+ )?{re.escape(plain(alias))}\b|的{re.escape(plain(alias))}")
    core = facts.where(db, f"kind = 'core' AND {HOLDS}", stamp())
    return [
        plain(fact.about[0]) for fact in core if len(fact.about) == 1 and relation.search(spelling.plain(fact.text))
    ]


def _name_for(db: Database, name: str) -> str:
    meant = db.column(f"SELECT DISTINCT alias_of FROM ({_ALIASES}) WHERE folded = ?2", stamp(), plain(name))
    sql = "SELECT name FROM subjects WHERE folded = ? AND alias_of IS NULL LIMIT 1"
    known: str | None = db.value(sql, plain(name)) or (db.value(sql, meant[0]) if len(meant) == 1 else None)
    return known or name
