"""The tool that forgets. The user approves its preview, and nothing else is erased."""

from typing import Any

from hitherto.memory import Erasure
from hitherto.memory.errors import InputError
from hitherto.tools.registry import Arguments, tool
from hitherto.tools.scope import Scope


def _what_would_go(scope: Scope, arguments: Arguments) -> Erasure:
    return scope.memory.forget(**_meant(scope, **arguments), dry_run=True)


@tool(policy="ask", writes=True, stores=True, timeout=None, preview=_what_would_go)
def forget_memory(scope: Scope, id: str | None = None, about: str | None = None, last_turn: bool = False) -> str:
    """Erase for good, only when the user asks: one fact or message, all that names someone, or the previous turn."""
    erasure = scope.memory.forget(**_meant(scope, id, about, last_turn), expect=scope.approved)
    done = f"Erased {len(erasure.facts)} fact version(s) and {len(erasure.messages)} message(s), with all copies."
    left = (scope.approved or erasure).related if about else ()
    return f"{done} {len(left)} related item(s) stay." if left else done


def _meant(scope: Scope, id: str | None, about: str | None, last_turn: bool) -> dict[str, Any]:
    if sum(map(bool, (id, about, last_turn))) != 1:
        raise InputError("Give one of id, about and last_turn.")
    if about:
        return {"about": about}
    if id and not scope.reaches(scope.memory.get(id).id):
        raise InputError("That belongs to another project.")
    if id:
        return {"target": scope.memory.get(id).id}  # ids only: erasing a whole session is for the user's own hand
    views = scope.memory.views
    asked = views.messages.find(scope.source or "")
    if not (before := views.messages.around(asked, before=1, after=0)[:-1] if asked else []):
        raise InputError("There is no earlier turn in this conversation.")
    first, *rest = views.messages.turn_of(before[0])
    saved = [fact for fact in views.facts.saved_from(first.id) if fact.sources == (first.id,)]
    return {"target": first.id, "also": [message.id for message in rest] + [fact.id for fact in saved]}
