"""Context: what the model was sent for any turn, and how the session's requests grew and were compacted."""

from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from hitherto.memory import SentRequest, Views
from hitherto.memory.storage.paging import Cursor
from hitherto.web.dependencies import QueryNumber, TheMemory
from hitherto.web.rendering import render

router = APIRouter(prefix="/ui")
EACH_SIDE = 50  # requests in the chart
SESSIONS = 20


@router.get("/context")
def context(
    memory: TheMemory, session: str = "", turn: str = "", request: QueryNumber = None, raw: bool = False
) -> Response:
    """A request by its number, else the last of a turn or a session. A session that has sent none shows its window."""
    views, budget = memory.views, memory.settings.budget
    recent = views.conversations.page(Cursor(), SESSIONS).items[::-1]
    chosen = views.requests.get(request) if request is not None else views.requests.last_of_turn(turn) if turn else None
    if not (name := chosen.step.session if chosen else session or next((each.name for each in recent), "")):
        return render("context_empty.html")
    summary = views.conversations.get(name)
    chosen = chosen or next(iter(views.requests.page(summary.name, Cursor(), 1).items), None)
    view = None
    if chosen or not views.requests.overflows(summary.name, budget):
        view = views.requests.in_full(summary.name, budget, chosen.step if chosen else None)
    if raw and view:
        return JSONResponse({"system": view.system, "tools": view.tools, "messages": view.messages})
    sessions = list(map(views.conversations.titled, recent if summary in recent else [summary, *recent]))
    values: dict[str, Any] = {"session": summary, "sessions": sessions, "chosen": chosen, "view": view}
    return render("context.html", **values, **(_surroundings(views, chosen) if chosen else {}))


def _surroundings(views: Views, chosen: SentRequest) -> dict[str, Any]:
    earlier, later = views.requests.beside(chosen, EACH_SIDE)
    charted = [*earlier.items, chosen, *later.items]
    return {
        "asked": views.messages.find(chosen.step.turn),
        "earlier": earlier,
        "later": later,
        "requests": charted,
        "compacted": views.requests.after_compaction(charted),
        "ceiling": max(max(each.step.input_tokens, each.step.budget or 1) for each in charted),
    }
