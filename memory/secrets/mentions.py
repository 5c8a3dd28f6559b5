"""One label of a secret with the words around it: what it means there, and what could be its value."""

import re
from collections.abc import Iterable, Sequence
from itertools import takewhile

from hitherto.memory.secrets import value_forms
from hitherto.memory.secrets.value_forms import Span, Value
from hitherto.memory.secrets.vocabulary import UNSPACED, Label, Word

BEFORE, AFTER = 100, 240  # characters that are read on each side of a label
MOST_WORDS = 8  # between a label and its value, and in a password of plain words
BREAKS = frozenset({"comma", "stop", "line", "and"})
CLOSING = BREAKS | {"ends", "fillers"}  # what may follow a value
SMALL = CLOSING | {"grammar", "is", "to", "of"}  # words that are never a value
_IS_UNSPACED = re.compile(f"[{UNSPACED}]")
_GOES_ON = re.compile(r"[/?-][A-Za-z]")  # as an address does
_PARTICIPLE = re.compile(r"\w{4,}(?:ed|ing|en|ly)")  # or an adverb
_ASSIGNMENT = re.compile(r"[\"']? ?[=:]")
_SEED = re.compile(r"(?:\d\d?[.):]? ?)?[^\W\d_]{3,}(?:[\s,;-]{1,6}(?:\d\d?[.):]? ?)?[^\W\d_]{3,}){5,24}")
_GROUPS = re.compile(
    r"[A-Za-z]{2}\d\d(?: (?:[A-Z]{4}|(?=[a-z]*\d)\w{1,4})\b){3,8}|[A-Z\d]{4}(?: [A-Z\d]{4}\b){3,}"
    r"|(?:[A-Z]{1,4} ?)?\d[\dA-Z]*(?:[ .-][\dA-Z]*\d[\dA-Z]*)*(?:[ -][A-Z]\b)?"
)


def has(words: Iterable[Word], *roles: str) -> bool:
    return any(not word.roles.isdisjoint(roles) for word in words)


def clause(words: Iterable[Word]) -> list[Word]:
    return list(takewhile(lambda word: not word.roles & BREAKS, words))


class Mention:
    def __init__(self, text: str, folded: str, label: Label) -> None:
        self.text, self.folded, self.label = text, folded, label
        start = max(label.start - BEFORE, 0)
        self.earlier = self.words(start, label.start - start)[::-1]  # nearest first
        if label.joined:
            self.earlier.insert(0, Word(label.joined, label.start, label.start, label.vocabulary.roles(label.joined)))
        self.before = clause(self.earlier)[:MOST_WORDS]
        self.after = self.words(label.stop)
        self.kind = self._meaning() if self._is_about_a_value() else None

    def words(self, start: int, length: int = AFTER) -> list[Word]:
        return list(self.label.vocabulary.words(self.folded, start, start + length))

    def word_after(self, place: int) -> list[Word]:
        return self.words(place, 20)[:1]

    def ends_clause(self, value: Value) -> bool:
        return all(word.roles & CLOSING for word in self.word_after(value.span[1]))

    def value_at(self, word: Word) -> Value | None:
        value = value_forms.at(self.text, word.start) if word.text[0].isalnum() else None
        if value and self.kind in ("number", "key") and (groups := _GROUPS.match(self.text, value.start)):
            return Value(groups[0], value.start) if groups.end() > value.span[1] else value
        return value

    def fits(self, value: Value) -> bool:
        """Whether this could be the label's value, going by its looks."""
        following = self.word_after(value.span[1])
        if value.is_number and has(following, "units"):
            return False
        length = len(value.text)
        match self.kind:
            case "password":
                return value.is_odd or value.quoted
            case "pin":
                return value.digits >= 3 if value.is_number else (value.is_odd and value.digits > 0) or value.groups > 1
            case "key":
                is_one_word = (value.quoted and " " not in value.text) or value.groups > 2
                return value.is_random or (value.is_odd and length >= 6) or (is_one_word and length >= 8)
            case "number":
                return value.digits >= 6 or (value.digits >= 4 and length >= 8)
            case "code":
                return value.is_number and 4 <= value.digits <= 8 and all(w.roles & SMALL for w in following)
            case "token" | "login":
                return value.is_random or (value.is_password_like and length >= 8 and "_" not in value.text)
        return False

    def plain(self, words: Sequence[Word]) -> Span | None:
        """A password or seed phrase of ordinary words at the start of these.

        A remark such as "too short" is not one.
        """
        if self.kind in ("password", "pin") and (span := _spelt_out(words)):
            return span
        if not words or self.kind not in ("password", "seed") or words[0].roles & (SMALL - {"grammar"}):
            return None
        if self.kind == "seed":
            return self._seed(words)
        return _unspaced(words) if _IS_UNSPACED.match(words[0].text) else self._spaced(words) or self._phrase(words)

    def _seed(self, words: Sequence[Word]) -> Span | None:
        if not (found := _SEED.match(self.text, words[0].start)):
            return None
        joints = sum(has([word], "grammar", "is", "of") for word in words if word.start < found.end())
        return found.span() if joints <= 2 else None  # or it is a sentence

    def _spaced(self, words: Sequence[Word]) -> Span | None:
        run = list(takewhile(lambda word: not word.roles & SMALL and not _IS_UNSPACED.match(word.text), words))
        if not run or len(run) > MOST_WORDS or not (first := self.value_at(run[0])):
            return None
        if run[-1].stop - run[0].start < 3 or run[0].text.endswith(("'s", "’s")):
            return None
        stretch = self.text[run[0].start : run[-1].stop]
        if cut := re.search(r" -| ?\(", stretch):  # a command's next option, or an aside
            run = [word for word in run if word.start < run[0].start + cut.start()]
            words = run
        remarks = [word for word in run if has([word], "remarks", "units")]
        if remarks and (len(run) < 4 or remarks != run[:1]):  # "correct horse battery staple" is a password
            return None
        return (first.start, max(first.span[1], run[-1].stop)) if self._is_whole(run, words[len(run) :]) else None

    def _phrase(self, words: Sequence[Word]) -> Span | None:
        """One with small words in it, as "jump over the moon" has. "The name of my dog" only describes one."""
        run = list(takewhile(lambda word: not word.roles & CLOSING, words))
        own = [word for word in run if "joints" not in word.roles]
        if not own or len(own) == len(run) or own[-1] != run[-1] or len(own) > MOST_WORDS:
            return None
        if has(own, *SMALL, "remarks", "aspects", "units", "places") or not all(word.text.isalpha() for word in own):
            return None
        if any(word.text.startswith("?") for word in words[len(run) : len(run) + 1]):
            return None
        is_called_one = "phrase" in self.folded[self.label.start : self.label.stop]
        if own[0] == run[0]:
            is_remark = not is_called_one and run[1] not in own and "openers" not in run[1].roles  # "proof of identity"
            is_phrase = not is_remark and not _PARTICIPLE.fullmatch(run[0].text)
        else:
            is_phrase = "openers" in run[0].roles and len(run if is_called_one else own) >= 3
        return (run[0].start, run[-1].stop) if is_phrase else None

    def _is_whole(self, run: list[Word], rest: Sequence[Word]) -> bool:
        """Whether a password of plain words ends here. "Scribbled on a note" goes on, and so is not one."""
        if not rest or rest[0].text == "|" or self.text.startswith(" (", run[-1].stop):
            return True
        if rest[0].roles & CLOSING:
            return len(run) == 1 or not rest[0].text.startswith("?")
        is_verb = run[-1].text.endswith(("ed", "ing", "en"))
        says_which = rest[0].text == "on" and has(clause(rest)[-1:], "accounts", "networks") and not has(run, "places")
        return (says_which or rest[0].text in ("for", "-", "–", "—")) and not is_verb and not has(rest[1:2], "any")

    def _is_about_a_value(self) -> bool:
        """Whether the label introduces a value, unlike in a placeholder, an address or "password manager"."""
        text, label = self.text, self.label
        in_path = text.endswith("/", 0, label.start) or text.startswith(("/", "?"), label.stop)
        if text.startswith(("}", ">"), label.stop) or (in_path and _GOES_ON.match(text, label.stop)):
            return False
        owner = [word for word in self.before[:3] if not has([word], "of", "grammar")][:1]
        is_owned = has(self.before[:2], "of") or "english" not in label.languages
        return not has(self._head(), "aspects") and not (is_owned and has(owner, "aspects") and not has(owner, "users"))

    def _meaning(self) -> str | None:
        """What kind of secret the label stands for here: "door code" is a PIN, and "zip code" is none."""
        kind, head = self.label.kind, self._head()
        if kind in ("password", "seed", "key", "login"):
            return kind
        if _is_innocent([*self.before[: 2 if has(self.before[:1], "any") else 1], *head[:1]]):
            return None
        if kind in ("pin", "number"):
            return kind
        described = list(takewhile(lambda word: "is" not in word.roles, clause(self.after)))[:MOST_WORDS]
        beside, near = [*self.before[:1], *described[:3]], [*self.before[:4], *described]
        word = self.folded[self.label.start : self.label.stop]
        is_paired = word == "pass" and has(self.earlier[:4], "users")
        is_paired |= word in ("pass", "secret") and self._names_a_setting()
        if has(beside, "networks") or (kind == "token" and (has(beside, "accounts") or is_paired)):
            return "password"
        if _is_innocent(near):
            return None
        if has(near, "locks") and (kind == "code" or "english" not in self.label.languages):
            return "pin"
        is_bare = all(word.roles & SMALL for word in (*self.before[:1], *head))
        return kind if kind == "token" or is_bare else None

    def _names_a_setting(self) -> bool:
        """As in DB_PASS= or SECRET = "…"."""
        text, label = self.text, self.label
        is_name = text.endswith("_", 0, label.start) or text[label.start : label.stop].isupper()
        return is_name and bool(_ASSIGNMENT.match(text, label.stop))

    def _head(self) -> list[Word]:
        """The words that make a compound with the label."""
        return list(takewhile(lambda word: not word.roles & SMALL, self.after[:2]))


def _spelt_out(words: Sequence[Word]) -> Span | None:
    """As dictation writes a number: "four four seven one"."""
    run = list(takewhile(lambda word: "digits" in word.roles, words))
    return (run[0].start, run[-1].stop) if len(run) >= 3 else None


def _unspaced(words: Sequence[Word]) -> Span | None:
    run = list(takewhile(lambda word: not word.roles & (BREAKS | {"ends"}), words))
    if not run or has(run, "grammar", "remarks", "aspects"):
        return None
    return (run[0].start, run[-1].stop) if 2 <= run[-1].stop - run[0].start <= MOST_WORDS else None


def _is_innocent(words: Iterable[Word]) -> bool:
    return any("innocent" in word.roles and "locks" not in word.roles for word in words)
