"""Checking a finding, and making a fact of it. Versions go by when things were said, not when they were read."""

from collections.abc import Mapping
from datetime import date, datetime, time
from typing import Literal, get_args

from hitherto.memory.errors import InputError
from hitherto.memory.ids import new_id
from hitherto.memory.language import credentials
from hitherto.memory.learning.finding import Finding
from hitherto.memory.messages import ERASED, Message
from hitherto.memory.records import facts, findings, log, provenance, subjects
from hitherto.memory.records.facts import HOLDS, Fact
from hitherto.memory.storage.database import Database
from hitherto.memory.text import LIMITS, encodable, folded, gist, one_line
from hitherto.memory.times import stamp

Outcome = Literal["added", "repeated", "proposed", "dropped"]


def apply(db: Database, finding: Finding, unread: Mapping[str, Message]) -> Outcome:
    """`unread` has the user's own messages that the learner was given, which are all that it may cite."""
    if not isinstance(finding, Finding):
        raise InputError(f"A learner returns Findings, not {type(finding).__name__}.")
    cited = [unread[source] for source in dict.fromkeys(_names(finding.sources)) if source in unread]
    if not (cited and _is_sound(finding) and _is_quoted(finding, cited)):
        return "dropped"
    text, sources, said = encodable(one_line(finding.text)), [message.id for message in cited], max(m.at for m in cited)
    day = _day(finding.on or said).isoformat() if finding.on or finding.kind == "event" else None
    if held := findings.saying(db, text, day):
        if held.state == "rejected" or _is_pinned(db, held.replaces):
            provenance.add(db, held.id, sources)
            return "dropped" if held.state == "rejected" else "repeated"
        findings.remove(db, [held.id])  # a proposal that nothing stands in the way of any more
    versions = _history(db, finding, text, day)
    before = next((fact for fact in reversed(versions) if fact.valid_from <= said), None)
    after = next((fact for fact in versions if fact.valid_from > said), None)
    for same in (before if before and before.holds(said) else None, after):
        if same and (gist(same.text), same.on and same.on.isoformat()) == (gist(text), day):
            if same.origin == "learned" and (end := _end(finding, said)) and not _said_since(db, same, said):
                facts.expire(db, same.id, end)
            _confirm(db, same, finding, sources)
            return "repeated"
    if before and before.pinned and not (after and after.valid_from <= datetime.now().astimezone()):
        findings.add(db, "proposed", text, day, sources, before.id)
        return "proposed"
    made, old = new_id("fact"), before or after
    row = {"id": made, "lineage": facts.lineage_of(db, old.id) if old else made, "text": text, "origin": "learned"}
    kind = "core" if old and old.kind == "core" and finding.kind == "fact" else finding.kind
    key = old.key if old else None if kind == "event" else encodable(finding.key and finding.key.strip()) or None
    facts.insert(
        db, row | {"key": key, "kind": kind, "day": day, "valid_from": stamp(said), "expires": _end(finding, said)}
    )
    provenance.add(db, made, sources)
    _name_subjects(db, made, finding)
    if before and (since := [m for m in _said_since(db, before, said) if before.holds(m.at)]):
        facts.resume(db, before.id, since[0].at, [message.id for message in since])  # it was said again after this
    return "added"


def _is_sound(finding: Finding) -> bool:
    """Whether it has the right shape, and no secret or mark of one."""
    text, names = finding.text, [finding.key or "key", *_names(finding.about), *_names(finding.aliases)]
    return (
        isinstance(text, str)
        and 0 < len(text.strip()) <= LIMITS["fact"]
        and finding.kind in get_args(facts.Kind)
        and all(isinstance(name, str) and 0 < len(name.strip()) <= LIMITS["name"] for name in names)
        and all(
            when is None or (isinstance(when, date) and 1 < when.year < 9999) for when in (finding.on, finding.valid_to)
        )
        and not (credentials.MASK in text or ERASED in text or credentials.find(text, finding.key or ""))
    )


def _is_quoted(finding: Finding, cited: list[Message]) -> bool:
    def bare(text: str) -> str:
        return "".join(filter(str.isalnum, folded(text)))

    if finding.quote is None:
        return True
    pieces = [piece for part in finding.quote.replace("...", "…").split("…") if (piece := bare(part))]
    return bool(pieces) and all(any(piece in bare(message.text) for message in cited) for piece in pieces)


def _history(db: Database, finding: Finding, text: str, day: str | None) -> list[Fact]:
    """The versions of the fact that a finding changes or repeats. An event and a lasting fact are never one."""
    alike = db.column("SELECT id FROM facts WHERE gist = ? AND day IS ? ORDER BY valid_from DESC", gist(text), day)
    for name in filter(None, (finding.replaces, finding.kind != "event" and finding.key, *alike)):
        versions = facts.history(db, name) if isinstance(name, str) else []
        if versions and (versions[0].kind == "event") == (finding.kind == "event"):
            return versions
    return []


def _is_pinned(db: Database, fact_id: str | None) -> bool:
    return bool(db.value(f"SELECT 1 FROM facts WHERE {HOLDS} AND id = ?2 AND pinned", stamp(), fact_id))


def _said_since(db: Database, fact: Fact, moment: datetime) -> list[Message]:
    """The sources of a fact that are later than a moment, oldest first."""
    sources = filter(None, (log.find(db, source) for source in fact.sources))
    return sorted((message for message in sources if message.at > moment), key=lambda message: message.at)


def _confirm(db: Database, fact: Fact, finding: Finding, sources: list[str]) -> None:
    provenance.add(db, fact.id, sources)
    _name_subjects(db, fact.id, finding)
    if finding.kind == "core":
        db.run("UPDATE facts SET kind = 'core' WHERE id = ?", fact.id)


def _name_subjects(db: Database, fact_id: str, finding: Finding) -> None:
    about = encodable(_names(finding.about))
    subjects.add(
        db, fact_id, about, [(alias, name) for alias in encodable(_names(finding.aliases)) for name in about[:1]]
    )


def _names(given: object) -> list[str]:
    return [given] if isinstance(given, str) else list(given) if isinstance(given, list | tuple) else []


def _day(when: date) -> date:
    return when.astimezone().date() if isinstance(when, datetime) else when


def _end(finding: Finding, said: datetime) -> str | None:
    if (until := finding.valid_to) is None or finding.kind == "event":
        return None
    return max(stamp(until if isinstance(until, datetime) else datetime.combine(until, time.max)), stamp(said))
