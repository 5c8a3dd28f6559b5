"""The HTTP API's routes."""

import logging
import re
import secrets
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from fastapi.encoders import jsonable_encoder
from fastapi.security import HTTPBearer
from fastapi.sse import EventSourceResponse, ServerSentEvent
from starlette.concurrency import run_in_threadpool

from hitherto.agent.events import Event, Reply
from hitherto.memory import BRIEF_WAIT, Fact, Portrait, Subject, take_back
from hitherto.memory.errors import InputError
from hitherto.memory.storage import private_names
from hitherto.memory.storage.paging import Cursor
from hitherto.memory.text import checked, encodable
from hitherto.memory.times import end_of
from hitherto.web import bodies, errors, files_api, todos_api
from hitherto.web.dependencies import TheMemory, TheTurns
from hitherto.web.turns import Approval, Turns

logger = logging.getLogger("uvicorn.error")
router = APIRouter(
    dependencies=[Depends(HTTPBearer(auto_error=False))],  # only for the schema: the gate does the checking
    responses={"default": {"model": bodies.Failure, "description": "A failure."}},
    generate_unique_id_function=lambda route: route.name,
)
router.include_router(files_api.router)
router.include_router(todos_api.router)
Begun = tuple[str, Event | Approval, AsyncIterator[Event | Approval]]


@router.post("/agent")
async def ask(question: bodies.Question, turns: TheTurns, request: Request) -> bodies.Answer:
    """Take one turn and return the reply. A tool call that needs approval is denied."""
    session = _session(question)
    events = _take(question, session, turns, request, approvals=False)
    *_, reply = [event async for event in events]
    assert isinstance(reply, Reply)
    return _answer(reply, session)


async def _begin(question: bodies.StreamedQuestion, turns: TheTurns, request: Request) -> AsyncIterator[Begun]:
    """The response waits for the first event, so that a turn which cannot begin gets its own status."""
    session = _session(question)
    events = _take(question, session, turns, request, approvals=question.approvals)
    async with aclosing(events):
        yield session, await anext(events), events


@router.post("/agent/stream", response_class=EventSourceResponse)
async def ask_streaming(begun: Annotated[Begun, Depends(_begin)]) -> AsyncIterator[ServerSentEvent]:
    """Take one turn as server-sent events, each with a JSON object.

    They are `recalled`, `text`, `tool_call`, `approval`, `tool_result`, `compaction` and `notice`. The last is `reply`,
    with what `/agent` returns, or `error`. Hanging up stops the turn.
    """
    session, first, rest = begun
    yield _sent(first, session)
    try:
        async for event in rest:
            yield _sent(event, session)
    except Exception as error:  # the status has been sent, so the failure goes in the stream
        status, detail = errors.explain(error)
        if status == 500:
            logger.exception("A turn failed.")
        yield ServerSentEvent(event="error", data={"status": status, "detail": detail})


@router.post("/agent/stop")
async def stop(which: bodies.Stopping, turns: TheTurns) -> bodies.Stopped:
    """Stop a conversation's turn, whose reply then has the stop `stopped`. It returns once the conversation is free."""
    return bodies.Stopped(stopped=await turns.stop(which.session.strip()))


@router.post("/agent/undo")
async def undo(which: bodies.Stopping, turns: TheTurns) -> bodies.Undone:
    """Take a conversation's last turn back. It is no longer sent, recalled or learned from."""
    session = turns.session(which.session.strip(), private=False)
    with session.turn():
        asked = await run_in_threadpool(take_back, session)
    return bodies.Undone(turn=asked.id, message=asked.text)


@router.post("/approvals/{id}", status_code=204)
async def approve(id: str, decision: bodies.Decision, turns: TheTurns) -> None:
    """Answer an `approval` event. A call that gets no answer in five minutes is denied."""
    turns.answer(id, decision.allow)


@router.post("/facts")
def save(fact: bodies.NewFact, memory: TheMemory) -> Fact:
    """Remember a fact. A repeat adds nothing, and returns the fact that was there."""
    return memory.save(**encodable(fact.model_dump()))


@router.get("/facts")
def list_facts(
    memory: TheMemory,
    limit: Annotated[int, Query(ge=1, le=1000, description="The most facts in a page.")] = 100,
    after: Annotated[str | None, Query(pattern=r"^\d+$", description="The `next` of the page before.")] = None,
) -> bodies.Facts:
    """List the facts that hold now, oldest first."""
    page = memory.views.facts.page(Cursor(after=after), limit, from_start=True)
    return bodies.Facts(facts=page.items, next=page.after)


@router.get("/about")
def about_me(memory: TheMemory) -> Portrait:
    """What is known about the user: the profile, the other facts, proposed changes, and the subjects."""
    return memory.portrait()


@router.get("/subject")
def about(name: Annotated[str, Query(description="A name or an alias.")], memory: TheMemory) -> Subject:
    """All that is known about a person, a place or a topic."""
    return memory.about(name)


@router.post("/reject/{id}", status_code=204)
def reject(id: str, memory: TheMemory) -> None:
    """Undo a learned fact, or turn down a proposed change. It is not learned again."""
    memory.reject(id)


@router.post("/accept/{id}")
def accept(id: str, memory: TheMemory) -> Fact:
    """Make a proposed change."""
    return memory.learning.accept(id)


@router.get("/recall")
def recall(
    memory: TheMemory,
    query: Annotated[str, Query(description="A question, some words or an exact key.")],
    limit: Annotated[int, Query(ge=1, le=100, description="The most hits.")] = 10,
    as_of: Annotated[str | None, Query(description="What held on this date, as 2026-01-31.")] = None,
    session: Annotated[str | None, Query(description="Search only this conversation, and the facts.")] = None,
) -> bodies.Hits:
    """Search the facts and everything that was said. The best hit is first."""
    hits = memory.recall(query, limit=limit, as_of=end_of(as_of) if as_of else None, session=session, wait=BRIEF_WAIT)
    return bodies.Hits(hits=hits, pending=memory.pending())


@router.get("/browse")
def browse(
    memory: TheMemory,
    since: Annotated[str | None, Query(description="From this date or time, as 2026-01-31.")] = None,
    until: Annotated[str | None, Query(description="Up to and including this one.")] = None,
    about: Annotated[str | None, Query(description="Only the messages and facts that have this name.")] = None,
    speaker: Annotated[str | None, Query(description="A name, or `user` or `assistant`.")] = None,
    session: Annotated[str | None, Query(description="A conversation's name, or `last`.")] = None,
    limit: Annotated[int, Query(ge=1, le=1000, description="The most items in a page.")] = 50,
    after: Annotated[str | None, Query(description="The `next` of the page before.")] = None,
) -> bodies.Timeline:
    """List what was said in a period, in a conversation, by someone or about something, oldest first."""
    page = memory.browse(
        since=since, until=until, about=about, speaker=speaker, session=session, limit=limit, after=after
    )
    items = [
        item if isinstance(item, Fact) else bodies.Said.model_validate(vars(item) | {"text": item.words})
        for item in page.items
    ]
    return bodies.Timeline(items=items, total=page.total, next=page.next)


@router.post("/forget")
def forget(what: bodies.Forgetting, memory: TheMemory) -> bodies.Forgotten:
    """Erase something for good, with every copy of it."""
    if [what.id, what.matching, what.about].count(None) != 2:
        raise InputError('Give either "id" or "matching" or "about".')
    erasure = memory.forget(what.id, **what.model_dump(exclude={"id"}))
    return bodies.Forgotten(
        erased=not what.dry_run,
        facts=[fact.id for fact in erasure.facts],
        messages=[message.id for message in erasure.messages],
        copies=[message.id for message in erasure.copies],
        sessions=list(erasure.sessions),
        preview=erasure.describe() if what.dry_run else None,
        notes=[note.id for note in erasure.notes],
        related=[item.id for item in erasure.related],
        token=erasure.token,
        pending=erasure.pending,
        unreached=list(erasure.unreached),
    )


@router.get("/digests/{id}/notes")
def list_notes(id: str, memory: TheMemory) -> list[bodies.Note]:
    """List the notes of a digest."""
    return [bodies.Note(id=note.id, kind=note.kind, text=note.text) for note in memory.notes(memory.get(id).id)]


@router.put("/notes/{id}")
def correct_note(id: str, correction: bodies.Correction, memory: TheMemory) -> bodies.Note:
    """Give a digest's note other words. The messages under it stay."""
    note = memory.correct_note(id, correction.text)
    return bodies.Note(id=note.id, kind=note.kind, text=note.text)


@router.delete("/notes/{id}", status_code=204)
def strike_note(id: str, memory: TheMemory) -> None:
    """Take a note out of its digest. The messages under it stay."""
    memory.strike_note(id)


def _take(
    question: bodies.Question, session: str, turns: Turns, request: Request, *, approvals: bool
) -> AsyncGenerator[Event | Approval, None]:
    opened, files = turns.session(session, private=question.private), request.app.state.uploads.take(question.files)
    return turns.take(
        question.message if question.message.strip() else ", ".join(file.name for file in files),
        opened,
        files=files,
        typed=None if question.message.strip() else 0,
        replaces=question.replaces,
        retry=question.retry,
        approvals=approvals,
        hang_up=partial(_hang_up, request),
    )


async def _hang_up(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass


def _session(question: bodies.Question) -> str:
    if question.session is not None:
        return checked(question.session, "name").strip()
    return private_names.new() if question.private else f"api-{secrets.token_hex(6)}"


def _answer(reply: Reply, session: str) -> bodies.Answer:
    return bodies.Answer(
        result=reply.text, session=session, turn=reply.turn, stop=reply.stop, cost=reply.cost, sources=reply.sources
    )


def _sent(event: Event | Approval, session: str) -> ServerSentEvent:
    name = re.sub("(?<=.)([A-Z])", r"_\1", type(event).__name__).lower()
    data = _answer(event, session) if isinstance(event, Reply) else event
    return ServerSentEvent(event=name, data=encodable(jsonable_encoder(data, exclude={"pictures"})))
