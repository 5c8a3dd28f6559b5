"""The stored path of a note, of which an erasure may have cut a word. Such a path is a pattern with a gap."""

import glob
import os
import re
from collections.abc import Callable

from hitherto.memory.messages import ERASED


def exists(stored: str, is_it: Callable[[str], bool]) -> bool:
    """Whether the file, or its zip, is on disk. `is_it` tells the note's own path from others that fill the gap."""
    outer, mark, inner = stored.partition(".zip!")
    outer += mark.rstrip("!")
    if ERASED not in outer:
        return os.path.exists(outer)  # noqa: PTH110  (Path.exists raises for a name that is too long)
    found = glob.iglob("*".join(map(glob.escape, outer.split(ERASED))), include_hidden=True)  # noqa: PTH207
    return any(bool(inner) or is_it(path) for path in found)


def is_inside(stored: str, prefix: str) -> bool:
    """Whether the path may begin with `prefix`, which ends with a separator or with the ! of a zip."""
    if ERASED not in stored:
        return stored.startswith(prefix)
    ends = [found.end() for found in re.finditer(r"[/\\!]", stored)]
    return any(re.fullmatch(r"[^/\\]+".join(map(re.escape, stored[:end].split(ERASED))), prefix) for end in ends)
