"""The arrays that a search holds in memory, saved in parts, so that the next process need not work them out again."""

import json
import zlib
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hitherto.memory.errors import HithertoError
from hitherto.memory.index import passages
from hitherto.memory.storage.database import Database

LEAST, MOST = 1024, 32_768  # rows in a part
Table = NDArray[np.void]  # it has a row for each passage, in the order of its `seq`


def read(db: Database, layout: np.dtype[np.void]) -> tuple[Table, Any]:
    """The saved rows of this layout, and the state that was saved with the last of them."""
    data, state = bytearray(), "null"
    for part in db.each("SELECT data, state FROM snapshots WHERE kind = ? ORDER BY last", _kind(layout)):
        data += part["data"]
        state = part["state"]
    return np.frombuffer(data, layout), json.loads(state)


def unsaved(db: Database, layout: np.dtype[np.void], seqs: NDArray[np.int64]) -> slice | None:
    """The rows that are not saved, once there are enough for a part."""
    last = db.value("SELECT max(last) FROM snapshots WHERE kind = ?", _kind(layout)) or 0
    start = int(seqs.searchsorted(last, "right"))
    return slice(start, None) if len(seqs) - start >= LEAST else None


def add(db: Database, edition: object, rows: Table, state: object = None) -> None:
    """Save more rows, unless the passages have changed since they were read. A search does not wait or fail for it."""
    kind = _kind(rows.dtype)
    if db.connection.in_transaction:
        return
    with suppress(HithertoError), db.alone(wait=0), db.write():
        if passages.edition(db) == edition and (new := unsaved(db, rows.dtype, rows["seq"])):
            db.run("UPDATE snapshots SET state = 'null' WHERE kind = ? AND state != 'null'", kind)
            for start in range(new.start, len(rows), MOST):
                part, ends = rows[start : start + MOST], start + MOST >= len(rows)
                saved = json.dumps(state if ends else None)
                db.insert("snapshots", kind=kind, last=int(part["seq"][-1]), state=saved, data=part.tobytes())


def _kind(layout: np.dtype[np.void]) -> str:
    """A key for the rows' memory layout, so that a snapshot from another release or machine is ignored."""
    return f"{zlib.crc32(str(layout.descr).encode()):08x}"
