"""The rule that every import follows: add only what is neither in the store nor forgotten, and count it."""

import itertools
from datetime import datetime

from hitherto.memory.errors import InputError
from hitherto.memory.importers.records import Conversation
from hitherto.memory.importers.storing.tally import Tally
from hitherto.memory.records import projects, sessions, tombstones
from hitherto.memory.storage.database import Database
from hitherto.memory.text import clip, encodable

FORGOTTEN = "It was forgotten here."


class Intake:
    def __init__(self, db: Database, tally: Tally, *, dry_run: bool) -> None:
        self.db, self.tally, self.dry_run = db, tally, dry_run
        self._rehearsed: set[str] = set()  # a dry run rolls each batch back, so it has to remember

    def is_new(self, table: str, item: str, *owners: str, stem: str | None = None) -> bool:
        """Whether an item is not stored yet. Raises an error if it, or what it belongs to, was erased."""
        if item in self._rehearsed or self.db.value(f"SELECT 1 FROM {table} WHERE id = ?", item):
            self.tally.present[table] += 1
            return False
        if stem:
            self.check_stem(stem)
        if self.forgotten(item, *owners):
            raise InputError(FORGOTTEN)
        return True

    def check_stem(self, stem: str) -> None:
        """Refuse a paragraph that was forgotten under any heading."""
        if self.has_forgotten_stem(stem):
            raise InputError(FORGOTTEN)

    def has_forgotten_stem(self, stem: str) -> bool:
        return bool(self.db.value("SELECT 1 FROM tombstones WHERE id BETWEEN ?1 AND ?1 || '~'", stem))

    def forgotten(self, *items: str) -> bool:
        return bool(tombstones.among(self.db, items))

    def added(self, table: str, item: str) -> None:
        self.tally.added[table] += item not in self._rehearsed
        if self.dry_run:
            self._rehearsed.add(item)

    def session(self, conversation: Conversation, at: datetime) -> str:
        """The name of a conversation's session, which is made if need be."""
        name: str | None = self.db.value("SELECT name FROM sessions WHERE id = ?", conversation.id)
        if name is None:
            wanted = encodable(conversation.name)
            names = itertools.chain([wanted], (f"{wanted[:190]}-{number}" for number in itertools.count(2)))
            name = next(each for each in names if not sessions.named(self.db, each))
            sessions.ensure(self.db, name, at=at, session_id=conversation.id, kind="import")
            about = encodable([conversation.title and clip(conversation.title, 500), conversation.source])
            self.db.run("UPDATE sessions SET title = ?, source = ? WHERE name = ?", *about, name)
            self.added("sessions", conversation.id)
            if conversation.project:
                project = projects.register(self.db, conversation.project)
                self.db.run("UPDATE sessions SET project = ? WHERE name = ?", project, name)
        return name
