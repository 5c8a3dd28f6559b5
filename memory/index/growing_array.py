"""An array that grows at its end, without being copied each time."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class Growing:
    def __init__(self, dtype: DTypeLike) -> None:
        self._room: NDArray[Any] = np.empty(0, dtype)
        self.values = self._room  # a reader's view keeps its length

    def extend(self, new: NDArray[Any]) -> None:
        held, needed = len(self.values), len(self.values) + len(new)
        if needed > len(self._room):
            self._room = np.empty(needed + needed // 8 + 256, self._room.dtype)
            self._copy(0, self.values)
        self._copy(held, new)
        self.values = self._room[:needed]

    def _copy(self, start: int, rows: NDArray[Any]) -> None:
        """Copy rows as raw bytes, which is much faster than copying field by field."""
        self._room[start : start + len(rows)].view(np.uint8)[:] = np.ascontiguousarray(rows).view(np.uint8)
