"""The words by which a secret is known, from `vocabulary.toml`: its labels, and the words near them."""

import re
import tomllib
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from hitherto.memory.text import CJK

UNSPACED = f"{CJK}\u0e00-\u0e7f"  # scripts in which a word may touch the next
LABELS = ("password", "seed", "pin", "key", "number", "login", "code", "token")
_ENGLISH = "english"
_IS_UNSPACED = re.compile(f"[{UNSPACED}]")
_LETTER = rf"(?:[^\W\d_{UNSPACED}]|[\u0300-\u036f\u0900-\u0dff])"
_IS_LETTER = re.compile(_LETTER)
_STEM_BEFORE, _STEM_AFTER = re.compile(rf"{_LETTER}*$"), re.compile(rf"{_LETTER}{{0,20}}")
_JOINT = re.compile("[ _-]")
_NARROW = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x3000: 0x20, 0xA0: 0x20, ord("İ"): ord("i")}


class Word(NamedTuple):
    text: str
    start: int
    stop: int
    roles: frozenset[str]  # the lists that have it, or for a mark `is`, `comma`, `stop` or `line`


class Vocabulary:
    """The words of some languages. Stems are used only for its `own` languages, since they match too much in others."""

    def __init__(self, own: frozenset[str], borrowed: Iterable[str]) -> None:
        self._roles: dict[str, set[str]] = defaultdict(set)
        for language in {*own, *borrowed} - {_ENGLISH}:
            for entry, role in _entries(language):
                if language in own or "*" not in entry:
                    self._roles[entry].add(role)
        english: dict[str, set[str]] = defaultdict(set)
        for entry, role in _entries(_ENGLISH):
            english[entry].add(role)
        # "On" is Finnish for "is", but only beside a Finnish label.
        self._roles = self._roles | english if _ENGLISH in own else english | self._roles
        self._stems = [entry for entry in self._roles if "*" in entry]
        self.roles = lru_cache(4096)(self._look_up)

    def words(self, folded: str, start: int, stop: int) -> Iterator[Word]:
        for found in self._pattern.finditer(folded, start, stop):
            roles = frozenset([found.lastgroup]) if found.lastgroup else self.roles(found[0])
            yield Word(found[0], *found.span(), roles)

    def _look_up(self, word: str) -> frozenset[str]:
        stems = (s for s in self._stems if (word.startswith(s[:-1]) if s[-1] == "*" else word.endswith(s[1:])))
        return frozenset(self._roles.get(word) or {role for stem in stems for role in self._roles[stem]})

    @cached_property
    def _pattern(self) -> re.Pattern[str]:
        known = _any_of(re.escape(word) for word in self._roles if _IS_UNSPACED.match(word)) or "(?!)"
        return re.compile(
            r"(?P<line>\n)|(?P<stop>[.!?]+(?![^\s\"')*])|[.!?](?=[" + UNSPACED + r"])|[。।؟])|(?P<comma>[,;、،])"
            r"|(?P<is>=>|->|[:=|→\t]|[-–—]+(?=\s)|[–—])|['’]s\b"
            rf"|{known}|(?:(?!{known})[{UNSPACED}])+"
            rf"|(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0980-\u0dff])(?:[^\W_{UNSPACED}]|[\u0900-\u0963\u0980-\u0dff]|['’./@-](?=\w))*"
        )


@dataclass(frozen=True)
class Label:
    kind: str  # one of LABELS
    start: int
    stop: int
    joined: str  # the letters before it in a compound, as in Türcode
    languages: frozenset[str]

    @property
    def vocabulary(self) -> Vocabulary:
        return _vocabulary(self.languages)

    @property
    def needs_no_verb(self) -> bool:
        return all(_data()[name].get("bare") for name in self.languages)


def fold(text: str) -> str:
    """In lower case and ordinary width, character for character."""
    return (text if text.isascii() else text.translate(_NARROW)).lower()


def with_role(role: str, folded: str) -> Iterator[int]:
    """Where a text has a word with this role, in any language."""
    for word, open_start, open_end in _words_with(role):
        start = -1
        while (start := folded.find(word, start + 1)) >= 0:
            begins = open_start or not (start and _IS_LETTER.match(folded, start - 1))
            if begins and (open_end or not _IS_LETTER.match(folded, start + len(word))):
                yield start


def labels(text: str, folded: str) -> Iterator[Label]:
    pattern, entries = _labels()
    for found in pattern.finditer(folded):
        start, stop = found.span()
        entry = entries[_JOINT.sub("", found[0])]
        if entry.open_end and (rest := _STEM_AFTER.match(folded, stop)):
            stop = rest.end()
        stem = _STEM_BEFORE.search(folded, max(start - 30, 0), start) if entry.open_start else None
        joined = stem[0] if stem else ""
        if (entry.open_start or _is_edge(text, start)) and _is_edge(text, stop):
            yield Label(entry.kind, start - len(joined), stop, joined, frozenset(entry.languages))


@dataclass
class _Entry:
    kind: str
    languages: set[str]
    open_start: bool = False
    open_end: bool = False


@cache
def _data() -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text("utf-8"))


@cache
def _vocabulary(languages: frozenset[str]) -> Vocabulary:
    """Every language borrows the English labels."""
    return Vocabulary(languages, _data() if _ENGLISH in languages else ())


@cache
def _words_with(role: str) -> list[tuple[str, bool, bool]]:
    """Each word, and whether other letters may touch its start and its end."""
    entries = [(entry, entry.strip("*")) for table in _data().values() for entry in table.get(role, "").split()]
    return [
        (word.replace("_", " "), unspaced or entry.startswith("*"), unspaced or entry.endswith("*"))
        for entry, word in entries
        for unspaced in [bool(_IS_UNSPACED.match(word))]
    ]


def _entries(language: str) -> Iterator[tuple[str, str]]:
    lists = ((role, entries) for role, entries in _data()[language].items() if role not in (*LABELS, "bare", "opens"))
    return ((entry, role) for role, entries in lists for entry in entries.split())


@cache
def _labels() -> tuple[re.Pattern[str], dict[str, _Entry]]:
    entries: dict[str, _Entry] = {}
    patterns = set()
    for language, table in _data().items():
        for kind, written in ((each, entry) for each in LABELS for entry in table.get(each, "").split()):
            for form in {written.strip("*"), _without_accents(written.strip("*"))}:
                entry = entries.setdefault(_JOINT.sub("", form), _Entry(kind, set()))
                entry.languages.add(language)
                entry.open_start |= written.startswith("*")
                entry.open_end |= written.endswith("*")
                patterns.add("[ _-]?".join(map(re.escape, form.split("_"))))
    return re.compile(_any_of(patterns)), entries


def _any_of(patterns: Iterable[str]) -> str:
    """The longest first, and grouped by first character, so that a place costs one test of each group."""
    groups: dict[str, list[str]] = defaultdict(list)
    for pattern in sorted(patterns, key=lambda each: (-len(each.replace("[ _-]?", "")), each)):
        groups[pattern[0]].append(pattern[1:])
    return "|".join(f"{first}(?:{'|'.join(rests)})" for first, rests in groups.items())


def _without_accents(word: str) -> str:
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", word)).replace("ł", "l").replace("ı", "i")
    return plain if plain.isascii() else word


def _is_edge(text: str, place: int) -> bool:
    """Whether a word can begin or end here. In dbPassword, one does."""
    if not (place and _IS_LETTER.match(text, place - 1) and _IS_LETTER.match(text, place)):
        return True
    return text[place - 1].islower() and text[place].isupper()
