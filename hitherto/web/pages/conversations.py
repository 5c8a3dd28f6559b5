"""Conversations: their list, their transcripts, and the notes of their digests."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from hitherto.memory import Fact
from hitherto.memory.ids import is_a
from hitherto.memory.messages import Message
from hitherto.memory.storage.paging import Cursor
from hitherto.web.dependencies import TheMemory, ThePlace
from hitherto.web.rendering import redirect, render

router = APIRouter(prefix="/ui")
PAGE = 30


@router.get("/conversations")
def listing(memory: TheMemory, cursor: ThePlace) -> Response:
    page = memory.views.conversations.page(cursor, PAGE).map(memory.views.conversations.titled)
    latest = {each.id: memory.views.messages.last_said(each.name, 1) for each in page.items}
    return render("conversations.html", page=page, latest=latest)


@router.get("/conversations/{session_id}")
def one(memory: TheMemory, session_id: str, cursor: ThePlace) -> Response:
    views = memory.views
    session = views.conversations.titled(views.conversations.get(session_id))
    page = views.transcript.page(session.name, cursor, PAGE)
    runs = views.transcript.by_digest(page.items)
    notes = {digest.id: views.transcript.notes_of(digest.id) for digest, _ in runs if digest}
    saved = {entry.message.id: views.facts.saved_from(entry.message.id) for entry in page.items}
    return render("conversation.html", session=session, page=page, runs=runs, notes=notes, saved=saved)


@router.get("/find/{item}")
def find(memory: TheMemory, item: str) -> Response:
    """Go to where a fact, a message or a digest is shown."""
    found = memory.get(memory.views.transcript.note(item).digest if is_a("note", item) else item)
    if isinstance(found, Fact):
        return redirect(f"/ui/facts/{found.id}", version=1 if found.valid_to else None)
    cursor = (
        memory.views.transcript.cursor_of(found) if isinstance(found, Message) else Cursor(after=str(found.first - 1))
    )
    session = memory.views.conversations.get(found.session)
    return redirect(f"/ui/conversations/{session.id}", after=cursor.after, anchor=found.id)


@router.get("/messages/{item}")
def whole(memory: TheMemory, item: str) -> Response:
    if not isinstance(message := memory.get(item), Message):
        return find(memory, item)
    return render("message.html", message=message)


@router.get("/notes/{item}")
def one_note(memory: TheMemory, item: str) -> Response:
    note = memory.views.transcript.note(item)
    return render(
        "note.html", note=note, sources=list(filter(None, map(memory.views.messages.find, note.note.sources)))
    )


@router.post("/notes/{item}")
def change_note(
    memory: TheMemory, item: str, text: Annotated[str, Form()] = "", strike: Annotated[bool, Form()] = False
) -> Response:
    digest = memory.views.transcript.note(item).digest
    memory.strike_note(item) if strike else memory.correct_note(item, text)
    return find(memory, digest)
