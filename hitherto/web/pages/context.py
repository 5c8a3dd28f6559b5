"""Context: what the model was sent for any turn, and how the session's requests grew and were compacted."""

from typing import Any

from fastapi import APIRouter, Response
from fastapi.responses import JSONResponse

from hitherto.memory.records import log
from hitherto.memory.storage.database import Database
from hitherto.memory.storage.paging import Place
from hitherto.memory.views import overview, requests
from hitherto.web.rendering import render
from hitherto.web.wiring import QueryNumber, TheMemory

router = APIRouter(prefix="/ui")
EACH_SIDE = 50  # requests in the chart
SESSIONS = 20


@router.get("/context")
def context(
    memory: TheMemory, session: str = "", turn: str = "", request: QueryNumber = None, raw: bool = False
) -> Response:
    """A request by its number, else the last of a turn or a session. A session that has sent none shows its window."""
    db, budget = memory.db, memory.settings.budget
    recent = overview.sessions_page(db, Place(), SESSIONS).items[::-1]
    chosen = requests.request(db, request) if request is not None else requests.last_of_turn(db, turn) if turn else None
    if not (name := chosen.step.session if chosen else session or next((each.name for each in recent), "")):
        return render("context_empty.html")
    summary = overview.session(db, name)
    chosen = chosen or next(iter(requests.page(db, summary.name, Place(), 1).items), None)
    view = None
    if chosen or not requests.overflows(db, summary.name, budget):
        view = overview.context(db, summary.name, budget, chosen.step if chosen else None)
    if raw and view:
        return JSONResponse({"system": view.system, "tools": view.tools, "messages": view.messages})
    sessions = recent if summary in recent else [summary, *recent]
    values: dict[str, Any] = {"session": summary, "sessions": sessions, "chosen": chosen, "view": view}
    return render("context.html", **values, **(_surroundings(db, chosen) if chosen else {}))


def _surroundings(db: Database, chosen: requests.SentRequest) -> dict[str, Any]:
    earlier, later = requests.beside(db, chosen, EACH_SIDE)
    charted = [*earlier.items, chosen, *later.items]
    return {
        "asked": log.find(db, chosen.step.turn),
        "earlier": earlier,
        "later": later,
        "requests": charted,
        "compacted": requests.after_compaction(db, charted),
        "ceiling": max(max(each.step.input_tokens, each.step.budget or 1) for each in charted),
    }
