"""A frame is what one compaction decided. It holds references and no text, so erasure has no copy to chase here."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from hitherto.memory.storage.database import Database
from hitherto.memory.tokens import Size


@dataclass(frozen=True)
class Prefix:
    """The part of a request that comes before the conversation."""

    model: str
    system: str
    tools: Sequence[Mapping[str, Any]]

    @cached_property
    def id(self) -> str:
        return hashlib.sha256(json.dumps([self.model, self.system, self.tools]).encode()).hexdigest()[:16]

    @cached_property
    def tools_json(self) -> str:
        return json.dumps(self.tools, ensure_ascii=False, separators=(",", ":"))


@dataclass(frozen=True)
class Frame:
    first: int = 0  # messages from this seq on are verbatim, and digests cover the rest
    settled: int = 0  # messages up to this seq have lost their thinking
    turn: int = 0  # messages before this seq have lost their recalled memories
    cuts: Mapping[str, int] = field(default_factory=dict)  # by message id: the characters kept of each long text
    notes: Sequence[int] = ()
    plan: int | None = None
    ask: str | None = None  # the message that began a turn so long that its own start was folded
    prefix: str | None = None
    profile: Sequence[str] = ()
    edition: str | None = None  # of the pins, rejections and erasures that the profile was chosen after
    budget: int | None = None  # that the profile was chosen for
    standing: Mapping[str, Sequence[str]] = field(default_factory=dict)  # the rest of the standing layer, by section
    outdated: Mapping[str, str] = field(default_factory=dict)  # by a note's id: the fact or todo that overtook it
    seq: int = 0

    @property
    def references(self) -> set[str]:
        """The ids of all that its prefix and its notes show from outside the session."""
        listed = (reference.partition(":")[0] for section in self.standing.values() for reference in section)
        return {*self.profile, *listed, *self.outdated.values()}


@dataclass(frozen=True)
class Anchor:
    """A request's local size beside the provider's count of it."""

    size: Size
    tokens: int


def latest(db: Database, session: str) -> Frame:
    return get(db, db.value("SELECT max(seq) FROM frames WHERE session = ?", session))


def in_force(db: Database, session: str, message: int) -> int | None:
    """The seq of the frame that a message was written in."""
    sql = "SELECT seq FROM frames WHERE session = ? AND settled < ? ORDER BY settled DESC, seq DESC LIMIT 1"
    seq: int | None = db.value(sql, session, message)
    return seq


def get(db: Database, seq: int | None) -> Frame:
    layout = db.value("SELECT layout FROM frames WHERE seq = ?", seq)
    fields = json.loads(layout or "{}")
    fields.pop("pins", None)  # which older frames have in place of an edition
    return Frame(**fields, seq=seq) if seq and layout else Frame()


def add(db: Database, session: str, frame: Frame) -> Frame:
    """Start a new frame. Earlier thinking blocks were signed for the old window, so they are no longer sent."""
    settled = db.value("SELECT max(seq) FROM messages WHERE session = ?", session) or 0
    return keep(db, session, replace(frame, settled=settled))


def keep(db: Database, session: str, frame: Frame) -> Frame:
    layout = {name: value for name, value in vars(frame).items() if name != "seq"}
    return replace(frame, seq=db.insert("frames", session=session, layout=json.dumps(layout), settled=frame.settled))


def anchor(db: Database, frame: Frame) -> Anchor | None:
    stored = db.value("SELECT anchor FROM frames WHERE seq = ?", frame.seq)
    if stored is None:
        return None
    *size, tokens = json.loads(stored)
    return Anchor(Size(*size), tokens)


def set_anchor(db: Database, frame: Frame, new: Anchor) -> None:
    db.run("UPDATE frames SET anchor = ? WHERE seq = ?", json.dumps([*vars(new.size).values(), new.tokens]), frame.seq)


def store_prefix(db: Database, prefix: Prefix) -> None:
    tools = json.dumps(prefix.tools, ensure_ascii=False)
    db.run("INSERT OR IGNORE INTO prefixes VALUES (?, ?, ?, ?)", prefix.id, prefix.model, prefix.system, tools)


def prefix_of(db: Database, frame: Frame) -> Prefix | None:
    row = db.row("SELECT * FROM prefixes WHERE id = ?", frame.prefix)
    return Prefix(row["model"], row["system"], json.loads(row["tools"])) if row else None
