"""What in the picture of the user may be stale, duplicated or in conflict. Code finds it, and the user decides."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import combinations
from typing import Literal

import numpy as np

from hitherto.memory.classifiers.classify import classify
from hitherto.memory.embedding.embedder import Embedder, Vectors
from hitherto.memory.learning import matching
from hitherto.memory.recall import classification
from hitherto.memory.recall.redundancy import particulars
from hitherto.memory.records import facts, log, subject_edits, subjects
from hitherto.memory.records.facts import HOLDS, Fact
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.times import local, stamp

Reason = Literal["proposal", "stale", "conflict", "duplicate", "import", "same subject"]
IMPORTED_INSTRUCTIONS = "chatgpt_instructions"  # the key that the importer gives them
DUPLICATE, CONFLICT, SAME_NAME = 0.85, 0.72, 0.9  # closeness
_SURE = 0.7  # the chance from which a fact counts as tied to a home or a job
_USUAL_KEYS = {"home_city": "home", "employer": "job"}  # which the prompts suggest
_LATEST = 2000  # facts that are compared
_SERIES = 3  # a fact that is close to more others than this is one of a series, such as a list of shelves
_OLD_TASK = timedelta(days=60)


@dataclass(frozen=True)
class Doubt:
    id: str
    reason: Reason
    text: str
    why: str  # in a sentence for the user, with the other fact if there is one
    other: str | None = None  # the id of that fact, or the name of the other subject


def about_facts(db: Database, model: Embedder) -> Iterator[Doubt]:
    held = list(
        facts.where(db, f"{HOLDS} AND kind != 'event' AND expires IS NULL ORDER BY seq DESC LIMIT {_LATEST}", stamp())
    )
    if not held:
        return
    rows = db.rows(f"SELECT id, reviewed_at FROM facts WHERE id IN {ANY} AND reviewed_at", listed(f.id for f in held))
    reviewed = {item: local(at) for item, at in rows}
    made = classification.vectors_of_facts(db, model, held)
    chances = classify(model, "ties", made)
    ties = {
        fact.id: next((tie for tie in chances if chances[tie][place] >= _SURE), "untied")
        for place, fact in enumerate(held)
    }
    ties |= {fact.id: _USUAL_KEYS[fact.key] for fact in held if fact.key in _USUAL_KEYS}
    for doubt, since in (*_pairs(model, held, made, ties), *_stale(db, held, ties)):
        if doubt.id not in reviewed or reviewed[doubt.id] < since:
            yield doubt


def about_imports(db: Database) -> Iterator[Doubt]:
    """Imported facts that belong in the profile, which only the user can put them in."""
    wanted = f"importance >= {classification.IDENTITY} OR key IN ('{IMPORTED_INSTRUCTIONS}', 'chatgpt_profile')"
    waiting = f"{HOLDS} AND origin = 'import' AND NOT pinned AND reviewed_at IS NULL AND ({wanted})"
    for fact in facts.where(
        db,
        f"{waiting} AND (kind = 'fact' OR key = ?2) ORDER BY importance DESC LIMIT 50",
        stamp(),
        IMPORTED_INSTRUCTIONS,
    ):
        place = "an instruction for every conversation" if fact.key == IMPORTED_INSTRUCTIONS else "part of your profile"
        yield Doubt(fact.id, "import", fact.text, f"It was imported. Accept to make it {place}.")


def about_subjects(db: Database, model: Embedder) -> Iterator[Doubt]:
    names = list(subjects.counts(db))[:200]
    for one, other in combinations(names, 2):
        words, others = (set(subjects.plain(name).split()) for name in (one, other))
        longer = one[0].isupper() and other[0].isupper() and (words < others or others < words)  # Ana, and Ana Silva
        topics = not (one[0].isupper() and other[0].isupper())  # two people's names are close without being the same
        if (
            longer or (topics and classification.closeness(model, one, other) >= SAME_NAME)
        ) and not subject_edits.are_apart(db, one, other):
            why = f"It may be the same as “{one}”. Accept to merge them."
            yield Doubt(subject_edits.pair_id(one, other), "same subject", other, why, one)


def _pairs(
    model: Embedder, held: Sequence[Fact], made: Vectors, ties: dict[str, str]
) -> Iterator[tuple[Doubt, datetime]]:
    """The older of two facts that say the same, or that can hardly both be true."""
    close = model.closeness(made @ made.T) * ~np.eye(len(held), dtype=bool)
    series = (close >= CONFLICT).sum(axis=1) > _SERIES
    homes = np.array([ties[fact.id] == "home" and _owner(fact) is None for fact in held])
    alike = ((close >= CONFLICT) & ~series & ~series[:, None]) | (homes & homes[:, None])
    for first, second in zip(*np.nonzero(np.triu(alike, 1)), strict=True):
        old, new = sorted((held[first], held[second]), key=lambda fact: fact.valid_from)
        together = old.source is not None and old.source == new.source
        if (old.project, _owner(old)) != (new.project, _owner(new)) or matching.is_another_allergy(old.text, new.text):
            continue
        if particulars(old.text) == particulars(new.text) and close[first, second] >= DUPLICATE:
            yield Doubt(old.id, "duplicate", old.text, f"It says much the same as “{new.text}”", new.id), new.valid_from
        elif (
            not together
            and particulars(old.text) != particulars(new.text)
            and not matching.says_all(new.text, old.text)
        ):
            yield (
                Doubt(
                    old.id,
                    "conflict",
                    old.text,
                    f"Later came “{new.text}”. Reject to end this one, or accept to keep both.",
                    new.id,
                ),
                new.valid_from,
            )


def _stale(db: Database, held: Sequence[Fact], ties: dict[str, str]) -> Iterator[tuple[Doubt, datetime]]:
    """What a move or a new job may have ended, and tasks that nobody has spoken of for long."""
    personal = [fact for fact in held if not fact.project]
    for tie in ("home", "job"):
        own = sorted(
            (fact for fact in personal if ties[fact.id] == tie and _owner(fact) is None),
            key=lambda fact: fact.valid_from,
        )
        earlier = [*own[:-1], *facts.history(db, own[-1].id)[:-1]] if own else []
        left = {subjects.plain(name) for fact in earlier for name in fact.about}
        left -= {subjects.plain(name) for fact in own[-1:] for name in fact.about}
        for fact in personal if earlier else ():
            tied = ties[fact.id] == f"tied_to_{tie}" or (
                _owner(fact) is None and left & set(map(subjects.plain, fact.about))
            )
            if tied and fact not in own and _last_told(db, fact) < own[-1].valid_from:
                yield (
                    Doubt(fact.id, "stale", fact.text, f"It dates from before “{own[-1].text}”", own[-1].id),
                    own[-1].valid_from,
                )
    long_ago = datetime.now().astimezone() - _OLD_TASK
    for fact in held:
        if fact.kind == "task" and (told := _last_told(db, fact)) < long_ago:
            yield Doubt(fact.id, "stale", fact.text, f"It has been open since {told:%Y-%m-%d}."), long_ago


def _owner(fact: Fact) -> str | None:
    return subjects.plain(fact.about[0]) if subjects.is_told_of(fact.text, fact.about) else None


def _last_told(db: Database, fact: Fact) -> datetime:
    sources = filter(None, (log.find(db, source) for source in fact.sources[-3:]))
    return max([fact.valid_from, *(message.at for message in sources)])
