"""Search by keyword: BM25 over FTS5's postings. They are kept between queries, since common terms come up again."""

import math
import threading
from collections import Counter, OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakKeyDictionary

import numpy as np

from hitherto.memory.index import passages
from hitherto.memory.index.catalog import Catalog, Rows, Scores, Seqs
from hitherto.memory.language import english
from hitherto.memory.language.terms import is_searched
from hitherto.memory.storage.database import ANY, Database, listed
from hitherto.memory.worker import give_way

KEPT_TERMS = 4000
LARGE, COMMON = 50_000, 1500  # passages of a store whose common terms are preloaded, and that have such a term
_SAMPLE = 3000  # passages
LENGTH_PENALTY = 0.4  # BM25's b * k1 / (k1 + 1), for a term that is counted once
_POSTINGS = "SELECT group_concat(rowid) FROM keywords WHERE keywords MATCH ? AND rowid > ?"


class Keywords:
    """The keyword index for one edition of the passages. An erasure, a restore or a reindex starts a new edition."""

    def __init__(self, db: Database) -> None:
        self.edition = passages.edition(db)
        self.catalog = Catalog(db)
        self._postings: OrderedDict[str, tuple[int, Rows]] = OrderedDict()
        self._brevity: Scores = np.empty(0)
        self._common: list[str] | None = None  # the terms that are still to be preloaded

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

    def preload(self, db: Database) -> bool:
        """Read the postings of one more common term, which are slow to read when a query needs them."""
        if self._common is None:
            self._common = _common_terms(db, self.catalog.seqs)
        if self._common:
            self.holding(db, self._common.pop())
        return bool(self._common)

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


def _common_terms(db: Database, seqs: Seqs) -> list[str]:
    """The terms that many passages have, going by an even sample. The most common is last."""
    step = max(len(seqs) // _SAMPLE, 1)
    sampled = db.column(f"SELECT terms FROM keywords WHERE rowid IN {ANY}", listed(seqs[::step].tolist()))
    counts = Counter(term for terms in sampled for term in set(terms.split()) if is_searched(term))
    return [term for term, count in counts.most_common(KEPT_TERMS // 2) if count * step >= COMMON][::-1]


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


def preload(db: Database) -> bool:
    """One step of making a large store's searches quick. Returns whether there is more to do."""
    if (db.value("SELECT max(passage) - (SELECT min(passage) FROM vectors) FROM vectors") or 0) < LARGE:
        return False
    give_way()
    with current(db) as index:
        return index.preload(db)
