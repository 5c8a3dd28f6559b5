"""A conversation that was edited or regenerated is a tree, of which one branch is on screen."""

from collections.abc import Callable, Mapping
from datetime import datetime

OFF_BRANCH = "It was edited or regenerated, and is not on the last branch."


def branch(parents: Mapping[str, str | None], last: str | None, time: Callable[[str], datetime | None]) -> list[str]:
    """The keys from the root to `last`, or else to the newest leaf. Some exports leave out the links to children."""
    if last not in parents:
        inner = set(parents.values())
        leaves = [key for key in reversed(list(parents)) if key not in inner]
        last = max(leaves, key=lambda key: at.timestamp() if (at := time(key)) else 0, default=None)
    found: dict[str, None] = {}
    while last is not None and last in parents and last not in found:
        found[last] = None
        last = parents[last]
    return list(reversed(found))
