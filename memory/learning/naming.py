"""Giving a fact its subjects, so that one subject has one page and two people never share one."""

from collections.abc import Sequence

from anyascii import anyascii

from hitherto.memory.language.analysis import script_of
from hitherto.memory.learning.matching import Closeness
from hitherto.memory.records import subject_edits, subjects
from hitherto.memory.storage.database import Database

TRANSLATION = 0.92  # the closeness from which topics in two scripts are taken for one subject
_COMPARED = 300  # subjects


def name_subjects(
    db: Database, fact_id: str, about: Sequence[str], aliases: Sequence[str], closeness: Closeness
) -> None:
    names = [_known_as(db, name, closeness) for name in about]
    pairs = [(written, name) for written, name in zip(about, names, strict=True) if written != name]
    for alias in aliases if names else ():
        if not subjects.exists(db, alias):
            pairs += [(alias, names[0])] if subjects.plain(alias) not in map(subjects.plain, names) else []
        elif script_of(alias) != script_of(names[0]) and not subject_edits.are_apart(db, alias, names[0]):
            subjects.add(db, fact_id, names[:1])
            subject_edits.merge(db, names[0], into=alias)
            names[0] = alias
    subjects.add(db, fact_id, names, pairs)


def _known_as(db: Database, name: str, closeness: Closeness) -> str:
    """The subject that a new name is a translation of, or else the name."""
    if subjects.exists(db, name) or subjects.meant_by(db, name):
        return name
    others = [other for other in list(subjects.counts(db))[:_COMPARED] if script_of(other) != script_of(name)]
    scored = [
        (_likeness(name, other, closeness), other) for other in others if not subject_edits.are_apart(db, name, other)
    ]
    best, other = max(scored, default=(0, name))
    return other if best >= TRANSLATION else name


def _likeness(one: str, other: str, closeness: Closeness) -> float:
    """How likely two names in different scripts are one subject.

    Proper names must sound alike, and topics mean alike.
    """
    if one[0].isupper() or other[0].isupper():
        return float(_romanised(one) == _romanised(other))
    return closeness(one, other)


def _romanised(name: str) -> str:
    return "".join(filter(str.isalnum, anyascii(name))).lower()
