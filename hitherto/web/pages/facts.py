"""Facts: the list, one fact's history, and adding, correcting and pinning."""

from datetime import datetime
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response

from hitherto.memory import FactState
from hitherto.memory.errors import InputError, NotFoundError
from hitherto.memory.messages import Origin
from hitherto.memory.storage.paging import Cursor
from hitherto.web.dependencies import TheMemory, ThePlace
from hitherto.web.rendering import redirect, render, url

router = APIRouter(prefix="/ui/facts")
PAGE = 30
Field = Annotated[str, Form()]


@router.get("")
def listing(
    memory: TheMemory,
    cursor: ThePlace,
    q: str = "",
    state: FactState = "current",
    origin: Origin | Literal[""] = "",
) -> Response:
    select = partial(memory.views.facts.page, size=PAGE, containing=q, state=state, origin=origin or None, events=True)
    if not (page := select(cursor)).items:  # its last row was unpinned or replaced: the nearest page that has any
        cursor = Cursor(after="0") if cursor.before else Cursor()
        page = select(cursor)
    filters = {"q": q, "state": state, "origin": origin}
    here = url("/ui/facts", **filters, **vars(cursor))
    return render("facts.html", page=page, filters=filters, here=here, empty=memory.views.overview.is_empty())


@router.post("")
def save(
    memory: TheMemory,
    text: Field = "",
    key: Field = "",
    replaces: Field = "",
    pinned: Annotated[bool, Form()] = False,
) -> Response:
    text = text.replace("\r\n", "\n")  # as a browser sends each line break
    began = datetime.now().astimezone()
    fact = memory.save(text, key=key.strip() or None, replaces=replaces or None, pinned=pinned or None)
    if fact.valid_from < began and key.strip() and fact.text != text.strip():  # only its case or punctuation differs
        fact = memory.save(text, replaces=fact.id)
    outcome = "known" if fact.valid_from < began else "saved" if replaces else "added"
    return redirect(f"/ui/facts/{fact.id}", saved=outcome)


@router.get("/{fact_id}")
def one(memory: TheMemory, fact_id: str, saved: str = "", version: bool = False) -> Response:
    """It opens at what holds now, unless this very `version` is asked for."""
    if not (versions := memory.history(fact_id)):
        raise NotFoundError(f"No fact has the id {fact_id!r}. It may have been forgotten.")
    sources = {fact.id: list(filter(None, map(memory.views.messages.find, fact.sources))) for fact in versions}
    today = datetime.now().astimezone()
    held = [fact for fact in versions if fact.valid_from <= today] or versions[:1]
    opened = next((fact for fact in versions if fact.id == fact_id and (version or fact.valid_from > today)), held[-1])
    before = versions[: versions.index(opened)][-1:]
    return render("fact.html", fact=opened, versions=versions, sources=sources, saved=saved, before=before)


@router.post("/{fact_id}/pin")
def pin(memory: TheMemory, fact_id: str, pinned: Annotated[bool, Form()], back: Field = "") -> Response:
    if back and not back.startswith("/ui/facts"):
        raise InputError("That is not the address of a page of facts.")
    fact = memory.pin(fact_id) if pinned else memory.unpin(fact_id)
    return redirect(back or f"/ui/facts/{fact.id}", anchor=fact.id if back else "")
