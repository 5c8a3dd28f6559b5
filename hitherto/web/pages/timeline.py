"""The timeline: what was said in order, or over a long period an outline of the sittings."""

from fastapi import APIRouter, Response

from hitherto.memory import Outline
from hitherto.web.dependencies import TheMemory
from hitherto.web.rendering import render

router = APIRouter(prefix="/ui")
PAGE, SITTINGS = 50, 20
_AS_SHOWN = {"you": "user", "me": "user", "你": "user", "我": "user", "助手": "assistant"}


@router.get("/timeline")
def timeline(
    memory: TheMemory,
    since: str = "",
    until: str = "",
    about: str = "",
    speaker: str = "",
    session: str = "",
    after: str = "",
    every: str = "",
) -> Response:
    """`every` asks for each message where there would be an outline."""
    views = memory.views
    query = {"since": since, "until": until, "about": about, "speaker": speaker, "session": session}
    given = {name: value.strip() or None for name, value in query.items()}
    given["speaker"] = _AS_SHOWN.get(speaker.strip().lower(), given["speaker"])
    chosen = views.timeline.select(**given, now=None)
    page = views.timeline.listing(chosen, PAGE, after or None, outline=False if every else None, latest=SITTINGS)
    outlined, recent = isinstance(page, Outline), isinstance(page, Outline) and page.only_latest
    return render("timeline.html", query=query, every=every, page=page, outlined=outlined, recent=recent)
