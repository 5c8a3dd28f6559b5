"""Which known fact a claim repeats or changes. A model proposes that, and these rules have the last word."""

import re
from collections.abc import Callable, Iterator

from hitherto.memory.language.terms import stems
from hitherto.memory.learning.checks import Claim
from hitherto.memory.recall.classification import VITAL
from hitherto.memory.recall.redundancy import THE_USER, has_most_of, particulars
from hitherto.memory.records import facts, provenance, subjects, undecided
from hitherto.memory.records.facts import Fact
from hitherto.memory.records.undecided import Undecided
from hitherto.memory.storage.database import Database
from hitherto.memory.text import LIMITS, gist
from hitherto.memory.tokens import is_common_word

Closeness = Callable[[str, str], float]  # of two texts in meaning, from 0 to 1
PARAPHRASE = 0.8
REJECTIONS = 200  # of the latest, that a claim is compared with
_ALLERGY = re.compile(r"al+erg|al+érg|intol[eé]ran|[过過]敏|不耐|аллерг|алерг|アレルギ|알레르기|حساسية", re.IGNORECASE)
_ALLERGY_WORD = re.compile(rf"[a-z]*(?:{_ALLERGY.pattern})[a-z]*", re.IGNORECASE)
_DENIAL = re.compile(r"\b(?:not|no|never)\b|n['’]t\b|[不没]")


def history(db: Database, claim: Claim) -> list[Fact]:
    """The versions of the fact that a claim changes or repeats, if there is one that it may."""
    alike = db.column(
        "SELECT id FROM facts WHERE gist = ? AND day IS ? ORDER BY valid_from DESC", gist(claim.text), claim.day
    )
    for name in filter(None, (claim.replaces, *_keys(claim), *alike)):
        versions = [fact for fact in facts.history(db, name, claim.project) if fact.project == claim.project]
        if versions and (name in alike or _may_continue(db, claim, versions, named=name == claim.replaces)):
            return versions
    return []


def key_for(db: Database, claim: Claim) -> str | None:
    """The key for a new fact, or None if it is taken. A key about somebody else is prefixed with their name."""
    key = None if claim.end else next(_keys(claim), None)
    return key if key and not facts.lineage_of(db, key, claim.project) else None


def twin(db: Database, claim: Claim) -> Fact | None:
    """A fact from the same message that says as much already: the model saved it, or an earlier reading found it."""
    told = [fact for fact in facts.by_ids(db, provenance.derived(db, claim.sources)) if fact.project == claim.project]
    told.sort(key=lambda fact: gist(fact.text) != gist(claim.text))
    return next((fact for fact in told if says_all(fact.text, claim.text) and same_day(fact, claim)), None)


def rejection(db: Database, claim: Claim, closeness: Closeness) -> tuple[Undecided, bool] | None:
    """What the user rejected that a claim says again, and whether that is sure or only likely."""
    rejected = undecided.where(db, "state = 'rejected' AND gist = ? AND day IS ?", gist(claim.text), claim.day)
    rejected += undecided.where(db, f"state = 'rejected' AND day IS ? ORDER BY at DESC LIMIT {REJECTIONS}", claim.day)
    alike = [each for each in rejected if particulars(each.text) == particulars(claim.text)]
    for each in alike:
        if _words(each.text) == _words(claim.text):
            return each, True
    for each in alike:
        if says_all(claim.text, each.text) or closeness(each.text, claim.text) >= PARAPHRASE:
            return each, not set(each.sources).isdisjoint(claim.sources)
    return None


def says_all(text: str, other: str) -> bool:
    """Whether a text has every word that another one tells."""
    return has_most_of(text, other) and _DENIAL.findall(text) == _DENIAL.findall(other)


def is_another_allergy(one: str, other: str) -> bool:
    """Whether `other` is a separate allergy from `one`, and so must not replace it."""
    if not (_ALLERGY.search(one) and _ALLERGY.search(other)):
        return False
    first, second = (_words(_ALLERGY_WORD.sub(" ", text)) for text in (one, other))
    return not (first <= second or (second <= first and bool(_DENIAL.search(other))))


def owner(claim: Claim) -> str | None:
    """The subject that a claim belongs to, or None if it is about the user."""
    if not claim.about or subjects.is_of_the_user(claim.text):
        return None
    anothers = subjects.is_told_of(claim.text, claim.about) or subjects.is_told_of_kin(claim.text, claim.about)
    if claim.kind in ("core", "instruction") and not anothers:
        return None
    return subjects.plain(claim.about[0])


def _keys(claim: Claim) -> Iterator[str]:
    """The keys under which an earlier version of this claim may be stored, most specific first."""
    if claim.key is None:
        return
    if owner(claim):
        for name in (re.sub(r"\W+", "_", subjects.plain(name)) for name in claim.about):
            named = name.partition("_")[0] in claim.key.lower()
            yield claim.key if named else f"{name}_{claim.key}"[: LIMITS["key"]]
    yield claim.key


def _may_continue(db: Database, claim: Claim, versions: list[Fact], *, named: bool) -> bool:
    """Whether a claim may replace this fact. `named` is true if the model gave its id, and not just the same key."""
    old = next((fact for fact in reversed(versions) if fact.valid_from <= claim.said), versions[0])
    if any(gist(fact.text) == gist(claim.text) and same_day(fact, claim) for fact in versions):
        return True
    if claim.kind == "event" and old.kind not in ("event", "task"):
        return False
    if claim.end and not old.expires:  # it lies over a lasting fact
        return False
    if not named and _is_vital(db, old) and not _rare_words(old.text) <= _words(claim.text):
        return False  # a second medicine, filed under the key of the first
    return not is_another_allergy(old.text, claim.text) and _same_owner(claim, old, named=named)


def _same_owner(claim: Claim, old: Fact, *, named: bool) -> bool:
    theirs, whose = {subjects.plain(name) for name in old.about}, owner(claim)
    mentioned = stems(f"{old.text} {(old.key or '').replace('_', ' ')}")
    old_is_anothers = subjects.is_told_of(old.text, old.about)
    if whose is None:
        return not old_is_anothers or subjects.plain(old.about[0]) in map(subjects.plain, claim.about)
    if subjects.is_told_of(claim.text, claim.about):  # "Sam lives in Ghent" shares a subject with the user's own home
        return (
            whose in theirs
            or stems(whose) <= mentioned
            or (named and old_is_anothers)
            or (old.kind != "core" and _shares_a_topic(claim, theirs))
        )
    return named or not theirs.isdisjoint(map(subjects.plain, claim.about)) or stems(whose) <= mentioned


def _shares_a_topic(claim: Claim, theirs: set[str]) -> bool:
    """Whether a claim shares a lower-case topic with a fact, as two builders' quotes share "kitchen"."""
    return any(
        subjects.plain(name) in theirs and not name[0].isupper() and claim.kind != "core" for name in claim.about
    )


def same_day(fact: Fact, claim: Claim) -> bool:
    """Whether a fact and a claim have the same date, compared as exactly as the vaguer of the two."""
    if not fact.when or not claim.day or claim.precision == "none":
        return (fact.kind == "event") == (claim.kind == "event") or fact.origin != "learned"
    length = min(len(fact.when), {"month": 7, "year": 4}.get(claim.precision, 10))
    return fact.when[:length] == claim.day[:length]


def _words(text: str) -> frozenset[str]:
    return stems(text) - THE_USER


def _rare_words(text: str) -> frozenset[str]:
    return _words(" ".join(word for word in re.findall(r"[^\W\d]{2,}", text) if not is_common_word(word.lower())))


def _is_vital(db: Database, fact: Fact) -> bool:
    return bool(db.value("SELECT importance >= ? FROM facts WHERE id = ?", VITAL, fact.id))
