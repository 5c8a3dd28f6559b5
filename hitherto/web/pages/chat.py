"""Chat: the end of a conversation. Its script takes turns through the API's stream."""

from typing import Annotated

from fastapi import APIRouter, Form, Response

from hitherto.agent.offline import HOW_TO_CONNECT
from hitherto.library.providers import connect
from hitherto.memory.storage import private_names
from hitherto.memory.storage.paging import Cursor
from hitherto.web.dependencies import TheMemory, TheTurns
from hitherto.web.pages.about import news
from hitherto.web.rendering import redirect, render

router = APIRouter(prefix="/ui")
PAGE = 20


@router.get("/chat")
def chat(memory: TheMemory, turns: TheTurns, session: str = "", private: bool = False) -> Response:
    if private and not session:
        return redirect("/ui/chat", session=private_names.new(), private=1)
    name = memory.views.conversations.name_of(session) or session.strip() or "main"
    opened = turns.private.get(name) or memory.session(name, private=private or memory.is_private(name))
    offline = None if connect(memory.settings.model, memory.settings) else HOW_TO_CONNECT
    views = memory.views_of(opened)
    page = views.transcript.page(opened.name, Cursor(), PAGE)
    retry = views.transcript.unanswered(page.items[-1].message) if page.items else None
    return render(
        "chat.html",
        session=opened.name,
        private=opened.private,
        page=page,
        offline=offline,
        retry=retry,
        news=news(memory, 5),
    )


@router.post("/chat/end")
def end(turns: TheTurns, session: Annotated[str, Form()]) -> Response:
    turns.private.pop(session, None)
    return redirect("/ui/chat")
