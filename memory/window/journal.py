"""All that an agent reads and writes of its session in the course of a turn."""

from functools import partial

from hitherto.memory.records import digests, files, log, plans, rates, sessions, trace
from hitherto.memory.storage.database import Database
from hitherto.memory.window.prompter import Prompter


class Journal:
    def __init__(self, db: Database, session: str, store: Database) -> None:
        self._db = db
        self.transaction = db.write
        self.prompter = partial(Prompter, db, session, store=store)
        self.append = partial(log.append, db, session)
        self.find = partial(log.find, db)
        self.around = partial(log.around, db)
        self.set_recalled = partial(log.set_recalled, db)
        self.stored_call = partial(log.stored_call, db, session)
        self.add_file = partial(files.add, db)
        self.file = partial(files.find, db)
        self.file_parts = partial(files.parts, db)
        self.file_data = partial(files.data, db)
        self.files_of_turn = partial(files.of_turn, db)
        self.mark_end = partial(log.mark_end, db, session)
        self.record = partial(trace.record, db)
        self.standing_notes = partial(digests.standing, db, session)
        self.plan = partial(plans.current, db, session)
        self.set_plan = partial(plans.update, db, session)
        self.admit_call = partial(rates.admit, db)
        self.set_backstage = partial(sessions.set_backstage, db, session)

    def warned(self, feature: str, now: bool) -> bool:
        """Record whether the user knows that a feature has fallen back. Returns whether they knew."""
        if (before := bool(self._db.get(f"warned:{feature}"))) != now:
            self._db.put(f"warned:{feature}", now)
        return before
