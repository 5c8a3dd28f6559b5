"""About: who the user is, what was learned lately and from which words, and each subject's page."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Response

from hitherto.library import Memory
from hitherto.memory.records.facts import Fact
from hitherto.memory.records.findings import HeldBack
from hitherto.web.rendering import redirect, render
from hitherto.web.wiring import TheMemory

router = APIRouter(prefix="/ui")
LATEST = 15


@router.get("/about")
def about(memory: TheMemory, name: str = "") -> Response:
    if name.strip():
        return render("subject.html", subject=memory.about(name))
    unread = memory.learning.backlog(["history", "import"]).messages
    return render(
        "about.html",
        profile=memory.profile(),
        subjects=memory.views.subjects(),
        news=news(memory, LATEST),
        unread=unread,
        learning=memory.settings.learn,
    )


@router.post("/learned/{item}")
def decide(
    memory: TheMemory, item: str, accept: Annotated[bool, Form()] = False, chat: Annotated[str, Form()] = ""
) -> Response:
    memory.learning.accept(item) if accept else memory.reject(item)
    return redirect("/ui/chat", session=chat) if chat else redirect("/ui/about")


def news(memory: Memory, limit: int) -> list[dict[str, Any]]:
    found: list[Fact | HeldBack] = [*memory.learning.proposals(), *memory.learning.latest(limit)]
    return [
        {"item": item, "proposed": isinstance(item, HeldBack), "basis": memory.views.basis(item.text, item.sources)}
        for item in found
    ]
