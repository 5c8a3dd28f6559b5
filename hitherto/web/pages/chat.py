"""Chat: a conversation and the list of the others. Its script takes turns through the API's stream."""

import secrets
from typing import Annotated

from fastapi import APIRouter, Body, Form, Query, Response
from fastapi.responses import HTMLResponse

from hitherto.library.providers import connect
from hitherto.memory import Session
from hitherto.memory.errors import BusyError
from hitherto.memory.storage import private_names
from hitherto.memory.storage.paging import Cursor
from hitherto.web.dependencies import TheMemory, TheTurns
from hitherto.web.pages.about import news, rejection
from hitherto.web.rendering import redirect, render
from hitherto.web.safe_markdown import prose

router = APIRouter(prefix="/ui/chat")
PAGE, LISTED = 30, 40
Field = Annotated[str, Form()]


@router.get("")
def chat(
    memory: TheMemory,
    turns: TheTurns,
    session: str = "",
    private: bool = False,
    new: bool = False,
    q: str = "",
    rejected: str = "",
    show: Annotated[int, Query(ge=1, le=10_000)] = PAGE,
) -> Response:
    if new or (private and not session):
        name = private_names.new() if private else f"chat-{secrets.token_hex(4)}"
        return redirect("/ui/chat", session=name, private=1 if private else None)
    conversations = memory.views.conversations
    stored = conversations.name_of(session.strip() or "main")
    name = stored or session.strip() or "main"
    opened = turns.private.get(name) or memory.session(name, private=private or memory.is_private(name))
    page = memory.views_of(opened).transcript.page(opened.name, Cursor(), show, undone=False)
    said = [entry for entry in page.items if entry.message.origin != "tool"]
    is_open = bool(said) and not said[-1].message.outcome and (said[-1].message.starts_turn or bool(said[-1].calls))
    return render(
        "chat.html",
        session=opened.name,
        summary=conversations.titled(conversations.get(stored)) if stored and not opened.private else None,
        private=opened.private,
        entries=said,
        earlier=show + PAGE if page.before else None,
        ending="" if not is_open else "running" if _is_busy(opened) else "unanswered",
        listed=conversations.recent(LISTED, containing=q),
        q=q,
        rejected=rejection(memory, rejected),
        offline=connect(memory.settings.model, memory.settings) is None,
        news=news(memory, 5),
    )


@router.post("/prose")
def as_prose(text: Annotated[str, Body(embed=True)]) -> Response:
    """An answer that is still being written. Markdown is read in one place, which lets no markup through."""
    return HTMLResponse(prose(text).encode(errors="replace"))


@router.post("/title")
def set_title(memory: TheMemory, session: Field, title: Field = "") -> Response:
    memory.views.conversations.set_title(session, title)
    return redirect("/ui/chat", session=session)


@router.post("/end")
def end(turns: TheTurns, session: Field) -> Response:
    turns.private.pop(session, None)
    return redirect("/ui/chat")


def _is_busy(session: Session) -> bool:
    try:
        with session.turn():
            return False
    except BusyError:
        return True
