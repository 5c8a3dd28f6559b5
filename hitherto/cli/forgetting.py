"""Forgetting from a terminal: preview, ask, erase."""

from typing import TYPE_CHECKING

from hitherto.cli.terminal import confirm, warn
from hitherto.memory.text import clip, one_line

if TYPE_CHECKING:
    from hitherto.memory.erase import Erasure
    from hitherto.memory.store import Memory

SHOWN = 20
CAVEAT = "Erasure cannot reach paraphrases, your own backups and exports, or what a provider has already received."
DELAYED = (
    "Another program is reading the store, so the bytes are still on disk. hitherto will scrub them once it stops."
)


def forget_with_preview(memory: "Memory", target: str | None, matching: str | None, *, ask: bool) -> "Erasure | None":
    warn(describe(memory.forget(target, matching=matching, dry_run=True)))
    if ask and not confirm("Erase this for good?"):
        warn("Nothing was erased.")
        return None
    erasure = memory.forget(target, matching=matching)
    warn(DELAYED if erasure.pending else f"Erased. {CAVEAT}")
    return erasure


def describe(erasure: "Erasure") -> str:
    sections = {
        "Sessions": list(erasure.sessions),
        "Facts": [f"{fact.id}  {fact.text}" for fact in erasure.facts],
        "Messages, whole": [f"{m.id}  {m.at:%Y-%m-%d} {m.origin}: {m.text or '(tool use)'}" for m in erasure.messages],
        "Copies within": [f"{m.id}  {m.at:%Y-%m-%d} {m.origin}: {m.text or '(tool use)'}" for m in erasure.copies],
        "Todos": list(erasure.todos),
        "Automatic backups": list(erasure.backups),
    }
    lines = ["This will erase:"]
    for title, items in sections.items():
        if items:
            lines += [f"{title} ({len(items)}):", *(f"  {clip(one_line(item), 400)}" for item in items[:SHOWN])]
            lines += [f"  and {len(items) - SHOWN} more"] * (len(items) > SHOWN)
    lines += [f"Plans: {erasure.plans}"] * bool(erasure.plans)
    lines += [f"Digests to write again: {erasure.digests}"] * bool(erasure.digests)
    return "\n".join(lines)
