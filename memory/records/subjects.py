"""The people, places and topics that facts are about, and the other names that they go by."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from hitherto.memory.language import english, spelling
from hitherto.memory.language.terms import informative_words
from hitherto.memory.records import facts
from hitherto.memory.records.facts import HOLDS, Fact
from hitherto.memory.records.todos import Todo
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.text import CJK, one_line
from hitherto.memory.times import local, stamp

_MINE = re.compile(r"^(?:my|our|the user['’]s) +|^(?:我们|我|用户)的?(?=..)")
_OF_THE_USER = re.compile(r"(?:the user|i) |(?:用户|我)(?!的)", re.IGNORECASE)
_KIN = re.compile(r"(?:the user['’]s|my|our) |(?:用户|我)的", re.IGNORECASE)  # "The user's brother Sam lives…"
_PREDICATE = re.compile(r"\b(?:is|are|was|were|in|at)\b|[是在叫]")  # "The user's home is Ghent"
_FIGURE, _DATE = re.compile(r"\d[\d,.]*\d|\d ?[%万千k]"), re.compile(r"\b(?:19|20)\d\d(?:-\d\d){0,2}\b")
_WORD = re.compile(rf"[{CJK}]|[^\W{CJK}]+")
_LONGEST = 6  # words or Chinese characters of a name that a text is searched for
# An alias holds as long as the fact that gave it: "my boss" may be somebody else next year. A former name lasts.
_ALIASES = f"""SELECT s.* FROM subjects s JOIN facts f ON f.id = s.fact
WHERE s.alias_of IS NOT NULL AND (s.lasting OR ({HOLDS}))"""


@dataclass(frozen=True)
class Subject:
    name: str
    aliases: tuple[str, ...]
    facts: tuple[Fact, ...]  # that hold now, oldest first
    events: tuple[Fact, ...]  # in the order in which they happen
    earlier: tuple[Fact, ...]  # that held once
    todos: tuple[Todo, ...] = ()  # that are open, and name it
    meanings: tuple[str, ...] = ()  # the subjects whose facts these are, when the name is an alias of several

    def sections(self) -> dict[str, list[Fact]]:
        """Where things stand, and then the history, under headings. Those with nothing are left out."""
        found: dict[str, list[Fact]] = {"Now": [], "Decided": [], "Figures": [], "Still to do": []}
        for fact in self.facts:
            heading = {"decision": "Decided", "task": "Still to do"}.get(fact.kind)
            found[heading or ("Figures" if _FIGURE.search(_DATE.sub("", fact.text)) else "Now")].append(fact)
        found |= {"Events": list(self.events), "Earlier": list(self.earlier)}
        return {heading: some for heading, some in found.items() if some}

    @property
    def names(self) -> tuple[str, ...]:
        return (self.name, *self.aliases)


def plain(name: str) -> str:
    """The form in which names are compared. "My sister" is "sister"."""
    return _MINE.sub("", one_line(spelling.plain(name)))


def add(
    db: Database, fact_id: str, about: Iterable[str], aliases: Iterable[tuple[str, str]] = (), *, as_given: bool = False
) -> None:
    """`aliases` pairs another name with its subject's. A subject that is given by its alias is stored by its name."""
    known = {tuple(row) for row in db.rows("SELECT folded, alias_of FROM subjects WHERE fact = ?", fact_id)}
    rows: list[tuple[str, str | None]] = [(name if as_given else name_for(db, name), None) for name in about]
    rows += [(alias, plain(name_for(db, name))) for alias, name in aliases if plain(alias) != plain(name)]
    for name, alias_of in rows:
        if (plain(name), alias_of) not in known:
            known.add((plain(name), alias_of))
            db.insert("subjects", fact=fact_id, name=one_line(name), folded=plain(name), alias_of=alias_of)


def find(db: Database, name: str) -> Subject:
    """All that is known under a name or an alias. An alias of several, such as "my sister", gives the facts of all."""
    with db.read():
        others = meant_by(db, name)
        meant = {plain(name), *others}
        about = f"id IN (SELECT fact FROM subjects WHERE folded IN {ANY} AND alias_of IS NULL)"
        found = list(facts.where(db, f"{about} ORDER BY coalesce(day, valid_from), seq", listed(meant)))
        aliases = db.column(f"SELECT name FROM ({_ALIASES}) WHERE alias_of IN {ANY}", stamp(), listed(meant))
        aliases = [alias for alias in dict.fromkeys(aliases) if len(meant_by(db, alias)) == 1]
        meanings = tuple(name_for(db, each) for each in others) if len(others) > 1 else ()
        names = (
            [name.strip()]
            if meanings
            else [*(name_for(db, each) for each in others), name_for(db, name.strip()), name.strip(), *aliases]
        )
    first, *rest = (each for i, each in enumerate(names) if plain(each) not in map(plain, names[:i]))
    now = local(stamp())
    held = [fact for fact in found if fact.valid_to is None or fact.valid_to > now]
    return Subject(
        first,
        tuple(rest),
        tuple(fact for fact in held if fact.kind != "event"),
        tuple(fact for fact in held if fact.kind == "event"),
        tuple(fact for fact in found if fact not in held),
        meanings=meanings,
    )


def named_in(db: Database, text: str, limit: int | None = 300) -> list[str]:
    """The names and aliases in the first `limit` words of a text, in the plural or as a verb too."""
    text = one_line(spelling.plain(text))
    words = list(_WORD.finditer(text))[:limit]
    runs = {text[first.start() : last.end()] for i, first in enumerate(words) for last in words[i : i + _LONGEST]}
    runs |= {run[:-1] for run in runs if run.endswith("s")} | {f"{run}s" for run in runs}
    runs |= {activity for word in words for activity in english.gerunds(word[0])}
    return db.column(f"SELECT DISTINCT folded FROM subjects WHERE folded IN {ANY}", listed(runs))


def meant_in(db: Database, text: str) -> list[str]:
    """The first few subjects that a text names, longest name first, with aliases resolved."""
    meant = {name for written in named_in(db, text) for name in meant_by(db, written) or [written]}
    return sorted(meant, key=lambda name: (-len(name), name))[:3]


def is_of_the_user(text: str) -> bool:
    """Whether a sentence is about the user, as "The user lives in Ghent" is and "The user's brother…" is not."""
    return bool(_OF_THE_USER.match(text))


def is_told_of(text: str, about: Sequence[str]) -> bool:
    """Whether a sentence is about its first subject by name: "Sam lives in Leeds", and not "Lives in Leeds"."""
    if not about or is_of_the_user(text) or about[0].islower():
        return False
    if (found := spelling.naming(about[0]).search(written := spelling.plain(text))) is None:
        return False
    opening = written[: found.start()]
    return not opening or bool(_KIN.match(text) and len(_WORD.findall(opening)) <= 6 and not _PREDICATE.search(opening))


def is_told_of_kin(text: str, about: Sequence[str]) -> bool:
    """Whether a sentence opens with its first subject as the user's: "The user's mother lives in Hull"."""
    opening = _KIN.match(text)
    return bool(opening and about and spelling.naming(about[0]).match(spelling.plain(text[opening.end() :])))


def completed(db: Database, name: str) -> str:
    """The one subject whose name has these words, such as "boat restoration" for "the boat". Or else the name."""
    words = informative_words(name)
    if not words or exists(db, name) or meant_by(db, name):
        return name
    having = [other for other in counts(db) if words <= informative_words(other)]
    return having[0] if len(having) == 1 else name


def exists(db: Database, name: str) -> bool:
    return bool(db.value("SELECT 1 FROM subjects WHERE folded = ? AND alias_of IS NULL LIMIT 1", plain(name)))


def latest(db: Database, count: int) -> list[tuple[str, int, str]]:
    """The subjects with the latest news. Each is a fact that is not sensitive, its place in that fact, and its name."""
    found: dict[str, tuple[str, int, str]] = {}
    about = "id IN (SELECT fact FROM subjects WHERE alias_of IS NULL ORDER BY seq DESC LIMIT 2000)"
    open_to_all = f"{about} AND {HOLDS} AND project IS NULL AND (pinned OR (sensitive IS NOT 1 AND importance >= 0))"
    for fact in facts.where(db, f"{open_to_all} ORDER BY seq DESC", stamp()):
        for place, name in enumerate(fact.about):
            found.setdefault(plain(name), (fact.id, place, name))
        if len(found) >= count:
            break
    return list(found.values())


def counts(db: Database) -> dict[str, int]:
    """Each subject with the number of its facts and events, most first."""
    sql = "SELECT min(name), count(*) FROM subjects WHERE alias_of IS NULL GROUP BY folded ORDER BY 2 DESC, folded"
    return {row[0]: row[1] for row in db.rows(sql)}


def meant_by(db: Database, alias: str) -> list[str]:
    """The subjects that an alias stands for. A fact such as "Mei is the user's sister" counts as giving one."""
    if meant := db.column(f"SELECT DISTINCT alias_of FROM ({_ALIASES}) WHERE folded = ?2", stamp(), plain(alias)):
        return meant
    if plain(alias) == one_line(spelling.plain(alias)) and alias.isascii():
        return []
    relation = re.compile(rf"(?:user['’]s|my) (?:\w+ )?{re.escape(plain(alias))}\b|的{re.escape(plain(alias))}")
    core = facts.where(db, f"kind = 'core' AND {HOLDS}", stamp())
    return [
        plain(fact.about[0]) for fact in core if len(fact.about) == 1 and relation.search(spelling.plain(fact.text))
    ]


def name_for(db: Database, name: str) -> str:
    """How the subject that a name or an alias means is written."""
    meant = db.column(f"SELECT DISTINCT alias_of FROM ({_ALIASES}) WHERE folded = ?2", stamp(), plain(name))
    sql = "SELECT name FROM subjects WHERE folded = ? AND alias_of IS NULL LIMIT 1"
    known: str | None = db.value(sql, plain(name)) or (db.value(sql, meant[0]) if len(meant) == 1 else None)
    return known or name
