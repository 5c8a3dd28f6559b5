"""Erasure: finding everything that holds a copy of something, and removing it from the rows and from the disk."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hitherto.memory import facts
from hitherto.memory.database import ANY, Database, listed
from hitherto.memory.errors import NotFoundError
from hitherto.memory.facts import Fact
from hitherto.memory.messages import Message
from hitherto.memory.search import passages


@dataclass(frozen=True)
class Erasure:
    """What an erasure removed, or would remove."""

    facts: Sequence[Fact] = ()
    messages: Sequence[Message] = ()  # erased whole
    copies: Sequence[Message] = ()  # kept, without the part that was a copy
    sessions: Sequence[str] = ()
    digests: int = 0
    todos: Sequence[str] = ()
    plans: int = 0
    backups: Sequence[str] = ()
    pending: bool = False  # an open reader is delaying the scrub, which will be finished later


def forget(
    db: Database, target: str | None, matching: str | None, *, dry_run: bool, discard_index: Callable[[], None]
) -> Erasure:
    versions = facts.history(db, target or "")
    if not versions:
        raise NotFoundError(f"Nothing is stored under {target!r}.")
    if not dry_run:
        with db.write():
            passages.remove(db, [fact.id for fact in versions])
            db.run(f"DELETE FROM facts WHERE id IN {ANY}", listed(fact.id for fact in versions))
        discard_index()
    return Erasure(facts=versions)
