"""Taking turns back. They stay in the transcript, marked as undone, and are never sent, recalled or learned from."""

from collections.abc import Sequence

from hitherto.memory.erasure import redact
from hitherto.memory.errors import NotFoundError
from hitherto.memory.index import passages
from hitherto.memory.messages import Message
from hitherto.memory.records import facts, frames, log, provenance, tombstones, undecided
from hitherto.memory.records.files import Files
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.text import encodable
from hitherto.memory.times import stamp
from hitherto.memory.window.session import Session


def take_back(session: Session, message_id: str | None = None, *, keep_question: bool = False) -> Message:
    """Undo the turn that began with this message and all later ones, or else the last turn. Returns its question.

    The facts and todos that came only from those turns go too, and what those facts had replaced holds again.
    With `keep_question` the user's message and its files stay, to be answered again.
    """
    db = session.db
    with db.write():
        asked = question(session, message_id)
        turns = [message for message in log.between(db, session.name, asked.seq) if message.kind != "erased"]
        kept = [m.id for m in turns if m.seq == asked.seq or _shows_file_of(db, m, asked)] if keep_question else []
        gone = [message.id for message in turns if message.id not in kept]
        files = Files(db)
        gone += [part.id for item in list(gone) for file in files.given_with(item) for part in files.parts(file)]
        sql = "UPDATE messages SET outcome = 'undone', reason = NULL, unread = NULL"
        db.run(f"{sql}, kind = iif(kind = 'said', 'aside', kind) WHERE id IN {ANY}", listed(gone))
        passages.remove(db, gone)
        if kept:
            _ask_again(db, asked, kept)
        made = _remove_what_came_from(db, asked, gone)
        _drop_copies(db, [*gone, *made])
        facts.renew_profile(db)
        session.journal.renew_window(asked, answering=keep_question)
    return asked


def question(session: Session, message_id: str | None = None) -> Message:
    """The user's message with this id, or else their last, unless it was undone."""
    db = session.db
    found = [log.find(db, encodable(message_id))] if message_id else log.backwards(db, session.name)
    for message in filter(None, found):
        stands = message.outcome != "undone" and message.kind != "erased"
        if stands and message.starts_turn and message.session == session.name:
            return message
    raise NotFoundError(f"This conversation has no {f'turn {message_id!r}' if message_id else 'turn'} to take back.")


def _shows_file_of(db: Database, message: Message, asked: Message) -> bool:
    return message.shows_file and log.turn_of(db, message)[0].id == asked.id


def _ask_again(db: Database, asked: Message, kept: Sequence[str]) -> None:
    db.run(f"UPDATE messages SET outcome = NULL, reason = NULL WHERE id IN {ANY}", listed(kept))
    db.run("UPDATE messages SET unread = 'new', read_to = 0 WHERE id = ? AND origin = 'user'", asked.id)
    log.set_recalled(db, asked.id, ())


def _remove_what_came_from(db: Database, asked: Message, gone: Sequence[str]) -> list[str]:
    """What the assistant saved has the question as its source, so it goes even when the question stays."""
    undone, began = set(gone), {*gone, asked.id}
    derived = provenance.derived(db, began)
    since = facts.where(db, f"id IN {ANY} AND saved_at >= ?", listed(derived), stamp(asked.at))
    within = {"learned": undone, "assistant": began, "tool": began}
    made = [fact.id for fact in since if set(fact.sources) <= within.get(fact.origin, set())]
    facts.remove(db, made, revive=True)
    tombstones.add(db, made)
    proposed = undecided.where(db, f"state = 'proposed' AND id IN {ANY}", listed(derived))
    undecided.remove(db, [each.id for each in proposed if set(each.sources) <= undone])
    db.run(f"DELETE FROM plans WHERE source IN {ANY}", listed(began))
    return made + db.column(f"DELETE FROM todos WHERE source IN {ANY} RETURNING id", listed(began))


def _drop_copies(db: Database, items: Sequence[str]) -> None:
    """They must not go on travelling with other turns that had recalled them."""
    for message in filter(None, (log.find(db, item) for item in provenance.derived(db, items))):
        if message.outcome != "undone":
            log.rewrite(db, redact.without_copies(message, [c for c in message.recalled if c.source in items]))
            frames.add(db, message.session, frames.latest(db, message.session))
