"""About: who the user is, what was learned lately and from which words, each subject's page, and the review."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response
from starlette.concurrency import run_in_threadpool

from hitherto.library import model_learning
from hitherto.library.memory import Memory
from hitherto.memory import Fact, Undecided
from hitherto.memory.errors import NotFoundError
from hitherto.memory.ids import is_a
from hitherto.web.dependencies import TheMemory
from hitherto.web.rendering import redirect, render

router = APIRouter(prefix="/ui")
LATEST = 15
Field = Annotated[str, Form()]


@router.get("/about")
def about(memory: TheMemory, name: str = "", rejected: str = "") -> Response:
    if name.strip():
        return render("subject.html", subject=memory.about(name), subjects=memory.views.subjects.counts())
    clipped = [model_learning.CLIPPED] if memory.learning.was_clipped(told=True) else []
    return render(
        "about.html",
        profile=memory.profile(),
        subjects=memory.views.subjects.counts(),
        news=news(memory, LATEST),
        notices=[*clipped, *model_learning.status(memory, memory.settings)],
        rejected=rejection(memory, rejected),
        set_aside=memory.learning.set_aside(),
    )


@router.post("/learned/{item}")
def decide(
    memory: TheMemory, request: Request, item: str, accept: Annotated[bool, Form()] = False, chat: Field = ""
) -> Response:
    if accept:
        memory.learning.accept(item)
        return _back(chat)
    versions = memory.history(item) if is_a("fact", item) else []
    memory.reject(item)
    rejected = memory.learning.rejected(1)[0].id if versions else item
    request.app.state.rejected = rejected, item, versions  # the fact's row is gone, and Undo needs its details
    return _back(chat, rejected)


@router.post("/rejected/{item}")
def undo_rejection(memory: TheMemory, request: Request, item: str, chat: Field = "") -> Response:
    """It comes back as a fact that the user has saved."""
    last, fact_id, versions = getattr(request.app.state, "rejected", ("", "", []))
    if last != item or not (found := rejection(memory, item)):
        raise NotFoundError("That can no longer be undone. Add it as a fact instead.")
    old: Fact | None = next((fact for fact in versions if fact.id == fact_id), None)
    replaces = next((fact.id for fact in versions if fact.id != fact_id), found.replaces)
    details: dict[str, Any] = (
        {"key": old.key, "on": old.on, "sensitive": old.sensitive, "valid_from": old.valid_from} if old else {}
    )
    source = next(iter(found.sources), None)
    saved = memory.save(
        found.text, replaces=replaces, source=source, instruction=(old or found).kind == "instruction", **details
    )
    return _back(chat) if chat else redirect(f"/ui/facts/{saved.id}", saved="saved")


def rejection(memory: Memory, item: str) -> Undecided | None:
    return next((each for each in memory.learning.rejected(100) if each.id == item), None) if item else None


def _back(chat: str, rejected: str = "") -> Response:
    return redirect("/ui/chat" if chat else "/ui/about", session=chat, rejected=rejected)


@router.post("/subject")
def change_subject(
    memory: TheMemory, name: Field, action: Field, other: Field = "", facts: Annotated[list[str] | None, Form()] = None
) -> Response:
    if action == "merge":
        changed = memory.merge_subjects(name, into=other)
    else:
        changed = (
            memory.split_subject(name, other, facts or ()) if action == "split" else memory.rename_subject(name, other)
        )
    return redirect("/ui/about", name=changed.name)


@router.get("/review")
def review(memory: TheMemory, decided: int | None = None, undone: bool = False) -> Response:
    doubts = memory.review.items()
    return render("review.html", doubts=doubts, decided=decided, undone=undone, can_undo=memory.review.can_undo())


@router.post("/review")
async def apply_review(memory: TheMemory, request: Request) -> Response:
    """Each item has a choice named after its id, and a field for other words."""
    form = {name: str(value) for name, value in (await request.form()).items()}
    if "undo" in form:
        await run_in_threadpool(memory.review.undo)
        return redirect("/ui/review", undone=1)
    choices = {name.removeprefix("choice:"): choice for name, choice in form.items() if name.startswith("choice:")}
    correct = {item: text for item in choices if (text := form.get(f"text:{item}", "").strip())}
    chosen = {item: choice or form.get("rest") for item, choice in choices.items() if item not in correct}
    accept, reject = ([item for item, choice in chosen.items() if choice == wanted] for wanted in ("accept", "reject"))
    count = await run_in_threadpool(memory.review.decide, accept=accept, reject=reject, correct=correct)
    return redirect("/ui/review", decided=str(count))


def news(memory: Memory, limit: int) -> list[dict[str, Any]]:
    """Proposals, and then what was learned. `was` is the fact that each replaces, or would."""
    proposed = [(each, each.replaces and memory.get(each.replaces)) for each in memory.learning.proposals()]
    return [
        {"item": item, "was": was, "proposed": is_proposal, "basis": memory.views.facts.basis(item)}
        for is_proposal, pairs in ((True, proposed), (False, memory.learning.latest(limit)))
        for item, was in pairs
    ]
