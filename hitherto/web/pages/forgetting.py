"""Forgetting from the page: preview, pick, erase."""

from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Response

from hitherto.memory.erasure.preview import CAVEAT, DELAYED, RELATED, entry
from hitherto.memory.errors import ChangedError
from hitherto.web.rendering import redirect, render
from hitherto.web.wiring import TheMemory

router = APIRouter(prefix="/ui")
Field = Annotated[str, Form()]


@router.get("/forget")
def preview(memory: TheMemory, target: str) -> Response:
    return forget(memory, target)


@router.post("/forget")
def forget(
    memory: TheMemory,
    target: Field = "",
    matching: Field = "",
    about: Field = "",
    seen: Field = "",
    also: Annotated[tuple[str, ...], Form()] = (),
    picked: Annotated[tuple[str, ...], Form()] = (),
) -> Response:
    """It erases only what the user has seen, so `picked` items get a preview first, and then come back as `also`.

    Text comes by POST, which keeps it out of the browser's history.
    """
    what = {"about": about} if about else {"target": target} if target else {"matching": matching}
    erase = partial(memory.forget, what.get("target"), matching=what.get("matching"), about=what.get("about"))
    if confirmed := seen and not picked:
        with suppress(ChangedError):
            return redirect("/ui/forgotten", pending=erase(also=also, expect=seen).pending or None)
    erasure = erase(also=(also := (*also, *picked)), dry_run=True)
    return render(
        "forget.html",
        status=409 if confirmed else 200,
        sections=erasure.sections(),
        related=(RELATED, [entry(item) for item in erasure.related]),
        fields=[*what.items(), ("seen", erasure.token), *(("also", item) for item in also)],
        target=target,
        caveat=CAVEAT,
    )


@router.get("/forgotten")
def forgotten(pending: bool = False) -> Response:
    return render("forgotten.html", note=DELAYED if pending else CAVEAT)
