"""The facts that a learner is shown beside a batch, so that it can say which of them a message changes."""

from collections.abc import Callable, Iterable
from datetime import timedelta
from itertools import chain, zip_longest

from hitherto.memory.learning.batches import Batch
from hitherto.memory.recall import render
from hitherto.memory.records import facts, projects, provenance, subjects
from hitherto.memory.records.facts import HOLDS, Fact
from hitherto.memory.storage.database import Database
from hitherto.memory.times import stamp

Search = Callable[[str], Iterable[str]]  # the ids of the facts that are closest to a text
_FEW = 80  # facts, up to which a learner is simply given all
_EVENTS = 8  # of each subject


def for_batch(db: Database, batch: Batch, search: Search) -> list[Fact]:
    """The known facts that a batch may change, most likely first. Facts with a secret are left out."""
    said, now = [message for message in batch.messages if message.id in batch.unread], stamp()
    told = facts.by_ids(db, [*batch.unread, *provenance.derived(db, batch.unread)])
    latest = list(facts.where(db, f"{HOLDS} ORDER BY seq DESC LIMIT {_FEW + 1}", now))
    names = dict.fromkeys(name for message in said for name in subjects.named_in(db, message.text, limit=None))
    pages = [subjects.find(db, name) for name in names]
    named = [[*page.facts[::-1], *page.events[::-1][:_EVENTS]] for page in pages]
    near = [facts.by_ids(db, search(message.text[:1000])) for message in said] if len(latest) > _FEW else []
    always = f"(kind IN ('core', 'instruction', 'task') OR pinned) AND {HOLDS} ORDER BY seq DESC LIMIT {_FEW}"
    since = (min(message.at for message in said) - timedelta(days=14)).date().isoformat()
    events = facts.where(db, f"kind = 'event' AND day >= ?2 AND {HOLDS} ORDER BY day LIMIT 20", now, since)
    likely = _in_turns([_in_turns(named), _in_turns(near), list(facts.where(db, always, now)), list(events)])
    places = {None, *(projects.of_messages(db, [message.id]) for message in said)}
    found = dict.fromkeys([*told, *(fact for fact in (*likely, *latest) if fact.project in places)])
    return [fact for fact in found if render.masked(fact.text, fact.key or "") == fact.text]


def _in_turns(lists: list[list[Fact]]) -> list[Fact]:
    return list(filter(None, chain.from_iterable(zip_longest(*lists))))
