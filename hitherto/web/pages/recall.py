"""Recall: each hit with its date, its surroundings and the reasons for its rank."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from hitherto.memory import BRIEF_WAIT, Hit, Views, absent_ids, shown
from hitherto.memory.messages import Message
from hitherto.memory.times import end_of
from hitherto.web.dependencies import TheMemory
from hitherto.web.rendering import render

router = APIRouter(prefix="/ui")
PAGE, MOST = 10, 100


@router.get("/recall")
def recall(
    memory: TheMemory, q: str = "", as_of: str = "", limit: Annotated[int, Query(ge=1, le=MOST)] = PAGE
) -> Response:
    if not q.strip():
        return render("recall.html", q="", as_of=as_of, hits=None)
    hits = memory.recall(q, limit=limit, as_of=end_of(as_of) if as_of else None, wait=BRIEF_WAIT)
    return render(
        "recall.html",
        q=q,
        as_of=as_of,
        hits=[(hit, shown(hit), *_beside(memory.views, hit), _shares(hit)) for hit in hits],
        absent=absent_ids(q, hits),
        pending=memory.pending(),
        more=min(limit + PAGE, MOST) if len(hits) == limit < MOST else None,
    )


def _beside(views: Views, hit: Hit) -> tuple[list[Message], list[Message]]:
    if (message := views.messages.find(hit.id)) is None:
        return [], []
    near = views.messages.around(message, before=1, after=1)
    return [other for other in near if other.seq < message.seq], [other for other in near if other.seq > message.seq]


def _shares(hit: Hit) -> list[tuple[str, float]]:
    return [(name, float(share)) for name, _, share in (reason.rpartition(" ") for reason in hit.reasons)]
