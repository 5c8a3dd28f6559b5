"""Finding words however they are spelt: in any case, width, accents, script, spacing, Markdown or JSON."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain
from typing import Any

from hitherto.memory.language.spelling import simplified
from hitherto.memory.messages import ERASED
from hitherto.memory.text import CJK, folded, is_cjk, is_sentence_end

Span = tuple[int, int]
_MARKS = "\u0300-\u036f\u0900-\u0dff\u0e31-\u0e4e\u3099\u309a\uff9e\uff9f"
_VOWEL_SIGNS = "\u0591-\u05bd\u05c1\u05c2\u0640\u064b-\u065f\u0670"  # of Hebrew and Arabic, which mostly leave them out
# Chinese has no spaces, so each character is a word. C++ is not C, 100.50 is not 100, and 52,500 is 52500.
_WORD = re.compile(
    rf"[{CJK}][{_MARKS}]*|\d{{1,3}}(?:[,，.'’]\d{{3}})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,．]\d+)?"
    rf"|(?:[^\W\d_{CJK}]|[{_MARKS}])+(?:['’]t\b|\+\+|#(?!\w))?"
)
_NO_SPACES = f"{CJK}\u0e01-\u0e4e\u0e81-\u0ecd\u1000-\u103f\u1780-\u17d3"  # also Thai, Lao, Burmese and Khmer
# What is matched is finer: each letter of those scripts, and each group of 06.12.34.56, can begin or end a quote.
_UNIT = re.compile(
    rf"[{_NO_SPACES}][{_MARKS}]*|\d{{1,3}}(?:[,，'’]\d{{3}})+(?!\d)(?:[.,]\d+)?|\d{{1,3}}(?:\.\d{{3}})+(?!\.?\d)(?:,\d+)?"
    rf"|(?<=\d\.)\d+|\d+(?=\.\d+\.\d)|\d+(?:[.,．]\d+)?"
    rf"|(?:[^\W\d_{_NO_SPACES}]|(?![{_NO_SPACES}])[{_MARKS}{_VOWEL_SIGNS}])+(?:['’]t\b|\+\+|#(?!\w))?"
)
_PREFIXES = re.compile(
    "[وف]?[بكل]?(?:ال|ل)?|ו?ש?[בכלמ]?ה?"
)  # "and", "to", "the": Arabic and Hebrew join them to a word
_DROPPED = re.compile(rf"[\u0300-\u036f{_VOWEL_SIGNS}'’]|(?<=\d)[,.](?=\d{{3}}(?!\d))")
_NO_LETTER = re.compile(r"[\W_\u0640]+")
_INVISIBLE = re.compile("[*`~'’\u00ad\u200b-\u200d\u2060]*")
_GROUPING = re.compile(r"[\s*_\-‐–－]+|\.")
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|[nrt\\])")
_CLAUSE_END = re.compile(r"[ *_`]*[了啊呀哦呢吧的]?(?![\w ])")
_CLAUSE_START = re.compile(r"(?<![\w ])[ *_`]*$")
_COMMA = re.compile("[,;，；、]")
_UNSPACED = re.compile(f"[{_NO_SPACES}]")
_HEAD = 2  # characters by which phrases are looked up
_GROUPED = 6  # digits. A shorter number with a gap in it, such as 12-25, is another number
_FEW = 20


@dataclass
class _Spelling:
    """A normalised copy of a text, which maps each word back to its position in the original."""

    text: str = ""
    starts: dict[int, int] = field(default_factory=dict)
    inner: dict[int, int] = field(default_factory=dict)  # where a word may begin, after a prefix
    stops: dict[int, int] = field(default_factory=dict)
    sentences: set[int] = field(default_factory=set)  # where a new one begins
    commas: set[int] = field(default_factory=set)  # where a word follows one
    gaps: set[int] = field(default_factory=set)  # where digits were grouped
    dots: set[int] = field(default_factory=set)  # those of them that have a dot

    @classmethod
    def of(cls, original: str) -> "_Spelling":
        made, pieces, length, done = cls(), [""], 0, 0
        for found in _UNIT.finditer(original):
            word, before, gap = _plain(found[0]), pieces[-1][-1:], original[done : found.start()]
            if not word:
                continue
            if before and _is_spaced(before, gap, word[0]):
                pieces.append(" ")
                length += 1
            elif before.isdigit() and word[0].isdigit():
                made.gaps.add(length)
                made.dots.update([length] * (gap == "."))
            if gap != " " and before and is_sentence_end(original, done, found.start()):
                made.sentences.add(length)
            if gap != " " and _COMMA.search(gap):
                made.commas.add(length)
            made.starts[length] = found.start()
            for size in range(1, min(len(word) - 1, 5)) if "\u05d0" <= word[0] <= "\u064a" else ():
                if _PREFIXES.fullmatch(word[:size]):
                    made.inner[length + size] = found.start() + _length_of(found[0], size)
            pieces.append(word)
            length, done = length + len(word), found.end()
            made.stops[length] = done
        made.text = "".join(pieces)
        return made


class Quotes:
    """What to search for: phrases as whole words, clauses only where they stand alone, and an optional pattern."""

    def __init__(
        self,
        phrases: Iterable[str] = (),
        clauses: Iterable[str] = (),
        pattern: re.Pattern[str] | None = None,
        unless: Callable[[str, Span], bool] | None = None,
        pattern_has: str = "",
    ) -> None:
        """`unless` rejects a match. `pattern_has` is text that every match of the pattern has, to skip rows quickly."""
        self._unless, self._pattern_has = unless, pattern_has
        self.phrases, self.clauses, self.pattern = frozenset(phrases), frozenset(clauses), pattern
        self._sought: dict[str, list[tuple[str, _Spelling]]] = defaultdict(list)
        for phrase in self.phrases | self.clauses:
            if (spelling := _Spelling.of(phrase)).text:
                self._sought[spelling.text[:_HEAD]].append((phrase, spelling))
        self.letters = {
            letters(phrase) for phrase in self.phrases | self.clauses | ({pattern_has} if pattern else set())
        }

    def __bool__(self) -> bool:
        return bool(self._sought or self.pattern)

    def plus(self, phrases: Iterable[str]) -> "Quotes":
        return Quotes(self.phrases.union(phrases), self.clauses, self.pattern, self._unless, self._pattern_has)

    def found_in(self, value: Any) -> bool:
        return bool(self.redact(value) != value)

    def which(self, text: str) -> set[str]:
        """The phrases and clauses that a text has."""
        return {phrase for phrase, _ in self._found(text)}

    def redact(self, value: Any) -> Any:
        """The same JSON value, with a mark in place of each quote."""
        if isinstance(value, dict):
            return {self.redact(key): self.redact(item) for key, item in value.items()}
        if isinstance(value, list):
            return [self.redact(item) for item in value]
        if isinstance(value, int | float) and self._spans(str(value)):
            return ERASED
        return _cut(value, self._spans(value)) if isinstance(value, str) else value

    def redact_together(self, texts: Sequence[str]) -> list[str]:
        """For the blocks of one message, where a quote may run from one into the next, even in mid-word."""
        cuts: list[list[Span]] = [[] for _ in texts]
        for joint in ("\n", "") if len(texts) > 1 else ("",):
            spans, offset = self._spans(joint.join(texts)), 0
            for text, its in zip(texts, cuts, strict=True):
                its += [(max(start - offset, 0), min(stop - offset, len(text))) for start, stop in spans]
                offset += len(text) + len(joint)
        return [_cut(text, [(a, b) for a, b in its if a < b]) for text, its in zip(texts, cuts, strict=True)]

    def _spans(self, text: str) -> list[Span]:
        spans = [found.span() for found in self.pattern.finditer(text)] if self.pattern else []
        spans += [span for _, span in self._found(text)]
        marks = [found.span() for found in re.finditer(re.escape(ERASED), text)] if spans else []
        return [(start, stop) for start, stop in spans if not any(a <= start and stop <= b for a, b in marks)]

    def _found(self, text: str) -> Iterator[tuple[str, Span]]:
        yield from self._found_as_written(text)
        if _ESCAPE.search(text):
            plain, places = _unescaped(text)
            yield from ((phrase, (places[a], places[b])) for phrase, (a, b) in self._found_as_written(plain))

    def _found_as_written(self, text: str) -> Iterator[tuple[str, Span]]:
        if len(self.letters) <= _FEW and not any(map(letters(text).__contains__, self.letters)):
            return
        there = _Spelling.of(text)
        for start in chain(there.starts, there.inner):
            for head in {there.text[start : start + width] for width in range(1, _HEAD + 1)} & self._sought.keys():
                for phrase, sought in self._sought[head]:
                    span = _match(there, start, sought)
                    if not span or (self._unless and self._unless(text, span)):
                        continue
                    if phrase in self.phrases or _stands_alone(text, span):
                        yield phrase, span


class TextCollector(Quotes):
    """Collects the letters of every text that would be searched, for building Bloom filters. It matches nothing."""

    def __init__(self) -> None:
        super().__init__()
        self.read: list[str] = []

    def _found_as_written(self, text: str) -> Iterator[tuple[str, Span]]:
        self.read.append(letters(text))
        return iter(())


def letters(text: str) -> str:
    """Only the letters and digits. A text cannot quote another unless it has all of those in a row."""
    return _NO_LETTER.sub("", text.lower() if text.isascii() else _decomposed(text))


def words_of(text: str) -> list[re.Match[str]]:
    return list(_WORD.finditer(text))


def short_length(text: str) -> int:
    """The number of words up to which a phrase is short enough to occur elsewhere by chance."""
    return 4 if is_cjk(text) else 2


def _match(there: _Spelling, start: int, sought: _Spelling) -> Span | None:
    stop = start + len(sought.text)
    if stop not in there.stops or not there.text.startswith(sought.text, start):
        return None
    grouped = sum(map(str.isdigit, sought.text)) >= _GROUPED
    short = len(sought.starts) <= short_length(sought.text)  # 字很小，明天再看 does not name 小明
    for place in range(1, len(sought.text)):
        if start + place in there.commas and place not in sought.commas and short:
            return None
        if start + place in there.sentences and place not in sought.sentences:
            return None
        if start + place in there.gaps and place not in sought.gaps and not grouped:
            return None
    if sought.dots and (dots := {i for i in range(1, stop - start) if start + i in there.dots}) and dots != sought.dots:
        return None  # 10.1.12.34 is not 10.11.2.34
    return there.starts[start] if start in there.starts else there.inner[start], there.stops[stop]


def _length_of(word: str, size: int) -> int:
    """How many characters the first letters of a word take, with their vowel signs."""
    return next(place for place in range(len(word), 0, -1) if len(_plain(word[:place])) <= size)


def _stands_alone(text: str, span: Span) -> bool:
    start, stop = span
    opens = _UNSPACED.match(text, start) or _CLAUSE_START.search(text, max(start - 20, 0), start)
    return bool(opens and _CLAUSE_END.match(text, stop))


@lru_cache(20_000)
def _plain(word: str) -> str:
    return _DROPPED.sub("", _decomposed(word)).replace(",", ".")


def _decomposed(text: str) -> str:
    return unicodedata.normalize("NFKD", simplified(folded(text)))


def _is_spaced(before: str, gap: str, after: str) -> bool:
    """Whether a gap between two words means anything. It does not within a number, or beside a digit or Chinese."""
    if before.isdigit() and after.isdigit():
        return not _GROUPING.fullmatch(gap)
    beside = before + after
    return not (_INVISIBLE.fullmatch(gap) or _UNSPACED.search(beside) or any(map(str.isdigit, beside)))


def _unescaped(text: str) -> tuple[str, list[int]]:
    """The text as JSON would read it, and where each of its characters begins in the original."""
    pieces: list[str] = []
    places: list[int] = []
    done = 0
    for found in _ESCAPE.finditer(text):
        pieces += [text[done : found.start()], chr(int(found[1], 16)) if found[1] else "\n"]
        places += range(done, found.start() + 1)
        done = found.end()
    return "".join([*pieces, text[done:]]), [*places, *range(done, len(text) + 1)]


def _cut(text: str, spans: list[Span]) -> str:
    pieces: list[str] = []
    done = 0
    for start, stop in sorted(spans):
        if start > done or not pieces:
            pieces += [text[done:start], ERASED]
        done = max(done, stop)
    return "".join([*pieces, text[done:]])
