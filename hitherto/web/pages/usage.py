"""Usage: tokens and cost by day, each turn's trace, and the health of the indexes."""

from fastapi import APIRouter, Response

from hitherto.memory.records import log, trace
from hitherto.memory.views import index_status, spend
from hitherto.web.rendering import render
from hitherto.web.wiring import TheMemory, ThePlace

router = APIRouter(prefix="/ui/usage")
DAYS, TURNS = 14, 20


@router.get("")
def by_day(memory: TheMemory, place: ThePlace) -> Response:
    return render("usage.html", page=spend.page(memory.db, place, DAYS))


@router.get("/turns")
def turns(memory: TheMemory, place: ThePlace) -> Response:
    db = memory.db
    page = trace.turns(db, place, TURNS).map(lambda turn: (log.find(db, turn), trace.numbered(db, turn)))
    return render("turns.html", page=page)


@router.get("/health")
def health(memory: TheMemory) -> Response:
    return render("health.html", checks=index_status.at_a_glance(memory), thorough=False)


@router.post("/health")
def check(memory: TheMemory) -> Response:
    return render("health.html", checks=index_status.in_full(memory), thorough=True)
