"""Telling which rows cannot have some words, so that a search for their copies need not read the whole store.

Each run of rows has a Bloom filter (a "sieve" in the schema) of the short stretches of letters in it. A trigger deletes
it when one of the rows changes, and rows without one are always read. So a sieve can cost time, but never hide a copy.
"""

import sqlite3
import unicodedata
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

import numpy as np
from numpy.typing import NDArray

from hitherto.memory.erasure import redact
from hitherto.memory.erasure.quotes import Quotes, TextCollector
from hitherto.memory.errors import HithertoError
from hitherto.memory.messages import Message
from hitherto.memory.storage.database import Database

RUN = 128  # rows, as in the triggers
_WIDTHS = (8, 4)  # of the stretches, in bytes. Words that are shorter than both pass every sieve
_EDITION = 3  # of `letters`
_BITS_EACH = 4  # for a stretch, which leaves about a fifth of them set
_AT_ONCE = 16  # sieves in one transaction
_FOLDING = "sieves"  # a meta key: how letters were folded when the sieves were made


@dataclass(frozen=True)
class Filtered:
    table: str
    base: int  # what the triggers add to the number of a run
    look: Callable[[sqlite3.Row, Quotes], bool]  # whether a row has any of the quotes

    def holding(
        self, db: Database, quotes: Quotes, chosen: Callable[[sqlite3.Row], bool] | None = None
    ) -> Iterator[sqlite3.Row]:
        """The rows that have a quote, in order. Only the `chosen` are looked into."""
        for run in self._passing(db, quotes) if quotes else ():
            yield from (row for row in self._rows(db, run) if (not chosen or chosen(row)) and self.look(row, quotes))

    def missing(self, db: Database) -> list[int]:
        """The complete runs of rows that have no Bloom filter yet."""
        last, sql = self._last_run(db), "FROM sieves WHERE id >= ?1 AND id < ?1 + ?2"
        if db.value(f"SELECT count(*) {sql}", self.base, last) == last:
            return []
        return sorted(set(range(last)) - set(db.column(f"SELECT id - ?1 {sql}", self.base, last)))

    def make(self, db: Database, run: int) -> None:
        reader = TextCollector()
        for row in self._rows(db, run):
            self.look(row, reader)
        stretches = np.unique(_stretches("".join(reader.read)))
        bits = np.zeros(-(-len(stretches) * _BITS_EACH // 8) * 8 + 8, bool)
        bits[stretches % len(bits)] = True
        db.run("INSERT OR REPLACE INTO sieves VALUES (?, ?)", self.base + run, np.packbits(bits).tobytes())

    def _passing(self, db: Database, quotes: Quotes) -> list[int]:
        passes = np.ones((last := self._last_run(db)) + 1, bool)
        sql = "SELECT id - ?1, bits FROM sieves WHERE id BETWEEN ?1 AND ?1 + ?2"
        if (sieves := db.rows(sql, self.base, last)) and db.get(_FOLDING) == _folding():
            passes[[run for run, _ in sieves]] = _may_have([bits for _, bits in sieves], quotes)
        return list(np.flatnonzero(passes).tolist())

    def _rows(self, db: Database, run: int) -> list[sqlite3.Row]:
        return db.rows(f"SELECT * FROM {self.table} WHERE seq >= ?1 AND seq < ?1 + {RUN} ORDER BY seq", run * RUN)

    def _last_run(self, db: Database) -> int:
        return int(db.value(f"SELECT max(seq) FROM {self.table}") or 0) // RUN


def _in_message(row: sqlite3.Row, quotes: Quotes) -> bool:
    """Whether a message has a quote anywhere: in its text, its blocks, its recalled lines or its details."""
    if row["blocks"] is None and row["recalled"] is None:
        return quotes.found_in([row["text"], row["speaker"], row["reason"]])
    return redact.without(message := Message.from_row(row), quotes) != message


MESSAGES = Filtered("messages", 0, _in_message)
FACTS = Filtered("facts", 1 << 40, lambda row, quotes: quotes.found_in([row["key"], row["text"]]))
NOTES = Filtered(
    "notes", 2 << 40, lambda row, quotes: quotes.found_in([f"{row['subject']}: {row['text']}", row["key"]])
)


def step(db: Database) -> bool:
    """Build a few of the missing Bloom filters, unless the store is busy. Returns whether it did."""
    for sieved in (MESSAGES, FACTS, NOTES):
        runs = sieved.missing(db)
        if runs or (db.get(_FOLDING) and db.get(_FOLDING) != _folding()):
            with suppress(HithertoError), db.alone(wait=0.1), db.write():
                if db.get(_FOLDING) != _folding():
                    db.run("DELETE FROM sieves")
                    db.put(_FOLDING, _folding())
                for run in runs[:_AT_ONCE]:
                    sieved.make(db, run)
                return True
    return False


def complete(db: Database) -> None:
    """Build all that are missing, unless the store is busy."""
    while step(db):
        pass


def _may_have(sieves: list[bytes], quotes: Quotes) -> NDArray[np.bool_]:
    data, sizes = np.frombuffer(b"".join(sieves), np.uint8), np.array([8 * len(sieve) for sieve in sieves])
    starts, found = np.cumsum(sizes) - sizes, np.zeros(len(sieves), bool)
    for sought in quotes.letters:
        left = np.flatnonzero(~found)
        for stretch in _stretches(sought):
            if not len(left):
                break
            places = starts[left] + stretch % sizes[left]
            left = left[data[places >> 3] & (128 >> (places & 7)) != 0]
        found[left] = True
    return found


def _stretches(text: str) -> NDArray[np.int64]:
    """A hash of each fixed-length run of letters."""
    text = text.replace("ı", "i")  # a pattern that ignores case takes them for the same, and case folding does not
    data, hashes = np.frombuffer(text.encode(), np.uint8).astype(np.uint64), []
    for width in _WIDTHS:
        count = max(len(data) - width + 1, 0)
        packed = sum((data[place : place + count] << np.uint64(8 * place) for place in range(width)), np.uint64(0))
        hashes.append(packed * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(32))
    return np.concatenate(hashes).astype(np.int64)


@cache
def _folding() -> int:
    """A version of the text normalisation, which changes when Python's or OpenCC's tables do."""
    return zlib.crc32(f"{unicodedata.unidata_version} {version('opencc')} {_WIDTHS} {_EDITION}".encode())
