"""Reading hitherto's own export back, into an empty store or beside what another one holds."""

import json
from datetime import date, datetime
from typing import Any

from pydantic import BaseModel, ValidationError

from hitherto.memory.errors import InputError, StoreError
from hitherto.memory.importers.own_export import export_format
from hitherto.memory.importers.own_export.old_formats import upgraded
from hitherto.memory.importers.records import Conversation
from hitherto.memory.importers.storing.intake import FORGOTTEN, Intake
from hitherto.memory.messages import Copy, struck
from hitherto.memory.records import digests, facts, files, frames, log, provenance, subjects, tombstones
from hitherto.memory.records.digest_notes import Note
from hitherto.memory.records.digests import StoredDigest
from hitherto.memory.records.files import Files
from hitherto.memory.text import encodable, gist
from hitherto.memory.times import stamp


class ArchiveReader:
    def __init__(self, intake: Intake) -> None:
        self._intake, self._db = intake, intake.db
        self._session: export_format.Session | None = None
        self._whole = True  # no message of the session has been left out
        self._frames: list[int] = []

    def store(self, fields: dict[str, Any]) -> None:
        if fields.get("type") == "session":
            self._session, self._whole, self._frames = None, True, []
        try:
            self._store(_checked(fields, backstage=bool(self._session and self._session.kind == "backstage")))
        except InputError:
            self._whole = self._whole and fields.get("type") != "message"
            raise

    def _store(self, line: export_format.ExportLine) -> None:
        db, intake = self._db, self._intake
        match line:
            case export_format.Header() if line.format > export_format.FORMAT:
                raise StoreError("This export was written by a newer release of hitherto. Upgrade hitherto.")
            case export_format.Fact() if intake.is_new("facts", line.id):
                facts.adopt(db, _row(line, "sources", "spans", "former_names", "repeats", "about", "aliases"))
                subjects.add(db, line.id, line.about, line.aliases, as_given=True)
                for name in line.former_names:
                    db.run("UPDATE subjects SET lasting = 1 WHERE fact = ? AND name = ?", line.id, name)
                provenance.add(db, line.id, line.sources)
                for source, span in line.spans.items():
                    provenance.set_span(db, line.id, source, span)
                for repeat in line.repeats:
                    provenance.add(db, repeat, [line.id])
                intake.added("facts", line.id)
            case export_format.Finding() if intake.is_new("findings", line.id):
                db.insert("findings", **_row(line, "sources"), gist=gist(line.text))
                provenance.add(db, line.id, line.sources)
            case export_format.Todo() if intake.is_new("todos", line.id):
                db.insert("todos", **_row(line))
                intake.added("todos", line.id)
            case export_format.Prefix():
                row = line.id, line.model, line.system, json.dumps(line.tools, ensure_ascii=False)
                db.run("INSERT OR IGNORE INTO prefixes VALUES (?, ?, ?, ?)", *row)
            case export_format.Session():
                self._session = line
                if intake.is_new("sessions", line.id):
                    sql = "UPDATE sessions SET updated_at = ?, kind = ?, file_name = ?, project = ? WHERE name = ?"
                    db.run(sql, stamp(line.updated_at), line.kind, line.file_name, line.project, self._name())
                    for alias in line.aliases:
                        provenance.add(db, alias, [line.id])
                    provenance.add(db, line.id, line.sources)
            case export_format.Message() if intake.is_new("messages", line.id):
                self._message(line)
            case export_format.File() if intake.is_new("files", line.id, files.bytes_id(line.id)):
                if (
                    not self._whole
                    or not Files(db).find(self._name())
                    or not self._session
                    or self._session.id != line.id
                ):
                    raise InputError("It is a file of which some text was left out.")
                db.insert("files", **_row(line))
                intake.added("files", line.id)
            case export_format.Windows():
                self._windows(line)
            case export_format.Step():
                self._step(line)
            case export_format.Exchange():
                self._exchange(line)
            case export_format.Tombstone():
                self._tombstone(line)

    def _name(self) -> str:
        if (session := self._session) is None:
            raise InputError("The line of its session is missing or broken.")
        if self._intake.forgotten(session.id):
            raise InputError(FORGOTTEN)
        conversation = Conversation(session.id, session.name, session.title, session.source)
        return self._intake.session(conversation, session.created_at)

    def _message(self, line: export_format.Message) -> None:
        details = line.model_dump(exclude={"type", "id", "session", "role", "content", "recalled", "unread"})
        copies = [Copy(*pair) for pair in line.recalled]
        forgotten = tombstones.among(self._db, (copy.source for copy in copies))
        content = struck(line.content, [copy for copy in copies if copy.source in forgotten])
        details["recalled"] = [copy for copy in copies if copy.source not in forgotten]
        message, name = {"role": line.role, "content": content}, self._name()
        if not self._intake.dry_run:  # where a call was rolled back with its batch, its result would look wrong
            with self._db.attempt():
                log.append(self._db, name, message, message_id=line.id, **details)
                sql = "UPDATE messages SET unread = ? WHERE id = ? AND (?1 IS NULL OR unread = 'new')"
                self._db.run(sql, line.unread and "history", line.id)  # only `learn` sends what came in from elsewhere
        self._intake.added("messages", line.id)

    def _windows(self, line: export_format.Windows) -> None:
        """Restore a session's frames, but only if it has none yet and has every message that they refer to."""
        name = self._name()
        if own := self._db.column("SELECT seq FROM frames WHERE session = ? ORDER BY seq", name):
            self._frames = own if len(own) == len(line.frames) else []
            self._intake.tally.present["digests"] += len(line.digests)
        elif not self._whole:
            raise InputError("Its digests cover a message that was left out, so they will be written again.")
        elif not self._db.value("SELECT 1 FROM plans WHERE session = ?", name):
            if not self._intake.dry_run:
                with self._db.attempt():
                    self._frames = self._fold(name, line)
            self._intake.tally.added["digests"] += len(line.digests)

    def _fold(self, name: str, line: export_format.Windows) -> list[int]:
        db, notes, done = self._db, [], 0
        for digest in line.digests:
            first, last = self._seq(name, digest.first), self._seq(name, digest.last)
            skipped = db.value("SELECT 1 FROM messages WHERE session = ? AND seq > ? AND seq < ?", name, done, first)
            if skipped or not done < first <= last or digests.find(db, digest.id) or self._has(digest.notes):
                raise InputError("Its digests do not fit the session here, so they will be written again.")
            record = StoredDigest(digest.id, name, first, last, digest.method, digest.text, digest.at)
            digests.add(db, record)
            for each in digest.notes:
                note = Note(each.subject, each.text, each.closed, each.sources)
                notes.append(digests.add_note(db, record, each.kind, note, each.at, note_id=each.id))
                if each.standing is False:  # what replaced it may have been erased since
                    db.run("UPDATE notes SET standing = 0 WHERE id = ?", each.id)
            done = last
        plans = dict(enumerate(db.insert("plans", session=name, **_row(plan)) for plan in line.plans))
        made = []
        for frame in line.frames:
            first, turn = (self._seq(name, place) + 1 if place else 0 for place in (frame.first, frame.turn))
            local: dict[str, Any] = {"first": first, "turn": turn, "settled": self._seq(name, frame.settled)}
            local["notes"] = [notes[i] for i in frame.notes if i < len(notes)]
            local["plan"] = None if frame.plan is None else plans.get(frame.plan)
            made.append(frames.keep(db, name, frames.Frame(**dict(frame) | local)).seq)
        return made

    def _has(self, notes: list[export_format.Note]) -> bool:
        ids = [note.id for note in notes]
        return len(set(ids)) < len(ids) or bool(digests.notes_by_ids(self._db, ids))

    def _step(self, line: export_format.Step) -> None:
        name = self._name()
        if not self._db.value("SELECT 1 FROM steps WHERE at = ? AND +session = ?", stamp(line.at), name):
            frame = self._frames[line.frame] if line.frame is not None and line.frame < len(self._frames) else None
            through = self._db.value("SELECT seq FROM messages WHERE id = ?", line.through)
            self._db.insert("steps", **_row(line) | {"session": name, "frame": frame, "through": through})
            asked = log.find(self._db, line.turn) if (line.kind, line.outcome) == ("model", "refusal") else None
            if asked and asked.session == name:  # format 1 has the refusal in the trace alone
                log.withdraw(self._db, asked)

    def _exchange(self, line: export_format.Exchange) -> None:
        find = "SELECT seq FROM exchanges WHERE asked = ? AND at = ?"
        if not self._db.value(find, line.asked, stamp(line.at)):
            parent = line.parent and self._db.value(find, line.parent[0], stamp(line.parent[1]))
            self._db.insert("exchanges", **_row(line) | {"parent": parent})

    def _tombstone(self, line: export_format.Tombstone) -> None:
        if self._intake.is_new("tombstones", line.id):
            held = (
                "SELECT id FROM facts WHERE id = ?1 UNION ALL SELECT id FROM messages WHERE id = ?1 AND kind = 'said'"
            )
            if self._db.value(f"{held} UNION ALL SELECT id FROM sessions WHERE id = ?1", line.id):
                raise InputError("The export had forgotten something that this store holds. An import erases nothing.")
            self._db.insert("tombstones", **_row(line))
            self._intake.tally.added["tombstones"] += 1

    def _seq(self, session: str, place: str | None) -> int:
        seq = self._db.value("SELECT seq FROM messages WHERE id = ? AND session = ?", place, session) if place else 0
        if seq is None:
            raise InputError("Its digests do not fit the session here, so they will be written again.")
        return int(seq)


def _checked(fields: dict[str, Any], *, backstage: bool) -> export_format.ExportLine:
    try:
        return export_format.LINE.validate_python(upgraded(encodable(fields), backstage=backstage))
    except (TypeError, LookupError, AttributeError):
        raise InputError("It is not shaped as its format says.") from None
    except ValidationError as error:
        field = ".".join(part for part in error.errors()[0]["loc"] if isinstance(part, str)) or "type"
        raise InputError(f"Its {field} is missing or wrong.") from None


def _row(line: BaseModel, *without: str) -> dict[str, Any]:
    def stored(value: Any) -> Any:
        return stamp(value) if isinstance(value, datetime) else value.isoformat() if isinstance(value, date) else value

    return {name: stored(value) for name, value in line if name not in ("type", *without)}
