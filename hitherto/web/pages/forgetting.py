"""Forgetting from the page: preview, pick, erase. Also the overruling of a secret's mask."""

from contextlib import suppress
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Form, Response

from hitherto.memory import CAVEAT, CHANGES, ERASES, RELATED, Erasure, ErasureEntry, erasure_entry
from hitherto.memory.errors import ChangedError
from hitherto.web.dependencies import TheMemory
from hitherto.web.rendering import redirect, render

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
    update: Field = "",
) -> Response:
    """It erases only what the user has seen. `also` are the items that were ticked then, and `picked` those now.

    Text comes by POST, which keeps it out of the browser's history.
    """
    what = {"about": about} if about else {"target": target} if target else {"matching": matching}
    erase = partial(memory.forget, what.get("target"), matching=what.get("matching"), about=what.get("about"))
    if (confirmed := seen and not update) and set(picked) == set(also):
        with suppress(ChangedError):
            return redirect("/ui/forgotten", pending=erase(also=also, expect=seen).pending or None)
    alone = erase(dry_run=True)
    erasure = erase(also=picked, dry_run=True) if picked else alone
    offered = {item.id: erasure_entry(item) for item in (*alone.related, *erasure.related)}
    return render(
        "forget.html",
        status=409 if confirmed else 200,
        erasure=erasure,
        words={"ERASES": ERASES, "CHANGES": CHANGES, "RELATED": RELATED, "CAVEAT": CAVEAT},
        ticked=[offered.get(item) or ErasureEntry(item, "") for item in picked],
        pickable={item.id for item in erasure.related},
        fields=[*what.items(), ("seen", erasure.token), *(("also", item) for item in picked)],
        target=target,
    )


@router.post("/unmask/{item}")
def unmask(memory: TheMemory, item: str, undo: Annotated[bool, Form()] = False) -> Response:
    memory.unmask(item, undo=undo)
    return redirect(f"/ui/find/{item}")


@router.get("/forgotten")
def forgotten(memory: TheMemory, pending: bool = False) -> Response:
    done = Erasure(pending=pending, backup_folders=memory.backups.folders(), unreached=memory.backups.follow_erasure())
    return render("forgotten.html", note=done.outcome)
