"""Writing the store out: whole as JSON Lines, readable as Markdown, or its facts as CSV. Each reads one snapshot."""

import csv
import json
import re
import sqlite3
from collections.abc import Iterator
from typing import Any, TextIO

from hitherto.memory.ids import is_a
from hitherto.memory.importers.own_export import export_format
from hitherto.memory.importers.parsing.csv_rows import FORMULA
from hitherto.memory.messages import text_of
from hitherto.memory.records import facts, frames, log, provenance
from hitherto.memory.records.todos import Todo
from hitherto.memory.storage.database import Database
from hitherto.memory.text import one_line
from hitherto.memory.views.conversations import Conversations

_MARKUP = re.compile(r"[\\<\[\]]")  # what could load an image, make a link or run a script in a viewer


def as_json_lines(db: Database, file: TextIO) -> None:
    with db.read():
        for line in _lines(db):
            file.write(line.model_dump_json() + "\n")


def as_csv(db: Database, file: TextIO) -> None:
    """The facts that hold now, but not the projects'. A cell that would run as a formula gets a ' before it."""
    writer = csv.writer(file, quoting=csv.QUOTE_ALL)
    writer.writerow(["id", "key", "value", "date", "pinned", "origin"])
    for fact in (fact for fact in facts.current(db) if not fact.project):
        cells = [fact.id, fact.key or "", fact.text, fact.valid_from.isoformat(), str(fact.pinned).lower(), fact.origin]
        writer.writerow([f"'{cell}" if FORMULA.match(cell) else cell for cell in cells])


def as_markdown(db: Database, file: TextIO) -> None:
    with db.read():
        file.writelines(f"{line}\n" for line in _markdown(db))


def _markdown(db: Database) -> Iterator[str]:
    yield "# Facts\n"
    for fact in facts.where(db, "1 ORDER BY key IS NULL, key, lineage, valid_from"):
        held = (
            f"{fact.valid_from:%Y-%m-%d} to {fact.valid_to:%Y-%m-%d}"
            if fact.valid_to
            else f"since {fact.valid_from:%Y-%m-%d}"
        )
        text = _inline(f"{fact.key}: {fact.text}" if fact.key else fact.text)
        held += f", in {_inline(fact.folder)}" if fact.folder else ""
        yield f"- {text} ({held}{', pinned' if fact.pinned else ''})"
    yield "\n# Todos\n"
    for todo in db.each("SELECT * FROM todos ORDER BY created_at"):
        due = f" (due {Todo.from_row(todo).when})" if todo["due"] else ""
        yield f"- [{'x' if todo['done_at'] else ' '}] {_inline(todo['text'])}{due}"
    yield "\n# Conversations"
    for session in reversed(Conversations(db).latest(everything=True)):
        yield f"\n## {_inline(f'{session.title} ({session.name})' if session.title else session.name)}"
        digests = db.rows(
            "SELECT last, text FROM digests WHERE session = ? AND text != '' ORDER BY last DESC", session.name
        )
        for message in log.between(db, session.name):
            who = message.speaker or ("tool" if message.origin == "tool" else message.role)
            mark = ", outdated" if message.outdated_at else ""
            yield f"\n**{_inline(who)}**, {message.at:%Y-%m-%d %H:%M}{mark}\n\n{_quoted(text_of(message.content))}"
            while digests and digests[-1]["last"] <= message.seq:
                yield f"\n*Digest of the above*\n\n{_quoted(digests.pop()['text'])}"


def _inline(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text))


def _quoted(text: str) -> str:
    return "\n".join(f"> {line}" for line in _MARKUP.sub(r"\\\g<0>", text).splitlines())


def _lines(db: Database) -> Iterator[export_format.ExportLine]:
    yield export_format.Header()
    yield from (
        export_format.Fact(**_with(row, **_kin(db, row["id"]))) for row in db.each("SELECT * FROM facts ORDER BY seq")
    )
    for row in db.each("SELECT * FROM findings ORDER BY rowid"):
        yield export_format.Finding(**row, sources=provenance.sources(db, row["id"]))
    yield from (export_format.Todo(**row) for row in db.each("SELECT * FROM todos ORDER BY rowid"))
    for row in db.each("SELECT * FROM prefixes ORDER BY id"):
        yield export_format.Prefix(**_with(row, tools=json.loads(row["tools"])))
    for row in db.each("SELECT * FROM sessions ORDER BY created_at, id"):
        aliases = sorted(item for item in provenance.derived(db, [row["id"]]) if is_a("session", item))
        yield export_format.Session(**row, sources=provenance.sources(db, row["id"]), aliases=aliases)
        yield from _session(db, row["name"])
        yield from (export_format.File(**file) for file in db.rows("SELECT * FROM files WHERE id = ?", row["id"]))
    with_parents = """SELECT e.*, p.asked AS parent_asked, p.at AS parent_at
    FROM exchanges e LEFT JOIN exchanges p ON p.seq = e.parent ORDER BY e.seq"""
    for row in db.each(with_parents):
        yield export_format.Exchange(**_with(row, parent=row["parent_at"] and (row["parent_asked"], row["parent_at"])))
    yield from (export_format.Tombstone(**row) for row in db.each("SELECT * FROM tombstones ORDER BY id"))


def _session(db: Database, session: str) -> Iterator[export_format.ExportLine]:
    def rows(table: str, order: str = "seq") -> Iterator[sqlite3.Row]:
        return db.each(f"SELECT * FROM {table} WHERE session = ? ORDER BY {order}", session)

    def place(seq: int | None) -> Any:
        return db.value(
            "SELECT id FROM messages WHERE session = ? AND seq <= ? ORDER BY seq DESC LIMIT 1", session, seq
        )

    for row in rows("messages"):
        content = json.loads(row["blocks"]) if row["blocks"] else row["text"]
        yield export_format.Message(
            **_with(
                row, content=content, unread=row["unread"] and "history", recalled=json.loads(row["recalled"] or "[]")
            )
        )
    digests, note_seqs = [], []
    for row in rows("digests", "last"):
        notes = db.rows("SELECT * FROM notes WHERE digest = ? ORDER BY seq", row["id"])
        note_seqs += [note["seq"] for note in notes]
        written = [_with(note, sources=provenance.sources(db, note["id"])) for note in notes]
        first = next(log.between(db, session, row["first"])).id
        digests.append(export_format.Digest(**_with(row, first=first, last=place(row["last"]), notes=written)))
    plans = {row["seq"]: export_format.Plan(**row) for row in rows("plans")}
    layouts = {row["seq"]: frames.get(db, row["seq"]) for row in rows("frames")}
    note_at, plan_at, frame_at = ({seq: i for i, seq in enumerate(seqs)} for seqs in (note_seqs, plans, layouts))

    def portable(frame: frames.Frame) -> export_format.Frame:
        places = {"first": place(frame.first - 1), "settled": place(frame.settled), "turn": place(frame.turn - 1)}
        notes = sorted(note_at[seq] for seq in frame.notes if seq in note_at)
        return export_format.Frame.model_validate(
            vars(frame) | places | {"notes": notes, "plan": plan_at.get(frame.plan)}
        )

    if layouts or plans:
        yield export_format.Windows(
            digests=digests, plans=list(plans.values()), frames=list(map(portable, layouts.values()))
        )
    for row in rows("steps"):
        yield export_format.Step(**_with(row, frame=frame_at.get(row["frame"]), through=place(row["through"])))


def _kin(db: Database, fact_id: str) -> dict[str, Any]:
    repeats = [item for item in provenance.derived(db, [fact_id]) if is_a("fact", item)]
    names = db.rows("SELECT name, alias_of FROM subjects WHERE fact = ? ORDER BY seq", fact_id)
    about, aliases = [name for name, of in names if not of], [(name, of) for name, of in names if of]
    former = db.column("SELECT name FROM subjects WHERE fact = ? AND lasting ORDER BY seq", fact_id)
    origins = {
        "former_names": former,
        "sources": provenance.sources(db, fact_id),
        "spans": provenance.spans(db, fact_id),
    }
    return origins | {"repeats": sorted(repeats), "about": about, "aliases": aliases}


def _with(row: sqlite3.Row, **changes: Any) -> dict[str, Any]:
    return dict(row) | changes
