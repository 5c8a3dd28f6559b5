"""Search by keyword: BM25 over FTS5's postings. They are kept between queries, since common terms come up again."""

import math
import threading
from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

import numpy as np

from hitherto.memory.index import passages
from hitherto.memory.index.catalog import Catalog, Rows, Scores
from hitherto.memory.language import english
from hitherto.memory.storage.database import Database

KEPT_TERMS = 4000
LENGTH_PENALTY = 0.4  # BM25's b * k1 / (k1 + 1), for a term that is counted once
_POSTINGS = "SELECT group_concat(rowid) FROM keywords WHERE keywords MATCH ? AND rowid > ?"


class Keywords:
    """The keyword index for one edition of the passages. An erasure, a restore or a reindex starts a new edition."""

    def __init__(self, db: Database) -> None:
        self.edition = passages.edition(db)
        self.catalog = Catalog(db)
        self._postings: OrderedDict[str, tuple[int, Rows]] = OrderedDict()
        self._brevity: Scores = np.empty(0)

    def holding(self, db: Database, term: str) -> Rows:
        """The catalog's rows that hold a term."""
        through, rows = self._postings.pop(term, (0, np.empty(0, np.int32)))
        match = " OR ".join(f'"{form}"' for form in english.forms(term))
        if through < self.catalog.last and (found := db.value(_POSTINGS, match, through)):
            new = self.catalog.rows(np.fromstring(found, np.int64, sep=","))
            rows = np.concatenate([rows, new], dtype=np.int32)
        self._postings[term] = (self.catalog.last, rows)
        if len(self._postings) > KEPT_TERMS:
            self._postings.popitem(last=False)
        return rows

    def scores(self, db: Database, terms: list[str]) -> Scores:
        """Each passage's BM25, as a share of what a passage of average length with every term would score."""
        lengths = self.catalog.column("terms")
        if len(self._brevity) != len(lengths):
            self._brevity = 1 / (1 - LENGTH_PENALTY + LENGTH_PENALTY * lengths / max(lengths.mean(), 1))
        scores, total = np.zeros(len(lengths), np.float32), 0.0
        for term in terms:
            rows = self.holding(db, term)
            rarity = math.log((len(lengths) + 1) / (len(rows) + 0.5))
            np.add.at(scores, rows, np.float32(rarity))
            total += rarity
        scores *= self._brevity
        scores /= total or 1
        return scores


_kept: WeakKeyDictionary[Database, Keywords] = WeakKeyDictionary()
_lock = threading.Lock()


@contextmanager
def current(db: Database) -> Iterator[Keywords]:
    """Lock and yield the up-to-date keyword index. One thread uses it at a time."""
    with _lock:
        index = _kept.pop(db, None)  # put back only if all goes well: an interrupt could leave it half extended
        with db.read():
            if index is None or index.edition != passages.edition(db):
                index = Keywords(db)
            index.catalog.extend(db)
            yield index
        index.catalog.save(db, index.edition)
        _kept[db] = index
