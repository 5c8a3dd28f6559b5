"""A digest that needs no model: the sentences that decide, promise, count or name something, word for word."""

import hashlib
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from hitherto.memory.language.analysis import shows, without
from hitherto.memory.language.lexicon import Cue
from hitherto.memory.language.terms import content_words
from hitherto.memory.messages import Message
from hitherto.memory.records.digest_notes import NOTE_LENGTH, UNNAMED, Digest, Note, StoredNote
from hitherto.memory.text import CJK, clip, gist, is_question, sentences

_FIGURE = re.compile(r"[$€£¥]\s?\d|\d[\d,.]{2,}\d|\d{3}|\d\s?(?:%|元|块|万|公斤|公里|kg\b|km\b)|[A-Z]{2,}-?\d")
_WORD = rf"[A-ZÀ-ÖØ-ÞĀ-Ž][^\W\d_{CJK}]{{2,}}(?:-[A-Z][^\W\d_{CJK}]+)?"
_NAME = re.compile(
    rf"(?:\b(?:Dr|Mrs?|Ms|Prof|St)\. |(?<=[a-z,] )(?!(?:Mrs|Prof)\.)){_WORD}(?: {_WORD})*"
    r"|(?<=[叫《「])\w{2,6}(?=[，。》」！]|$)"
)
_CALENDAR = re.compile(
    r"(?:(?:mon|tues|wednes|thurs|fri|satur|sun)days?|(?:jan|febr)uary|march|april|may|june|july|august"
    r"|(?:septem|octo|novem|decem)ber)",
    re.IGNORECASE,
)
_READ = 20_000  # characters of one message; the rest of a pasted document stays searchable
_EACH = 8


def digest(messages: Sequence[Message], earlier: Sequence[StoredNote]) -> Digest:
    # Only the user decides and promises: the assistant repeats, and a tool's output may be anyone's words.
    told = list(_statements(messages, "user"))
    loose = [quote for quote in (*_statements(messages, "assistant"), *told) if not _tracked(quote.text)]
    names = {name: quote for quote in told if not _tracked(quote.text) for name in _names(quote.text)}
    asked = {part: m.id for m in messages if m.starts_turn for part in sentences(m.text[:_READ]) if not _tracked(part)}
    topics = sorted(asked, key=lambda sentence: -len(content_words(sentence[:100])))[:2]
    return Digest(
        summary=" / ".join(clip(topic, 100) for topic in topics),
        summary_sources=[asked[topic] for topic in topics],
        entities=[replace(quote, subject=name, text=clip(quote.text, 120)) for name, quote in names.items()][-_EACH:],
        decisions=_track(told, _of_kind(earlier, "decisions"), "decides", "reverses"),
        tasks=_track(told, _of_kind(earlier, "tasks"), "promises", "finishes"),
        figures=[quote for quote in loose if _FIGURE.search(quote.text)][-_EACH:],
    )


def reversals(messages: Sequence[Message], earlier: Sequence[StoredNote]) -> list[Note]:
    """Notes that close the extractive decisions which these messages reverse. A model cannot close those itself."""
    unnamed = [note for note in _of_kind(earlier, "decisions") if note.subject.startswith(UNNAMED)]
    return [note for note in _track(list(_statements(messages, "user")), unnamed, "decides", "reverses") if note.closed]


def _statements(messages: Sequence[Message], role: str) -> Iterator[Note]:
    for message in messages:
        if message.role == role and message.searchable and message.origin != "tool":
            parts = sentences(message.words[:_READ])
            yield from (_quote(clip(part, NOTE_LENGTH), message.id) for part in parts if not is_question(part))


def _names(sentence: str) -> list[str]:
    found = ([word for word in name.split() if not _CALENDAR.fullmatch(word)] for name in _NAME.findall(sentence))
    return [" ".join(words) for words in found if words]


def _track(told: list[Note], open_notes: list[Note], opens: Cue, ends: Cue) -> list[Note]:
    """Follow sentences that open a note, and close the open note that an ending sentence has most in common with."""
    notes = []
    for quote in told:
        sentence = quote.text
        ended = None
        if shows(ends, sentence):
            topic = _topic(sentence)
            shared = {note: len(topic & _topic(str(note))) for note in open_notes if note.text != sentence}
            best = max(shared, key=lambda note: shared[note], default=None)
            if best and shared[best] >= max(1, min(len(topic), len(_topic(str(best)))) / 4):
                ended = best
                open_notes = [note for note in open_notes if note != best]
                notes.append(Note(best.subject, closed=True, sources=quote.sources))
        if shows(opens, sentence) or (ended and opens == "decides"):
            notes.append(quote)
            open_notes = [notes[-1], *open_notes]
    return notes


def _tracked(sentence: str) -> bool:
    """Whether a sentence is a decision or a task. It is then not also kept as a figure, which would outlive it."""
    return shows("decides", sentence) or shows("promises", sentence)


def _topic(sentence: str) -> set[str]:
    sentence = without("promises", without("reverses", without("decides", sentence)))
    return content_words(sentence) - {"use", "using", "actually"}


def _of_kind(earlier: Sequence[StoredNote], kind: str) -> list[Note]:
    return [stored.note for stored in earlier if stored.kind == kind]


def _quote(sentence: str, source: str) -> Note:
    # A hash, because the note that closes this one repeats its subject and must not repeat its words.
    return Note(UNNAMED + hashlib.sha256(gist(sentence).encode()).hexdigest()[:8], sentence, sources=(source,))
