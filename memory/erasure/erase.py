"""Erasure: removing something and all its copies from the rows, in one transaction. `scrub` then cleans the files."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from hitherto.memory.erasure import copies, redact, scrub
from hitherto.memory.erasure.copies import Copies
from hitherto.memory.errors import InputError
from hitherto.memory.index import passages
from hitherto.memory.messages import Message, text_of
from hitherto.memory.records import digests, frames, log, notes
from hitherto.memory.records.facts import Fact
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.storage.home import automatic_backups
from hitherto.memory.text import clip, one_line
from hitherto.memory.times import stamp

CAVEAT = "Erasure cannot reach paraphrases, your own backups and exports, or what a provider has already received."
DELAYED = (
    "Erased from the store, but the bytes are still on disk, most likely because another program is reading it. "
    "hitherto finishes the scrub by itself once it can."
)
_KEPT = "These facts stay, though they came from the same messages or have the same words"
_SHOWN = 20


@dataclass(frozen=True, kw_only=True)
class Erasure:
    """What an erasure removed, or would remove."""

    sessions: Sequence[str] = ()
    facts: Sequence[Fact] = ()
    messages: Sequence[Message] = ()  # erased whole
    copies: Sequence[Message] = ()  # kept, without the part that was a copy
    recalls: int = 0  # turns that keep their words, and lose the memories that were attached to them
    titles: Sequence[str] = ()  # the names of the sessions whose title had a copy
    todos: Sequence[str] = ()
    plans: int = 0
    digests: int = 0
    backups: Sequence[str] = ()
    kept: Sequence[Fact] = ()  # other facts that were saved from the erased messages, or have the erased words
    pending: bool = False  # the rows are gone, but the scrub of the files was delayed and will be finished later

    def describe(self) -> str:
        """The preview that a person approves."""
        sections = {
            "Sessions": list(self.sessions),
            "Facts": [f"{fact.id}  {fact.text}" for fact in self.facts],
            "Messages, whole": [_line(message) for message in self.messages],
            "Copies, cut out of these messages": [_line(message) for message in self.copies],
            "Titles of sessions": list(self.titles),
            "Todos": list(self.todos),
            "Automatic backups": list(self.backups),
        }
        lines = ["This will erase:", *(line for title, items in sections.items() for line in _section(title, items))]
        lines += [f"Recalled copies, attached to later turns: {self.recalls}"] * bool(self.recalls)
        lines += [f"Plans: {self.plans}"] * bool(self.plans)
        lines += [f"Digests over any of those: {self.digests}"] * bool(self.digests)
        kept = _section(_KEPT, [f"{fact.id}  {fact.text}" for fact in self.kept])
        return "\n".join(lines + kept)


def forget(db: Database, target: str | None, matching: str | None, *, dry_run: bool) -> Erasure:
    if (target is None) == (matching is None):
        raise InputError("Give either the id of what to forget, or matching= with some text.")
    with db.read() if dry_run else db.write():
        found = copies.of_text(db, matching) if matching is not None else copies.of_target(db, target or "")
        erasure = _summary(db, found)
        if not dry_run:
            _remove(db, found)
            _retitle(db, found)
            _reframe(db, found)
            scrub.schedule(db)
    return erasure


def _summary(db: Database, found: Copies) -> Erasure:
    saved = db.rows(f"SELECT * FROM facts WHERE source IN {ANY} ORDER BY seq", listed(found.messages))
    edits = found.edits.values()
    edited = [old for old, new in edits if redact.without_thinking(old) != replace(new, preface=old.preface)]
    return Erasure(
        sessions=found.sessions,
        facts=found.facts,
        messages=sorted(found.messages.values(), key=lambda message: message.seq),
        copies=sorted(edited, key=lambda message: message.seq),
        recalls=sum(old.preface != new.preface for old, new in edits),
        titles=found.titled,
        todos=list(found.todos.values()),
        plans=len(found.plans),
        digests=len(found.digests),
        backups=[path.name for path in automatic_backups(db.path.parent)],
        kept=[fact for fact in dict.fromkeys([*map(Fact.from_row, saved), *found.alike]) if fact not in found.facts],
    )


def _remove(db: Database, found: Copies) -> None:
    gone = [*(fact.id for fact in found.facts), *found.messages, *found.digests, *found.todos]
    passages.remove(db, gone)
    for table in ("facts", "todos"):
        db.run(f"DELETE FROM {table} WHERE id IN {ANY}", listed(gone))
    db.run(f"DELETE FROM plans WHERE seq IN {ANY}", listed(found.plans))
    db.run(f"UPDATE facts SET source = NULL WHERE source IN {ANY}", listed(found.messages))
    gone += db.column(f"DELETE FROM sessions WHERE name IN {ANY} RETURNING id", listed(found.sessions))
    db.run("INSERT OR IGNORE INTO tombstones SELECT value, ? FROM json_each(?)", stamp(), listed(gone))
    for message in found.messages.values():
        if message.session not in found.sessions:
            log.rewrite(db, replace(redact.skeleton(message), searchable=False))
    for _, after in found.edits.values():
        log.rewrite(db, after)


def _retitle(db: Database, found: Copies) -> None:
    for name, *about in db.rows(f"SELECT name, title, source FROM sessions WHERE name IN {ANY}", listed(found.titled)):
        db.run("UPDATE sessions SET title = ?, source = ? WHERE name = ?", *found.quotes.redact(about), name)
    for prefix, system in db.rows("SELECT id, system FROM prefixes"):  # kept only to show what was sent
        db.run("UPDATE prefixes SET system = ? WHERE id = ?", found.quotes.redact(system), prefix)


def _reframe(db: Database, found: Copies) -> None:
    """Write the digests again, and start a new frame wherever the window has changed under signed thinking."""
    changed = {message.session for message in (*found.messages.values(), *(after for _, after in found.edits.values()))}
    changed |= {*found.plans.values(), *(stale.session for stale in found.digests.values())}
    erased_facts = {fact.id for fact in found.facts}
    for session in db.column("SELECT DISTINCT session FROM frames"):
        frame = frames.latest(db, session)
        if stale := [old for old in found.digests.values() if old.session == session]:
            # The budget is not known here, so the new notes get the room that the old ones took.
            room = _bytes(notes.render(digests.notes(db, frame.notes))) + 50
            for old in sorted(stale, key=lambda old: old.last):
                digests.write_again(db, old)
            frame = replace(frame, notes=notes.merge(digests.standing(db, session), room, _bytes))
        if session in changed or not erased_facts.isdisjoint(frame.profile):
            frames.add(db, session, frame)


def _bytes(text: str) -> int:
    return len(text.encode())


def _line(message: Message) -> str:
    return f"{message.id}  {message.at:%Y-%m-%d} {message.origin}: {text_of(message.content)}"


def _section(title: str, items: Sequence[str]) -> list[str]:
    shown = [f"  {clip(one_line(item), 400)}" for item in items[:_SHOWN]]
    more = [f"  and {len(items) - _SHOWN} more"] * (len(items) > _SHOWN)
    return [f"{title} ({len(items)}):", *shown, *more] if items else []
