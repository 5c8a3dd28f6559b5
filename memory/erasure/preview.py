"""What an erasure takes, as a value and as the words that a person approves."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from hitherto.memory.messages import ERASED, Message, text_of
from hitherto.memory.records.digest_notes import StoredNote
from hitherto.memory.records.facts import Fact
from hitherto.memory.text import clip, one_line

CAVEAT = "Erasure cannot reach paraphrases, your own backups and exports, or what a provider has already received."
DELAYED = (
    "Erased from the store, but the bytes are still on disk: another program is reading it, or the disk is full. "
    "hitherto finishes the scrub by itself once it can."
)
SYNCED = "A sync service's own history of a backup folder is out of reach."
UNREACHED = "The old backups in {} cannot be reached. hitherto replaces them when the folder is back."
ERASES, CHANGES = "This will erase:", "These stay, and change:"
NOTHING_WHOLE = "Nothing is erased whole."
RELATED = "Related, and staying unless you pick them"
_RECALLED = "Recalled copies go from the turns that they were sent with ({}). The words of those turns stay."
_BACKUPS = "The automatic backups ({}) are deleted, once a clean one has been made and checked."
_SET_ASIDE = (
    "One of them, {}, is the store that `restore` set aside, and may be its only copy. "
    "To keep it, move it out of the backups folder first."
)
_ELSEWHERE = "A clean copy replaces the encrypted backups in {}."
_LENGTH, _LEAD = 400, 60


@dataclass(frozen=True)
class ErasureEntry:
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
    renamed: Mapping[str, str] = field(default_factory=dict)  # the new name of each session whose name had one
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
        """A short string that identifies this preview, for callers that cannot keep the object to pass as `expect=`."""
        return hashlib.sha256(" ".join(sorted(self.marks)).encode()).hexdigest()[:32]

    @property
    def outcome(self) -> str:
        """What to tell the user once it is done."""
        notes = [DELAYED if self.pending else f"Erased. {CAVEAT}", *map(UNREACHED.format, self.unreached)]
        return " ".join([*notes, *[SYNCED] * bool(self.backup_folders)])

    def sections(self) -> dict[str, list[ErasureEntry]]:
        """All that goes whole, under headings."""
        return _filled(
            {
                "Conversations, notes and files": [ErasureEntry(None, name) for name in self.sessions],
                "Facts": list(map(erasure_entry, self.facts)),
                "Messages": list(map(erasure_entry, self.messages)),
                "Notes in digests": list(map(erasure_entry, self.notes)),
                "Attached files": [ErasureEntry(None, name) for name in self.files],
                "Todos": [ErasureEntry(None, _short(text)) for text in self.todos],
                "Findings that were proposed or rejected": [ErasureEntry(None, _short(text)) for text in self.findings],
                "Plans": [ErasureEntry(None, f"{self.plans} versions")] if self.plans else [],
            }
        )

    def edits(self) -> dict[str, list[ErasureEntry]]:
        """All that stays and changes, under headings."""
        titles = [name for name in self.titles if name not in self.renamed]
        return _filled(
            {
                "Messages that lose some words": list(map(self._cut, self.copies)),
                "Conversations that are renamed": [ErasureEntry(None, f"{a} → {b}") for a, b in self.renamed.items()],
                "Conversations whose title or path loses the words": [ErasureEntry(None, name) for name in titles],
            }
        )

    def effects(self) -> list[str]:
        """What else happens, in sentences."""
        set_aside = [name for name in self.backups if name.startswith("before-restore") and name.endswith(".db")]
        said = [_RECALLED.format(self.recalls)] if self.recalls else []
        said += [_BACKUPS.format(len(self.backups))] if self.backups else []
        said += map(_SET_ASIDE.format, set_aside)
        said += [(UNREACHED if at in self.unreached else _ELSEWHERE).format(at) for at in self.backup_folders]
        return said + [SYNCED] * bool(self.backup_folders)

    def offered(self) -> list[ErasureEntry]:
        """The related items to offer, without the messages that `edits` already lists."""
        cut = {message.id for message in self.copies}
        return [erasure_entry(item) for item in self.related if item.id not in cut]

    def describe(self) -> str:
        """The whole preview."""
        lines = [ERASES if self.sections() else NOTHING_WHOLE, *_listed(self.sections())]
        if edits := self.edits():
            lines += ["", CHANGES, *_listed(edits)]
        if effects := self.effects():
            lines += ["", *effects]
        if offered := self.offered():
            lines += ["", *_listed({RELATED: offered})]
        return "\n".join(lines)

    def _cut(self, message: Message) -> ErasureEntry:
        """A long message is shown from just before its first cut."""
        before, left = one_line(text_of(message.content)), one_line(self.left[message.id])
        if left == before:
            return ErasureEntry(message.id, f"{erasure_entry(message).text} → its thinking or its speaker's name goes")
        alike = next((i for i, (a, b) in enumerate(zip(before, left, strict=False)) if a != b), len(left))
        start = max(alike - _LEAD, 0) if len(before) > _LENGTH else 0
        was, now = (_short(f"…{text[start:]}" if start else text) for text in (before, left))
        unseen = left.count(ERASED, start) - now.count(ERASED)
        return ErasureEntry(
            message.id, f"{_heading(message)}: {was} → {now}{f' (and {unseen} more)' if unseen else ''}"
        )


def erasure_entry(item: Fact | Message | StoredNote) -> ErasureEntry:
    if isinstance(item, Message):
        return ErasureEntry(item.id, _short(f"{_heading(item)}: {text_of(item.content)}"))
    if isinstance(item, StoredNote):
        return ErasureEntry(item.id, _short(f"{item.at:%Y-%m-%d} note in {item.session}: {item.text}"))
    held = (
        f"{item.valid_from:%Y-%m-%d} to {item.valid_to:%Y-%m-%d}"
        if item.valid_to
        else f"from {item.valid_from:%Y-%m-%d}"
    )
    current = ", current" if item.holds(datetime.now().astimezone()) else ""
    return ErasureEntry(item.id, _short(f"({held}{current}) {f'{item.key}: ' if item.key else ''}{item.text}"))


def _filled(sections: dict[str, list[ErasureEntry]]) -> dict[str, list[ErasureEntry]]:
    return {title: entries for title, entries in sections.items() if entries}


def _listed(sections: dict[str, list[ErasureEntry]]) -> Iterator[str]:
    for title, entries in sections.items():
        yield f"{title} ({len(entries)}):"
        yield from (f"  {each.id}  {each.text}" if each.id else f"  {each.text}" for each in entries)


def _heading(message: Message) -> str:
    return one_line(f"{message.at:%Y-%m-%d} {message.speaker or message.origin} in {message.session}")


def _short(text: str) -> str:
    return clip(one_line(text), _LENGTH)
