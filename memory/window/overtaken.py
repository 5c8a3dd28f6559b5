"""The notes of a digest that were overtaken elsewhere: by a newer version of a fact, or by a todo that is done."""

from collections.abc import Sequence
from datetime import datetime

from hitherto.memory.language.terms import stems
from hitherto.memory.recall import replacement
from hitherto.memory.recall.redundancy import THE_USER
from hitherto.memory.records import facts, provenance
from hitherto.memory.records.digest_notes import StoredNote
from hitherto.memory.records.facts import Fact
from hitherto.memory.records.todos import Todos
from hitherto.memory.storage.database import Database
from hitherto.memory.times import stamp

_LATEST = 200  # replaced facts, and finished todos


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
    for old in facts.where(store, f"valid_to <= ? ORDER BY valid_to DESC LIMIT {_LATEST}", stamp(now)):
        said = stems(old.text) - THE_USER
        telling = [note for note in notes if _overlap(said, words[note.id]) >= (0.25 if _kin(old, note) else 0.5)]
        if not telling or (new := replacement.successor(store, old, now)) is None:
            continue
        gone, come = said - stems(new.text), stems(new.text) - said - THE_USER
        for note in telling:
            if (old.kind == "task" and note.kind == "tasks") or _tells_the_old(words[note.id], gone, come):
                found[note.id] = new.id
    return found


def is_sensitive(store: Database, note: StoredNote) -> bool:
    """Whether a note repeats a sensitive fact that came from the same messages."""
    told = facts.by_ids(store, provenance.derived(store, note.note.sources)) if note.note.sources else []
    private = (fact for fact in told if fact.sensitive and not fact.pinned)
    return any(_overlap(stems(fact.text) - THE_USER, stems(note.text)) >= 0.25 for fact in private)


def _tells_the_old(words: set[str], gone: set[str], come: set[str]) -> bool:
    """Whether a note states a fact's old version and not its new one. A changed number settles that alone."""
    figures = {word for word in gone if word[0].isdigit()}
    return bool(words & (figures or gone)) and not (come and come <= words)


def _kin(fact: Fact, note: StoredNote) -> bool:
    return not set(fact.sources).isdisjoint(note.note.sources)


def _overlap(wanted: set[str], words: set[str]) -> float:
    return len(wanted & words) / (len(wanted) or 1)
