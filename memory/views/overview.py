"""Read-only views of a store, for the people who inspect it."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

from hitherto.memory.errors import NotFoundError
from hitherto.memory.messages import Message
from hitherto.memory.records import digests, facts, frames, log
from hitherto.memory.records.sessions import CONVERSATIONS, SessionSummary
from hitherto.memory.records.sessions import find as find_session
from hitherto.memory.records.trace import Step
from hitherto.memory.storage import paging
from hitherto.memory.storage.database import Database
from hitherto.memory.storage.paging import Page, Place
from hitherto.memory.text import encodable
from hitherto.memory.times import day_range, stamp


@dataclass(frozen=True)
class Context:
    """A request as the model receives it, with its tokens by part."""

    budget: int
    tokens: int
    parts: dict[str, int]
    system: str
    tools: Sequence[Any]
    messages: list[dict[str, Any]]


def sessions(db: Database, *, everything: bool = False) -> list[SessionSummary]:
    """The user's conversations, latest first. `everything` adds the work of sub-agents and reports."""
    rows = db.rows(f"SELECT * FROM sessions WHERE ? OR {CONVERSATIONS} ORDER BY updated_at DESC", everything)
    return [SessionSummary.from_row(row) for row in rows]


def sessions_page(db: Database, place: Place, size: int) -> Page[SessionSummary]:
    sql = f"SELECT *, updated_at || id AS place FROM sessions WHERE {CONVERSATIONS}"
    return paging.select(db, sql, place=place, size=size, key="place").map(SessionSummary.from_row)


def session(db: Database, name_or_id: str) -> SessionSummary:
    if (found := find_session(db, name_or_id)) is None:
        raise NotFoundError(f"No conversation has the name or id {name_or_id!r}.")
    return found


def is_empty(db: Database) -> bool:
    return not db.value("SELECT EXISTS (SELECT 1 FROM facts) OR EXISTS (SELECT 1 FROM messages)")


def context(db: Database, session: str, budget: int, step: Step | None = None) -> Context:
    """The session's window now, or the request of a past step, less whatever has been erased since."""
    from hitherto.memory.window.prompter import Prompter

    frame = frames.get(db, step.frame) if step else frames.latest(db, session)
    prompter = Prompter(db, session, (step and step.budget) or budget, frames.prefix_of(db, frame))
    view = prompter.window(frame, (step.through or 0) if step else log.END)
    tokens = (step and step.input_tokens) or prompter.tokens(view)
    return Context(prompter.budget, tokens, prompter.breakdown(view, tokens), view.system, view.tools, view.messages)


def tokens_in_use(db: Database, session: str) -> int:
    """The provider's count of the last request and its reply. Unlike an estimate, it needs no tokenizer."""
    sql = "SELECT input_tokens + output_tokens FROM steps WHERE session = ? AND kind = 'model' AND input_tokens"
    return int(db.value(f"{sql} ORDER BY seq DESC LIMIT 1", session) or 0)


def last_said(db: Database, session: str, count: int) -> list[Message]:
    sql = "SELECT * FROM messages WHERE session = ? AND origin != 'tool' AND text != '' ORDER BY seq DESC LIMIT ?"
    return [Message.from_row(row) for row in reversed(db.rows(sql, session, count))]


def typed(db: Database, count: int) -> list[str]:
    """What the user said lately, in any session, latest first."""
    recent = "SELECT * FROM messages ORDER BY seq DESC LIMIT ?"
    return db.column(f"SELECT text FROM ({recent}) WHERE origin = 'user' AND length(text) < 10000", count)


def said_on(db: Database, day: date) -> list[Message]:
    sql = "SELECT * FROM messages WHERE at BETWEEN ? AND ? AND kind = 'said' AND origin IN ('user', 'assistant')"
    return [Message.from_row(row) for row in db.rows(f"{sql} ORDER BY seq", *day_range(day))]


def names_something(db: Database, text: str) -> bool:
    """Whether the text is the id, key or name of something that can be forgotten."""
    return bool(
        facts.history(db, text)
        or log.find(db, encodable(text))
        or find_session(db, text)
        or digests.notes_by_ids(db, [text])
    )


def counts(db: Database) -> dict[str, int]:
    def count(source: str, *parameters: object) -> int:
        return int(db.value(f"SELECT count(*) FROM {source}", *parameters))

    with db.read():
        return {
            "facts": count(f"facts WHERE {facts.HOLDS} AND kind != 'event'", stamp()),
            "fact_versions": count("facts"),
            **{table: count(table) for table in ("sessions", "messages", "digests", "passages", "vectors")},
            "bytes": db.value("PRAGMA page_count") * db.value("PRAGMA page_size"),
        }
