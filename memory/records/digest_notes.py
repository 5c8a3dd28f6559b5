"""What a digest is, and how many of them merge into a fixed share of the prompt."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from hitherto.memory.text import LIMITS, clip, encodable, one_line

# In order of priority, with the share of the room that each kind is sure of.
SHARES = {"decisions": 0.45, "tasks": 0.15, "figures": 0.15, "entities": 0.15, "summary": 0.1}
NOTE_LENGTH = LIMITS["note"]
UNNAMED = "#"  # starts a subject that only tells notes apart, and is never shown


@dataclass(frozen=True)
class Note:
    """One line of a digest. A later note with the same subject replaces it, or ends it when `closed`."""

    subject: str
    text: str = ""
    closed: bool = False
    sources: Sequence[str] = field(default=(), compare=False)  # the ids of the messages that it came from, if known

    def __str__(self) -> str:
        return ": ".join(filter(None, ("" if self.subject.startswith(UNNAMED) else self.subject, self.text)))


@dataclass(frozen=True, kw_only=True)
class Digest:
    """What is worth keeping from a stretch of conversation, in that conversation's language."""

    summary: str = ""
    entities: Sequence[Note] = ()
    decisions: Sequence[Note] = ()
    tasks: Sequence[Note] = ()
    figures: Sequence[Note] = ()
    summary_sources: Sequence[str] = ()

    def notes(self) -> Iterator[tuple[str, Note]]:
        """Each note with its kind, tidied to one bounded line."""
        for kind in SHARES:
            for note in (
                [Note("", self.summary, sources=self.summary_sources)] if kind == "summary" else getattr(self, kind)
            ):
                subject, text = (encodable(one_line(part)) for part in (note.subject, note.text))
                if subject or text:
                    yield kind, replace(note, subject=clip(subject, 80), text=clip(text, NOTE_LENGTH))

    def __str__(self) -> str:
        return written_out(note for _, note in self.notes())


def written_out(notes: Iterable[Note]) -> str:
    return "\n".join(f"(ended) {note}" if note.closed else str(note) for note in notes if str(note))


Summarize = Callable[[list[dict[str, Any]]], Digest]


@dataclass(frozen=True)
class StoredNote:
    seq: int
    kind: str
    note: Note
    at: datetime
    id: str
    digest: str
    session: str

    @property
    def text(self) -> str:
        return str(self.note)


NoteFormatter = Callable[[StoredNote], str]  # a note as a model is shown it


def merge(standing: Sequence[StoredNote], room: int, cost: Callable[[str], int], line: NoteFormatter) -> list[int]:
    """Choose the notes that fit, given newest first. Each kind fills its share, then what is left goes by priority."""
    chosen: set[int] = set()
    left = room - cost("\n".join(SHARES))
    for allowances in ({kind: share * left for kind, share in SHARES.items()}, dict.fromkeys(SHARES, room)):
        for kind, allowance in allowances.items():
            for note in standing:
                if note.kind != kind or note.seq in chosen:
                    continue
                if (price := cost(line(note) + "\n")) <= min(allowance, left):
                    chosen.add(note.seq)
                    allowance -= price
                    left -= price
    return sorted(chosen)


def by_kind(notes: Sequence[StoredNote], line: NoteFormatter) -> str:
    lines = []
    for kind in SHARES:
        if section := [line(note) for note in notes if note.kind == kind]:
            lines += [f"{kind.capitalize()}:", *section]
    return "\n".join(lines)
