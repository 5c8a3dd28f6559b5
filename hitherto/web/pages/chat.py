"""Chat: the end of a conversation. Its script takes turns through the API's stream."""

from fastapi import APIRouter, Response

from hitherto.agent.offline import HOW_TO_CONNECT
from hitherto.memory.records import log
from hitherto.memory.storage.paging import Place
from hitherto.memory.views import transcript
from hitherto.providers import connect
from hitherto.web.rendering import render
from hitherto.web.wiring import TheMemory

router = APIRouter(prefix="/ui")
PAGE = 20


@router.get("/chat")
def chat(memory: TheMemory, session: str = "") -> Response:
    name = log.session_named(memory.db, session) or memory.session(session.strip() or "main").name
    offline = None if connect(memory.settings.model, memory.settings) else HOW_TO_CONNECT
    page = transcript.page(memory.db, name, Place(), PAGE)
    retry = transcript.unanswered(memory.db, page.items[-1].message) if page.items else None
    return render("chat.html", session=name, page=page, offline=offline, retry=retry)
