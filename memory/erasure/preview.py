"""What an erasure takes, as a value and as the words that a person approves."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from hitherto.memory.messages import ERASED, Message, text_of
from hitherto.memory.records.facts import Fact
from hitherto.memory.records.notes import StoredNote
from hitherto.memory.text import clip, one_line

CAVEAT = "Erasure cannot reach paraphrases, your own backups and exports, or what a provider has already received."
DELAYED = (
    "Erased from the store, but the bytes are still on disk: another program is reading it, or the disk is full. "
    "hitherto finishes the scrub by itself once it can."
)
SYNCED = "A sync service's own history of a backup folder is out of reach."
UNREACHED = "The old backups in {} cannot be reached. hitherto replaces them when the folder is back."
RELATED = "Related, and staying unless you pick them"
_LENGTH, _LEAD = 400, 60


@dataclass(frozen=True)
class Entry:
    id: str | None
    text: str


@dataclass(frozen=True, kw_only=True)
class Erasure:
    """What an erasure removed, or would remove."""

    sessions: Sequence[str] = ()
    facts: Sequence[Fact] = ()
    messages: Sequence[Message] = ()  # erased whole
    copies: Sequence[Message] = ()  # kept, without the part that was a copy
    left: Mapping[str, str] = field(default_factory=dict)  # by id: what each of those says afterwards
    recalled_in: Sequence[Message] = ()  # they keep their words, and lose a memory that was attached to them
    recalls: int = 0  # how many of those there are
    notes: Sequence[StoredNote] = ()
    titles: Sequence[str] = ()  # the names of the sessions whose title had a copy
    files: Sequence[str] = ()  # the names of the attached files whose bytes go
    todos: Sequence[str] = ()
    findings: Sequence[str] = ()  # that were proposed or rejected
    plans: int = 0
    digests: int = 0  # that lose a note
    backups: Sequence[str] = ()  # the automatic ones, which a clean one replaces
    backup_folders: Sequence[str] = ()  # where that happens to their encrypted copies too
    unreached: Sequence[str] = ()  # those of the folders whose old copies stay until they can be reached
    kept: Sequence[Fact] = ()  # other facts that were saved from the erased messages, or have the erased words
    related: Sequence[Fact | Message | StoredNote] = ()  # those, and all else that may be about it, for `also=`
    marks: Sequence[str] = ()  # one for each change, by which `expect=` compares two erasures
    pending: bool = False  # the rows are gone, but the scrub of the files was delayed and will be finished later

    @property
    def token(self) -> str:
        """Stands for the preview in `expect=`, where the value cannot be kept."""
        return hashlib.sha256(" ".join(sorted(self.marks)).encode()).hexdigest()[:32]

    @property
    def outcome(self) -> str:
        """What to tell the user once it is done."""
        notes = [DELAYED if self.pending else f"Erased. {CAVEAT}", *map(UNREACHED.format, self.unreached)]
        return " ".join([*notes, *[SYNCED] * bool(self.backup_folders)])

    def sections(self) -> dict[str, list[Entry]]:
        """All that goes, under headings."""
        sections = {
            "Sessions": [Entry(None, name) for name in self.sessions],
            "Facts": list(map(entry, self.facts)),
            "Messages, whole": list(map(entry, self.messages)),
            "Copies, cut out of these messages": list(map(self._cut, self.copies)),
            "Recalled copies, attached to these turns": list(map(entry, self.recalled_in)),
            "Notes in digests": list(map(entry, self.notes)),
            "Titles of sessions": [Entry(None, name) for name in self.titles],
            "Attached files": [Entry(None, name) for name in self.files],
            "Todos": [Entry(None, _short(text)) for text in self.todos],
            "Findings that were proposed or rejected": [Entry(None, _short(text)) for text in self.findings],
            "Plans": [Entry(None, f"{self.plans} versions")] if self.plans else [],
            "Automatic backups": [Entry(None, name) for name in self.backups],
        }
        return {title: entries for title, entries in sections.items() if entries}

    def describe(self) -> str:
        """The whole preview."""
        lines = ["This will erase:"]
        for title, entries in (self.sections() | {RELATED: list(map(entry, self.related))}).items():
            if entries:
                lines += [
                    f"{title} ({len(entries)}):",
                    *(f"  {e.id}  {e.text}" if e.id else f"  {e.text}" for e in entries),
                ]
        return "\n".join(lines)

    def _cut(self, message: Message) -> Entry:
        """A long message is shown from just before its first cut."""
        before, left = one_line(text_of(message.content)), one_line(self.left[message.id])
        if left == before:
            return Entry(message.id, f"{entry(message).text} → its thinking or its speaker's name goes")
        alike = next((i for i, (a, b) in enumerate(zip(before, left, strict=False)) if a != b), len(left))
        start = max(alike - _LEAD, 0) if len(before) > _LENGTH else 0
        was, now = (_short(f"…{text[start:]}" if start else text) for text in (before, left))
        unseen = left.count(ERASED, start) - now.count(ERASED)
        return Entry(message.id, f"{_heading(message)}: {was} → {now}{f' (and {unseen} more)' if unseen else ''}")


def entry(item: Fact | Message | StoredNote) -> Entry:
    if isinstance(item, Message):
        return Entry(item.id, _short(f"{_heading(item)}: {text_of(item.content)}"))
    if isinstance(item, StoredNote):
        return Entry(item.id, _short(f"{item.at:%Y-%m-%d} note in {item.session}: {item.text}"))
    held = (
        f"{item.valid_from:%Y-%m-%d} to {item.valid_to:%Y-%m-%d}"
        if item.valid_to
        else f"from {item.valid_from:%Y-%m-%d}"
    )
    current = ", current" if item.holds(datetime.now().astimezone()) else ""
    return Entry(item.id, _short(f"({held}{current}) {f'{item.key}: ' if item.key else ''}{item.text}"))


def _heading(message: Message) -> str:
    return one_line(f"{message.at:%Y-%m-%d} {message.speaker or message.origin} in {message.session}")


def _short(text: str) -> str:
    return clip(one_line(text), _LENGTH)
