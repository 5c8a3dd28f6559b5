"""About: who the user is, what was learned lately and from which words, each subject's page, and the review."""

from typing import Annotated, Any

from fastapi import APIRouter, Form, Request, Response
from starlette.concurrency import run_in_threadpool

from hitherto.library import model_learning
from hitherto.library.memory import Memory
from hitherto.web.dependencies import TheMemory
from hitherto.web.rendering import redirect, render

router = APIRouter(prefix="/ui")
LATEST = 15
Field = Annotated[str, Form()]


@router.get("/about")
def about(memory: TheMemory, name: str = "") -> Response:
    if name.strip():
        return render("subject.html", subject=memory.about(name), subjects=memory.views.subjects.counts())
    clipped = [model_learning.CLIPPED] if memory.learning.was_clipped(told=True) else []
    return render(
        "about.html",
        profile=memory.profile(),
        subjects=memory.views.subjects.counts(),
        news=news(memory, LATEST),
        notices=[*clipped, *model_learning.status(memory, memory.settings)],
        set_aside=memory.learning.set_aside(),
    )


@router.post("/learned/{item}")
def decide(memory: TheMemory, item: str, accept: Annotated[bool, Form()] = False, chat: Field = "") -> Response:
    memory.learning.accept(item) if accept else memory.reject(item)
    return redirect("/ui/chat", session=chat) if chat else redirect("/ui/about")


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
