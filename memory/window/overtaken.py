"""The notes of a digest that were overtaken elsewhere: by a newer version of a fact, or by a todo that is done."""

import json
import sqlite3
from collections.abc import Sequence, Set
from datetime import datetime
from functools import lru_cache

from hitherto.memory.language.terms import stems
from hitherto.memory.recall import replacement
from hitherto.memory.recall.redundancy import THE_USER
from hitherto.memory.records import facts, provenance
from hitherto.memory.records.digest_notes import StoredNote
from hitherto.memory.records.todos import Todos
from hitherto.memory.storage.database import Database
from hitherto.memory.times import stamp

_LATEST = 200  # replaced facts, and finished todos
_ALIKE, _AKIN = 0.5, 0.25  # the share of a fact's words that a note has, and if both came from one message
_REPLACED = f"""SELECT id, text, {provenance.sources_of("facts.id")} FROM facts
WHERE valid_to <= ? ORDER BY valid_to DESC LIMIT ?"""


def find(store: Database, notes: Sequence[StoredNote]) -> dict[str, str]:
    """For each note that is out of date, the id of the fact or todo that made it so."""
    if not notes:
        return {}
    now, found = datetime.now().astimezone(), {}
    words = {note.id: stems(note.text) for note in notes}
    for todo in Todos(store).last_finished(_LATEST):
        task = stems(todo.text)
        for note in (note for note in notes if note.kind == "tasks" and todo.done_at and note.at <= todo.done_at):
            if not todo.repeat and _overlap(task, words[note.id]) >= (0.3 if todo.source in note.note.sources else 0.7):
                found[note.id] = todo.id
    for item, telling in _telling(tuple(store.rows(_REPLACED, stamp(now), _LATEST)), tuple(notes)).items():
        old = next(iter(facts.by_ids(store, [item])), None)
        if old is None or (new := replacement.successor(store, old, now)) is None:
            continue
        said = stems(old.text) - THE_USER
        gone, come = said - stems(new.text), stems(new.text) - said - THE_USER
        for note in telling:
            if (old.kind == "task" and note.kind == "tasks") or _tells_the_old(words[note.id], gone, come):
                found[note.id] = new.id
    return found


def is_sensitive(store: Database, note: StoredNote) -> bool:
    """Whether a note repeats a sensitive fact that came from the same messages."""
    told = facts.by_ids(store, provenance.derived(store, note.note.sources)) if note.note.sources else []
    private = (fact for fact in told if fact.sensitive and not fact.pinned)
    return any(_overlap(stems(fact.text) - THE_USER, stems(note.text)) >= _AKIN for fact in private)


@lru_cache(maxsize=8)  # every turn asks, and the answer seldom changes
def _telling(replaced: tuple[sqlite3.Row, ...], notes: tuple[StoredNote, ...]) -> dict[str, list[StoredNote]]:
    """The notes that may tell each replaced fact, for those that have any."""
    found, words = {}, [stems(note.text) for note in notes]
    for item, text, sources in replaced:
        said, came_from = stems(text) - THE_USER, set(json.loads(sources))
        least = (_ALIKE if came_from.isdisjoint(note.note.sources) else _AKIN for note in notes)
        if telling := [
            note for note, has, share in zip(notes, words, least, strict=True) if _overlap(said, has) >= share
        ]:
            found[item] = telling
    return found


def _tells_the_old(words: Set[str], gone: Set[str], come: Set[str]) -> bool:
    """Whether a note states a fact's old version and not its new one. A changed number settles that alone."""
    figures = {word for word in gone if word[0].isdigit()}
    return bool(words & (figures or gone)) and not (come and come <= words)


def _overlap(wanted: Set[str], words: Set[str]) -> float:
    return len(wanted & words) / (len(wanted) or 1)
