"""Erasure: removing something and all its copies from the rows, in one transaction. `scrub` then cleans the files."""

from collections.abc import Collection
from dataclasses import replace

from hitherto.memory.erasure import bloom_filters, names, redact, related, scrub, targets, tracing
from hitherto.memory.erasure.preview import Erasure
from hitherto.memory.erasure.related import Similar
from hitherto.memory.erasure.targets import Target
from hitherto.memory.erasure.tracing import Changes
from hitherto.memory.errors import ChangedError, InputError, NotFoundError
from hitherto.memory.ids import derived_id, is_a
from hitherto.memory.index import passages
from hitherto.memory.messages import Message, text_of
from hitherto.memory.records import digests, facts, files, frames, log, provenance, tombstones, undecided
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.storage.home import automatic_backups

CHANGED = "What would be erased has changed since the preview, so nothing was erased. Look at it again."


def forget(
    db: Database,
    target: str | None,
    *,
    matching: str | None,
    about: str | None,
    also: Collection[str],
    expect: Erasure | str | None,
    dry_run: bool,
    similar: Similar,
) -> Erasure:
    if [target, matching, about].count(None) != 2:
        raise InputError("Give either the id of what to forget, or matching= with some text, or about= with a name.")
    if isinstance(also, str):
        raise InputError("also= takes a list of ids.")
    bloom_filters.complete(db)
    with db.read() if dry_run else db.write():
        meant = _target(db, target, matching, about)
        changes = tracing.follow(db, meant)
        if not changes and not (meant.is_subject and related.find(db, meant, changes, None)):
            raise NotFoundError(f"Nothing in the store {'names' if about else 'contains'} {meant.words!r}.")
        picked = [targets.picked(db, item) for item in also]
        everything = tracing.follow(db, meant, picked) if picked else changes
        if expect is not None and not _is_expected(changes, everything, also, expect):
            raise ChangedError(CHANGED)
        if not dry_run:
            if not everything:
                raise NotFoundError(f"Nothing surely names {meant.words!r}. Pick from what the preview offers.")
            erasure = _summary(db, meant, everything, None)
            _remove(db, everything)
            _retitle(db, everything)
            _reframe(db, everything)
            for name, new in everything.renamed.items():
                names.rename(db, name, new)
            scrub.schedule(db)
            return erasure
    return _summary(db, meant, everything, similar)  # outside the snapshot, since a search by meaning may write


def _target(db: Database, target: str | None, matching: str | None, about: str | None) -> Target:
    if matching is not None:
        return targets.matching(db, matching)
    return targets.about(db, about) if about is not None else targets.named(db, target or "")


def _is_expected(changes: Changes, everything: Changes, also: Collection[str], expect: Erasure | str) -> bool:
    """Whether an erasure stays within the approved preview, plus the items that were picked and their copies."""
    if isinstance(expect, Erasure):
        return all(mark in expect.marks or mark.partition(":")[0] in also for mark in _marks(changes))
    return expect in (Erasure(marks=_marks(each)).token for each in (changes, everything))


def _marks(changes: Changes) -> list[str]:
    whole = [*changes.sessions, *changes.facts, *changes.messages, *changes.notes, *changes.todos, *changes.findings]
    named = [derived_id("session", "name", name) for name in {*changes.titled, *changes.renamed}]
    return [*whole, *named, *(f"{item}:cut" for item in changes.edits), *(f"plan:{seq}" for seq in changes.plans)]


def _summary(db: Database, target: Target, changes: Changes, similar: Similar | None) -> Erasure:
    def only_attached(before: Message, after: Message) -> bool:
        return before.starts_turn and replace(after, recalled=before.recalled) == before

    edits = sorted(changes.edits.values(), key=lambda edit: edit[0].seq)
    copies = [(before, after) for before, after in edits if not only_attached(before, after)]
    recalled_in = [before for before, after in edits if before.preface != after.preface]
    return Erasure(
        sessions=[session.name for session in changes.sessions.values()],
        facts=list(changes.facts.values()),
        messages=sorted(changes.messages.values(), key=lambda message: message.seq),
        copies=[before for before, _ in copies],
        left={after.id: text_of(after.content) for _, after in copies},
        recalled_in=recalled_in,
        recalls=len(recalled_in),
        notes=sorted(changes.notes.values(), key=lambda note: note.seq),
        titles=changes.titled,
        renamed=changes.renamed,
        files=[file.name for file in _files(db, changes)],
        todos=list(changes.todos.values()),
        findings=list(changes.findings.values()),
        plans=len(changes.plans),
        digests=len({note.digest for note in changes.notes.values()}),
        backups=[path.name for path in automatic_backups(db.path.parent)],
        kept=related.kept(db, target, changes),
        related=related.find(db, target, changes, similar),
        marks=_marks(changes),
    )


def _files(db: Database, changes: Changes) -> list[files.File]:
    """The attached files whose bytes must be deleted, because some of their text is erased."""
    touched = {message.session for message in (*changes.messages.values(), *changes.cut)}
    return files.held_by(db, touched | {session.name for session in changes.sessions.values()})


def _remove(db: Database, changes: Changes) -> None:
    gone = [*changes.sessions, *changes.facts, *changes.messages, *changes.todos]
    gone += [item for item in provenance.derived(db, changes.facts) if is_a("fact", item)]  # an import's repeats
    gone += [item for item in provenance.derived(db, changes.sessions) if is_a("session", item)]  # a note's other ids
    files.erase(db, _files(db, changes))
    tombstones.add(db, gone)
    learned = (fact for fact in changes.facts.values() if fact.origin == "learned")
    tombstones.add(
        db, [tombstones.of_learning(source) for fact in learned for source in fact.sources if source not in gone]
    )
    provenance.remove(db, [*gone, *changes.notes])
    passages.remove(db, gone)
    facts.remove(db, changes.unlearned, revive=True)
    facts.remove(db, changes.facts.keys() - changes.unlearned, revive=False)
    undecided.remove(db, changes.findings)
    db.run(f"DELETE FROM todos WHERE id IN {ANY}", listed(changes.todos))
    db.run(f"DELETE FROM plans WHERE seq IN {ANY}", listed(changes.plans))
    emptied = {session.name for session in changes.sessions.values()}
    for name in emptied:
        passages.remove(db, db.column("SELECT id FROM digests WHERE session = ?", name))
        db.run("DELETE FROM sessions WHERE name = ?", name)
    for note in changes.notes.values():
        digests.strike(db, note)
    for message in changes.messages.values():
        if message.session not in emptied:
            log.rewrite(db, redact.skeleton(message))
    for _, after in changes.edits.values():
        log.rewrite(db, replace(after, kind="erased") if redact.says_nothing(after) else after)
    for digest in filter(None, {digests.covering(db, m.session, m.seq) for m in changes.messages.values()}):
        if next(log.between(db, digest.session, digest.first, digest.last), None) is None:
            digests.remove(db, digest)


def _retitle(db: Database, changes: Changes) -> None:
    for name in changes.titled:
        names.retitle(db, name, changes.quotes)
    for prefix, system in db.rows("SELECT id, system FROM prefixes"):  # kept only to show what was sent
        db.run("UPDATE prefixes SET system = ? WHERE id = ?", changes.quotes.redact(system), prefix)


def _reframe(db: Database, changes: Changes) -> None:
    """Start a new frame in each session whose window has changed, since its signed thinking is no longer valid."""
    edited = [*changes.messages.values(), *(after for _, after in changes.edits.values())]
    changed = {message.session for message in edited} | set(changes.plans.values())
    for session in db.column("SELECT DISTINCT session FROM frames"):
        frame = frames.latest(db, session)
        if session in changed or not changes.ids.union(changes.todos).isdisjoint(frame.references):
            frames.add(db, session, frame)
