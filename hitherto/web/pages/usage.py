"""Usage: tokens and cost by day, each turn's trace, and the health of the indexes."""

from fastapi import APIRouter, Response

from hitherto.web.dependencies import TheMemory, ThePlace
from hitherto.web.rendering import render

router = APIRouter(prefix="/ui/usage")
DAYS, TURNS = 14, 20


@router.get("")
def by_day(memory: TheMemory, cursor: ThePlace) -> Response:
    return render("usage.html", page=memory.views.usage.days(cursor, DAYS))


@router.get("/turns")
def turns(memory: TheMemory, cursor: ThePlace) -> Response:
    views = memory.views
    page = views.usage.turns(cursor, TURNS).map(lambda turn: (views.messages.find(turn), views.usage.steps(turn)))
    return render("turns.html", page=page)


@router.get("/health")
def health(memory: TheMemory) -> Response:
    return render("health.html", checks=memory.health.at_a_glance(), thorough=False)


@router.post("/health")
def check(memory: TheMemory) -> Response:
    return render("health.html", checks=list(memory.health.in_full()), thorough=True)
