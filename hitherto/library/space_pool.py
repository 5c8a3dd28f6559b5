"""`Spaces`: a space for each user of an app, of which only a few are open at once."""

import threading
from collections import Counter, OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

from hitherto.library.memory import Memory
from hitherto.memory.errors import InputError, StoreError
from hitherto.memory.storage import spaces
from hitherto.settings import Settings, load


class Spaces:
    """Any number of threads can share it. Its stores are `one_shot`, so none has a thread or a Chroma of its own."""

    def __init__(
        self, path: str | Path | None = None, *, most_open: int = 16, settings: Settings | None = None
    ) -> None:
        if not isinstance(most_open, int) or most_open < 1:
            raise InputError(f"most_open is a whole number from 1, not {most_open!r}.")
        self._path, self._settings, self._most = path, settings or load(home=path), most_open
        self._open: OrderedDict[str, Memory] = OrderedDict()  # the least recently used first
        self._users: Counter[str] = Counter()
        self._changed, self._closed = threading.Condition(), False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def open(self, name: str) -> Iterator[Memory]:
        """A space's memory, until the block ends. If `most_open` others are in use, this waits for one of them."""
        if (checked := spaces.checked_name(name)) is None:
            raise InputError(f"The space {spaces.DEFAULT} is the owner's own. Give a user's space another name.")
        with self._changed:
            self._changed.wait_for(lambda: self._closed or checked in self._open or self._make_room())
            if self._closed:
                raise StoreError("These spaces are closed.")
            if checked not in self._open:
                self._open[checked] = Memory(self._path, space=checked, one_shot=True, settings=self._settings)
            self._open.move_to_end(checked)
            self._users[checked] += 1
            memory = self._open[checked]
        try:
            yield memory
        finally:
            with self._changed:
                self._users -= Counter([checked])
                self._changed.notify_all()

    def close(self) -> None:
        """Wait for the spaces that are in use, and close all."""
        with self._changed:
            self._closed = True
            self._changed.notify_all()
            self._changed.wait_for(lambda: not self._users)
            while self._open:
                self._open.popitem()[1].close()

    def _make_room(self) -> bool:
        idle = next((name for name in self._open if not self._users[name]), None)
        if len(self._open) >= self._most and idle:
            self._open.pop(idle).close()
        return len(self._open) < self._most
