"""Forgetting from a terminal: preview, ask, erase."""

from typing import TYPE_CHECKING

from hitherto.cli.terminal import confirm, warn

if TYPE_CHECKING:
    from hitherto.memory.erasure.erase import Erasure
    from hitherto.memory.store import Memory


def forget_with_preview(memory: "Memory", target: str | None, matching: str | None, *, ask: bool) -> "Erasure | None":
    from hitherto.memory.erasure.erase import CAVEAT, DELAYED

    warn(memory.forget(target, matching=matching, dry_run=True).describe())
    if ask and not confirm("Erase this for good?"):
        warn("Nothing was erased.")
        return None
    erasure = memory.forget(target, matching=matching)
    warn(DELAYED if erasure.pending else f"Erased. {CAVEAT}")
    return erasure
