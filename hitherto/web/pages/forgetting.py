"""Forgetting from the page: preview, ask, erase."""

import hashlib
from typing import Annotated

from fastapi import APIRouter, Form, Response

from hitherto.memory.erasure.erase import CAVEAT, DELAYED
from hitherto.web.rendering import redirect, render
from hitherto.web.wiring import TheMemory

router = APIRouter(prefix="/ui")
Field = Annotated[str, Form()]


@router.get("/forget")
def preview(memory: TheMemory, target: str) -> Response:
    return forget(memory, target)


@router.post("/forget")
def forget(memory: TheMemory, target: Field = "", matching: Field = "", seen: Field = "") -> Response:
    """It erases only what the user has seen. Text comes by POST, which keeps it out of the browser's history."""
    what = (target, None) if target else (None, matching)
    erasure = memory.forget(what[0], matching=what[1], dry_run=True)
    ids = [item.id for items in (erasure.facts, erasure.messages, erasure.copies) for item in items]
    shown = erasure.describe()
    mark = hashlib.sha256(f"{shown}{ids}".encode()).hexdigest()
    if seen == mark:
        return redirect("/ui/forgotten", pending=memory.forget(what[0], matching=what[1]).pending or None)
    fields = {"target": target, "matching": matching, "seen": mark}
    return render("forget.html", status=409 if seen else 200, preview=shown, fields=fields, caveat=CAVEAT)


@router.get("/forgotten")
def forgotten(pending: bool = False) -> Response:
    return render("forgotten.html", note=DELAYED if pending else CAVEAT)
