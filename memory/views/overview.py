"""The store as a whole: how much it holds, and whether a name means anything in it."""

from hitherto.memory.records import digests, facts, log
from hitherto.memory.records.sessions import find as find_session
from hitherto.memory.storage.database import Database
from hitherto.memory.text import encodable
from hitherto.memory.times import stamp


class Overview:
    def __init__(self, db: Database) -> None:
        self._db = db

    def counts(self) -> dict[str, int]:
        def count(source: str, *parameters: object) -> int:
            return int(self._db.value(f"SELECT count(*) FROM {source}", *parameters))

        with self._db.read():
            return {
                "facts": count(f"facts WHERE {facts.HOLDS} AND kind != 'event'", stamp()),
                "fact_versions": count("facts"),
                **{table: count(table) for table in ("sessions", "messages", "digests", "passages", "vectors")},
                "bytes": self._db.value("PRAGMA page_count") * self._db.value("PRAGMA page_size"),
            }

    def is_empty(self) -> bool:
        return not self._db.value("SELECT EXISTS (SELECT 1 FROM facts) OR EXISTS (SELECT 1 FROM messages)")

    def names_something(self, text: str) -> bool:
        """Whether the text is the id, key or name of something that can be forgotten."""
        return bool(
            facts.history(self._db, text)
            or log.find(self._db, encodable(text))
            or find_session(self._db, text)
            or digests.notes_by_ids(self._db, [text])
        )
