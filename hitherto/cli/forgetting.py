"""Forgetting from a terminal: preview, ask, erase."""

from typing import TYPE_CHECKING

from hitherto.cli.terminal import confirm, warn

if TYPE_CHECKING:
    from hitherto.memory.erase import Erasure
    from hitherto.memory.store import Memory

CAVEAT = "Erasure cannot reach paraphrases, your own backups and exports, or what a provider has already received."
DELAYED = (
    "Erased from the store, but the bytes are still on disk, most likely because another program is reading it. "
    "hitherto finishes the scrub by itself once it can."
)


def forget_with_preview(memory: "Memory", target: str | None, matching: str | None, *, ask: bool) -> "Erasure | None":
    warn(memory.forget(target, matching=matching, dry_run=True).describe())
    if ask and not confirm("Erase this for good?"):
        warn("Nothing was erased.")
        return None
    erasure = memory.forget(target, matching=matching)
    warn(DELAYED if erasure.pending else f"Erased. {CAVEAT}")
    return erasure
