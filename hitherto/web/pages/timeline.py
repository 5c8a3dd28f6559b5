"""The timeline: what was said in order, or over a long period an outline of the sittings."""

from fastapi import APIRouter, Response

from hitherto.memory.views.timeline import Selection
from hitherto.web.rendering import render
from hitherto.web.wiring import TheMemory

router = APIRouter(prefix="/ui")
PAGE, SITTINGS = 50, 20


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
    chosen = views.select(**{name: value.strip() or None for name, value in query.items()}, now=None)
    outlined = not every and views.is_long(chosen, PAGE)
    recent = outlined and chosen == Selection() and not after
    if outlined:
        page = views.outline(views.latest(chosen, SITTINGS) if recent else chosen, SITTINGS, after or None)
        return render("timeline.html", query=query, every=every, page=page, outlined=True, recent=recent)
    listing = views.timeline(chosen, PAGE, after or None)
    return render("timeline.html", query=query, every=every, page=listing, outlined=False, recent=False)
