"""Conversations: their list, their transcripts, and what their digests say of each name."""

from typing import Literal

from fastapi import APIRouter, Response

from hitherto.memory.errors import NotFoundError
from hitherto.memory.messages import Message
from hitherto.memory.records.facts import Fact
from hitherto.memory.storage.paging import Place
from hitherto.memory.views import fact_list, names, overview, transcript
from hitherto.web.rendering import redirect, render
from hitherto.web.wiring import PathNumber, TheMemory, ThePlace

router = APIRouter(prefix="/ui")
PAGE = 30


@router.get("/conversations")
def listing(memory: TheMemory, place: ThePlace) -> Response:
    page = overview.sessions_page(memory.db, place, PAGE)
    latest = {each.id: overview.last_said(memory.db, each.name, 1) for each in page.items}
    return render("conversations.html", page=page, latest=latest)


@router.get("/conversations/{session_id}")
def one(memory: TheMemory, session_id: str, place: ThePlace) -> Response:
    db = memory.db
    session = overview.session(db, session_id)
    page = transcript.page(db, session.name, place, PAGE)
    runs = transcript.by_digest(db, page.items)
    notes = {digest.id: names.of_digest(db, digest.id) for digest, _ in runs if digest}
    saved = {entry.message.id: fact_list.saved_from(db, entry.message.id) for entry in page.items}
    return render("conversation.html", session=session, page=page, runs=runs, notes=notes, saved=saved)


@router.get("/find/{item}")
def find(memory: TheMemory, item: str) -> Response:
    """Go to where a fact, a message or a digest is shown."""
    found = memory.get(item)
    if isinstance(found, Fact):
        return redirect(f"/ui/facts/{found.id}")
    place = transcript.place_of(memory.db, found) if isinstance(found, Message) else Place(after=str(found.first - 1))
    session = overview.session(memory.db, found.session)
    return redirect(f"/ui/conversations/{session.id}", after=place.after, anchor=found.id)


@router.get("/messages/{item}")
def whole(memory: TheMemory, item: str) -> Response:
    if not isinstance(message := memory.get(item), Message):
        return find(memory, item)
    return render("message.html", message=message)


@router.get("/names")
def all_names(
    memory: TheMemory,
    place: ThePlace,
    kind: Literal["entities", "decisions", "tasks", "figures"] = "entities",
    q: str = "",
) -> Response:
    return render("names.html", page=names.page(memory.db, kind, place, PAGE, starting=q.strip()), kind=kind, q=q)


@router.get("/names/{note}")
def one_name(memory: TheMemory, note: PathNumber, place: ThePlace) -> Response:
    if not (page := names.mentions(memory.db, note, place, PAGE)).items:
        raise NotFoundError("No digest has that note. It may have been forgotten.")
    return render("name.html", page=page, note=note)
