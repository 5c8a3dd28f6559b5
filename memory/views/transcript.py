"""A conversation as a person reads it: each call with its result, each answer with the memories that it was given."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from hitherto.memory.messages import MEMORY_TOOLS, Block, Copy, Message, blocks_of, text_of, web_sources
from hitherto.memory.records import digests, facts, log, unmasked
from hitherto.memory.records.digest_notes import UNNAMED, StoredNote
from hitherto.memory.records.digests import StoredDigest
from hitherto.memory.records.files import File, Files
from hitherto.memory.records.todos import Todos
from hitherto.memory.storage import paging
from hitherto.memory.storage.database import Database
from hitherto.memory.storage.paging import Cursor, Page

# A message of nothing but results is shown with its calls, and one that gives the model a file with the user's.
_SHOWN = """SELECT * FROM messages WHERE session = ? AND (blocks IS NULL OR role = 'assistant'
    OR EXISTS (SELECT 1 FROM json_each(blocks) WHERE json_extract(value, '$.type') != 'tool_result'))
    AND NOT (origin = 'tool' AND recalled IS NOT NULL)"""
_RESULT = "SELECT m.* FROM calls c JOIN messages m ON m.seq = c.result WHERE c.session = ? AND c.id = ?"
_LONGEST_TURN = 100  # messages that are searched for an answer's question
_LEAD = 2  # messages shown before one that a link leads to


@dataclass(frozen=True)
class Call:
    name: str
    arguments: dict[str, Any]
    result: str | None = None
    result_id: str | None = None
    is_error: bool = False
    denied: bool = False
    unrun: bool = False


@dataclass(frozen=True)
class Recollection:
    """A memory that an answer was given, without the labels that were meant for the model."""

    source: str | None
    text: str
    label: str = ""
    at: datetime | None = None
    outdated: bool = False


@dataclass(frozen=True)
class Entry:
    message: Message
    said: str
    calls: list[Call]
    turn: str | None  # for an answer that a model gave here: the message that asked
    recalled: list[Recollection]
    files: list[File]
    held_back: list[str]  # its secrets, which no model is sent unasked
    is_unmasked: bool
    searches: list[str]  # what the model searched the web for, and the addresses that it opened
    sources: dict[str, str]


@dataclass(frozen=True)
class ListedNote:
    id: str
    kind: str
    name: str  # its subject, or else its text
    text: str  # empty when the name is all that it says
    closed: bool
    standing: bool


class Transcript:
    def __init__(self, db: Database) -> None:
        self._db = db

    def page(self, session: str, cursor: Cursor, size: int, *, undone: bool = True) -> Page[Entry]:
        sql = _SHOWN if undone else f"{_SHOWN} AND outcome IS NOT 'undone'"
        with self._db.read():
            rows = paging.select(self._db, sql, session, cursor=cursor, size=size)
            return rows.map(lambda row: _entry(self._db, Message.from_row(row)))

    def cursor_of(self, message: Message) -> Cursor:
        """Where the page is that shows a message, or for a result its call, near the top."""
        seq = message.seq
        if message.results:
            sql = "SELECT message FROM calls WHERE session = ? AND id = ?"
            seq = self._db.value(sql, message.session, message.results[0]["tool_use_id"]) or seq
        earlier = paging.select(self._db, _SHOWN, message.session, cursor=Cursor(before=str(seq)), size=_LEAD).items
        return Cursor(after=str((earlier[0]["seq"] if earlier else seq) - 1))

    def by_digest(self, entries: list[Entry]) -> list[tuple[StoredDigest | None, list[Entry]]]:
        """The entries in runs, each with the digest that covers it, or None where they have not been folded."""
        runs: list[tuple[StoredDigest | None, list[Entry]]] = []
        for entry in entries:
            digest = digests.covering(self._db, entry.message.session, entry.message.seq)
            if not runs or runs[-1][0] != digest:
                runs.append((digest, []))
            runs[-1][1].append(entry)
        return runs

    def notes_of(self, digest_id: str) -> list[ListedNote]:
        found = []
        for row in self._db.rows("SELECT * FROM notes WHERE digest = ? ORDER BY seq", digest_id):
            named = row["subject"] and not row["subject"].startswith(UNNAMED)
            name, text = (row["subject"], row["text"]) if named else (row["text"], "")
            if name:  # one without a name only closes another
                found.append(ListedNote(row["id"], row["kind"], name, text, bool(row["closed"]), bool(row["standing"])))
        return found

    def note(self, note_id: str) -> StoredNote:
        return digests.get_note(self._db, note_id)


def _entry(db: Database, message: Message) -> Entry:
    calls = [_call(db, message.session, block) for block in message.calls]
    turn = _turn_before(db, message) if message.role == "assistant" and not calls else []
    turn = [message] if message.starts_turn and message.outcome else turn
    asked = db.value("SELECT turn FROM steps WHERE turn = ? AND kind = 'model' LIMIT 1", turn[0].id) if turn else None
    given = Files(db).given_with(message.id) if message.starts_turn else []
    masking = unmasked.held_back(db, message), unmasked.has(db, message.id)
    searches = [" ".join(map(str, use["input"].values())) for use in blocks_of(message.content, "server_tool_use")]
    web = searches, web_sources(message.content)
    return Entry(message, message.words, calls, asked, _recollections(db, turn), given, *masking, *web)


def _call(db: Database, session: str, block: Block) -> Call:
    if (row := db.row(_RESULT, session, block["id"])) is None:
        return Call(block["name"], block["input"])
    answer = Message.from_row(row)
    result = next(result for result in answer.results if result["tool_use_id"] == block["id"])
    state = bool(result.get("is_error")), answer.outcome == "denied", answer.outcome == "stopped"
    return Call(block["name"], block["input"], text_of([result]), answer.id, *state)


def _turn_before(db: Database, answer: Message) -> list[Message]:
    turn: list[Message] = []
    sql = "SELECT * FROM messages WHERE session = ? AND seq < ? ORDER BY seq DESC LIMIT ?"
    for row in db.each(sql, answer.session, answer.seq, _LONGEST_TURN):
        if row["outcome"] == "undone" != answer.outcome:
            continue
        turn.insert(0, Message.from_row(row))
        if turn[0].starts_turn:
            return turn
    return []


def _recollections(db: Database, turn: list[Message]) -> list[Recollection]:
    def reads(message: Message) -> bool:
        tools = {log.tool_name(db, message.session, result["tool_use_id"]) for result in message.results}
        return bool(tools & (MEMORY_TOOLS - {"save_memory"}))

    given = [copy for message in turn if message.starts_turn or reads(message) for copy in message.recalled]
    return [_readable(db, copy) for copy in {copy.source: copy for copy in given if copy.source}.values()]


def _readable(db: Database, copy: Copy) -> Recollection:
    for fact in facts.by_ids(db, [copy.source or ""]):
        return Recollection(fact.id, fact.text, "Fact", fact.at, not fact.holds(datetime.now().astimezone()))
    for todo in Todos(db).by_ids([copy.source or ""]):
        return Recollection(todo.id, " · ".join(filter(None, (todo.text, todo.when))))
    if message := log.find(db, copy.source or ""):
        label = message.speaker or (
            "You" if message.is_users else "Assistant" if message.role == "assistant" else "File"
        )
        return Recollection(message.id, copy.words.split(": ", 1)[-1], label, message.at)
    return Recollection(copy.source, copy.words)
