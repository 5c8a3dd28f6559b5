"""The value that a sentence gives to a label: after it, before it, or in answer to a question for it."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from hitherto.memory.language import secret_values as values
from hitherto.memory.language.secret_values import Span, Value
from hitherto.memory.language.secret_words import UNSPACED, Label, Word

_BEFORE, _AFTER = 100, 240  # characters that are read on each side of a label
_MOST_WORDS = 8  # between a label and its value, and in a password of plain words
_BREAKS = frozenset({"comma", "stop", "line", "and"})
_SMALL = _BREAKS | {"grammar", "is", "to", "of", "fillers", "ends"}  # words that are never a value
_SAME_THING = frozenset({"grammar", "remarks", "accounts", "locks"})  # as in "and the guest one is"
_IS_UNSPACED = re.compile(f"[{UNSPACED}]")
_GOES_ON = re.compile(r"[/?-][A-Za-z]")  # as an address does
_PAIR = re.compile(r"[^\n]{0,60}?[\w.](?: ?/ ?|:| and |, )(?=[^\s/])")  # a user's name, before the password
_SEED = re.compile(r"(?:\d\d?[.):]? ?)?[^\W\d_]{3,}(?:[\s,;-]{1,6}(?:\d\d?[.):]? ?)?[^\W\d_]{3,}){5,24}")
_GROUPS = re.compile(
    r"[A-Z]{2}\d\d(?: [A-Z\d]{1,4}\b){3,8}|(?:[A-Z]{1,4} ?)?\d[\dA-Z]*(?:[ .-][\dA-Z]*\d[\dA-Z]*)*(?:[ -][A-Z]\b)?"
)


class Mention:
    """One label, with the words around it."""

    def __init__(self, text: str, folded: str, label: Label) -> None:
        self.text, self.folded, self.label = text, folded, label
        vocabulary = label.vocabulary
        self._earlier = list(vocabulary.words(folded, max(label.start - _BEFORE, 0), label.start))
        if label.joined:
            self._earlier.append(Word(label.joined, label.start, label.start, vocabulary.roles(label.joined)))
        self.before = list(takewhile(_goes_on, reversed(self._earlier)))[:_MOST_WORDS]  # in its clause, nearest first
        self.after = self.words(label.stop)
        self.kind = self._meaning()

    def words(self, start: int, length: int = _AFTER) -> list[Word]:
        return list(self.label.vocabulary.words(self.folded, start, start + length))

    def values(self) -> list[Span]:
        if not self.kind:
            return []
        return list(self._stated()) or list(self._answered()) or list(self._stated_first())

    def fits(self, value: Value) -> bool:
        """Whether this could be the label's value, going by its looks."""
        following = self.words(value.span[1], 20)[:1]
        if value.is_number and following and "units" in following[0].roles:
            return False
        match self.kind:
            case "password":
                return value.is_odd or value.quoted
            case "pin":
                return value.digits >= (3 if value.is_number else 1) and (value.is_number or value.is_odd)
            case "key":
                return (
                    value.is_random
                    or (value.is_odd and len(value.text) >= 6)
                    or (value.quoted and " " not in value.text and len(value.text) >= 8)
                )
            case "number":
                return value.digits >= 6 or (value.digits >= 4 and len(value.text) >= 8)
            case "code":
                return value.is_number and 4 <= value.digits <= 8
            case "token" | "login":
                return value.is_random or (value.is_password_like and "_" not in value.text)
        return False

    def value_at(self, word: Word) -> Value | None:
        if word.roles & {"comma", "stop", "line"} or not word.text[0].isalnum():
            return None
        value = values.at(self.text, word.start)
        if value and self.kind == "number" and (groups := _GROUPS.match(self.text, value.start)):
            return Value(groups[0], value.start) if groups.end() > value.span[1] else value
        return value

    def plain(self, words: Sequence[Word]) -> Span | None:
        """A password or a seed of ordinary words, at the start of these. "Too short" is a remark, and none."""
        if not words or self.kind not in ("password", "seed") or words[0].roles & (_SMALL - {"grammar"}):
            return None
        if self.kind == "seed":
            found = _SEED.match(self.text, words[0].start)
            is_prose = (
                found and sum(bool(w.roles & {"grammar", "is", "of"}) for w in words if w.start < found.end()) > 2
            )
            return found.span() if found and not is_prose else None
        if _IS_UNSPACED.match(words[0].text):
            return self._plain_unspaced(words)
        run = list(takewhile(lambda word: not word.roles & _SMALL and not _IS_UNSPACED.match(word.text), words))
        if not run or len(run) > _MOST_WORDS or not (first := self.value_at(run[0])):
            return None
        remarks = [word for word in run if word.roles & {"remarks", "units"}]
        if (remarks and (len(run) < 4 or remarks != run[:1])) or len(first.text) < 3:
            return None
        following = words[len(run)] if len(run) < len(words) else None
        if following and not following.roles & (_BREAKS | {"ends", "fillers"}) and following.text != "|":
            is_verb = run[-1].text.endswith(("ed", "ing", "en"))  # as in "scribbled on a note"
            if is_verb or not (following.text in ("for", "-", "–", "—") or self.text.startswith(" (", run[-1].stop)):
                return None
        if following and following.text.startswith("?") and len(run) > 1:
            return None
        if " -" in self.text[run[0].stop : run[-1].start]:  # a command's next option
            return first.span
        bracket = self.text.find("(", run[0].start, run[-1].stop)
        return first.start, max(first.span[1], run[-1].stop if bracket < 0 else bracket - 1)

    def _plain_unspaced(self, words: Sequence[Word]) -> Span | None:
        run = list(takewhile(lambda word: not word.roles & (_BREAKS | {"ends"}), words))
        if any(word.roles & {"grammar", "remarks", "aspects"} for word in run) or not run:
            return None
        return (run[0].start, run[-1].stop) if 2 <= run[-1].stop - run[0].start <= _MOST_WORDS else None

    def _meaning(self) -> str | None:
        """What the label stands for here, if for a secret: "door code" is a PIN, and "zip code" is nothing."""
        kind = self.label.kind
        if self.text.startswith(("}", ">"), self.label.stop):  # a placeholder
            return None
        in_path = self.text.endswith("/", 0, self.label.start) or self.text.startswith(("/", "?"), self.label.stop)
        if in_path and _GOES_ON.match(self.text, self.label.stop):
            return None
        clause = list(takewhile(lambda word: _goes_on(word) and "is" not in word.roles, self.after))[:_MOST_WORDS]
        head = list(takewhile(lambda word: not word.roles & _SMALL, clause))[:2]
        owner = next((word for word in self.before[:3] if not word.roles & {"of", "grammar"}), None)
        is_owned = any("of" in word.roles for word in self.before[:2]) or "english" not in self.label.languages
        if any("aspects" in word.roles for word in head) or (owner and is_owned and "aspects" in owner.roles):
            return None
        if kind in ("password", "seed", "key", "login"):
            return kind
        named = self.before[: 2 if self.before and "any" in self.before[0].roles else 1]
        beside = {role for word in (*named, *head[:1]) if "locks" not in word.roles for role in word.roles}
        if "innocent" in beside:
            return None
        near = [*self.before[:4], *clause]
        if kind == "token" and any("accounts" in word.roles for word in (*self.before[:1], *clause[:3])):
            return "password"
        if kind in ("code", "token"):
            if any(word.roles & {"innocent", "locks"} == {"innocent"} for word in near):
                return None
            if any("locks" in word.roles for word in near) and kind == "code":
                return "pin"
            if kind == "code" and not all(word.roles & _SMALL for word in (*self.before[:1], *head)):
                return None
            if any("locks" in word.roles for word in near) and "english" not in self.label.languages:
                return "pin"
        return kind

    def _stated(self) -> Iterator[Span]:
        """Reads on from the label, keeping track of how the next word is linked to it."""
        if self.kind == "login":
            yield from self._paired()
            return
        if re.match(r"[\"']\s*[^\s:=\]]", self.text[self.label.stop : self.label.stop + 8]) and self._is_quoted():
            return  # the word itself, as in type="password"
        link: str | None = "touch"
        between: list[Word] = []  # what stands between the label and the link
        is_near, is_later, done = True, False, 0  # in the label's own clause; in the sentence after it
        for place, word in enumerate(self.after[: 4 * _MOST_WORDS]):
            if word.start < done:
                continue
            value = self.value_at(word)
            is_small = bool(word.roles & _SMALL) and not (value and (value.quoted or (value.is_odd and link)))
            if value and not is_small and self._takes(value, link, between, is_later):
                yield value.span
                link, is_near, done = None, False, value.span[1]
                continue
            if (
                not done
                and is_near
                and self._may_be_plain(link, between, word)
                and (span := self.plain(self.after[place:]))
            ):
                yield span
                link, is_near, done = None, False, span[1]
            elif word.roles & {"stop", "line"}:
                if is_later or done or link == "is" or word.text.startswith(("?", "؟")):
                    return
                link, between, is_near, is_later = None, [], False, True
            elif word.roles & _BREAKS:
                link = "list" if (done and not between) or (link == "touch" and not between) else None
                between, is_near = [], False
            elif word.roles & {"is", "to"} or word.text in ("it's", "it’s"):
                is_linked = (
                    len(between) <= _MOST_WORDS if is_near else all(each.roles & _SAME_THING for each in between)
                )
                link = None if not is_linked else "to" if "to" in word.roles else "is"
            elif "fillers" not in word.roles:
                if link == "is" or ("remarks" in word.roles and not any("of" in each.roles for each in between)):
                    is_near, between = False, []
                between.append(word)
                link = "touch" if link == "touch" and word.roles & {"accounts", "locks"} else None

    def _takes(self, value: Value, link: str | None, between: list[Word], is_later: bool) -> bool:
        if not self.fits(value):
            return False
        if link == "is":
            return True
        if self.kind in ("code", "token"):
            return value.is_random and link == "touch"
        if link == "touch":
            return not between or value.is_number or value.is_password_like
        if link:
            return value.is_odd or value.is_number or (link == "to" and self._tells_of_change())
        last = between[-1].roles if between else frozenset()
        if is_later:
            return not between and self.kind == "password" and value.is_password_like and self._ends_clause(value)
        if "of" in last and self._tells_of_change() and between[-1].text == "from":
            return value.is_odd and not _is_year(value)
        if last & {"innocent", "aspects", "of"} or (last & {"grammar"} and not _IS_UNSPACED.match(between[-1].text)):
            return False
        if self.kind in ("pin", "number"):  # "PIN for the blue card 4821"
            is_described = all(not word.roles & {"remarks", "innocent"} for word in between) and len(between) <= 4
            return is_described and value.digits >= 4 and not _is_year(value) and self._ends_clause(value)
        return value.is_random or (self.kind == "password" and value.is_password_like)

    def _may_be_plain(self, link: str | None, between: list[Word], word: Word) -> bool:
        if any("any" in each.roles for each in self.before[:2]):
            return False
        if link == "to":
            return self._tells_of_change()
        if link == "is" and between and "|" in self.text[self.label.stop : word.start]:
            return all(each.text.isascii() for each in between)
        if link == "is":
            leads = not between or between[0].roles & {"of", "accounts", "locks", "grammar"}
            is_name = bool(between) and (self.text[between[0].start].isupper() or "english" not in self.label.languages)
            return bool(leads or is_name) and not self._is_code(word)
        if link != "touch" or any("is" in each.roles for each in takewhile(_goes_on, self.after)):
            return False
        stands_out = (
            word.text.isascii()
            and not self.folded[self.label.stop - 1].isascii()
            and ord(self.folded[self.label.start]) > 0x2FF
        )
        is_flag = self.text[max(self.label.start - 2, 0) : self.label.start] == "--"
        stands_out |= any("ends" in each.roles for each in self.words(word.stop, 20)[:1])  # or the verb is last
        is_alone = len(self.before) <= 2 and not any("remarks" in each.roles for each in self.before)
        return (
            self.kind == "seed" or is_flag or (not between and (stands_out or (self.label.needs_no_verb and is_alone)))
        )

    def _answered(self) -> Iterator[Span]:
        """What follows a request for it, as in "What is the wifi password?" and then "It's sunflower"."""
        end = next((word for word in self.after if word.roles & {"stop", "line"}), None)
        if not end:
            return
        sentence = [*self.before, *(word for word in self.after if word.start < end.start)]
        is_short = len(sentence) <= 2 and end.text.startswith("?")
        is_asked = is_short or any("asks" in word.roles for word in sentence)
        if not (is_asked or end.text.startswith(("?", "؟"))):
            return
        answer = self.words(end.stop)
        while answer and answer[0].roles & {"line", "stop"}:
            answer.pop(0)
        if len(answer) > 2 and answer[1].text == ":":  # who speaks
            answer = answer[2:]
        for place, word in enumerate(answer[:_MOST_WORDS]):
            value = self.value_at(word)
            is_first = all(each.roles & _SMALL for each in answer[:place])
            is_linked = is_first or "is" in answer[place - 1].roles
            if (
                value
                and self.fits(value)
                and value.is_odd
                and (value.is_password_like or (is_linked and is_asked) or not (place or _is_year(value)))
            ):
                yield value.span
                return
            is_bare = all(
                each.roles & {"fillers", "comma", "is"} or each.text in ("i", "it", "it's", "it’s")
                for each in answer[:place]
            )
            is_general = any("any" in each.roles for each in self.before[:2])
            if is_asked and is_bare and not is_general and (span := self.plain(answer[place:])):
                if not any(each.start >= span[1] and "of" in each.roles for each in answer[: place + 4]):
                    yield span
                return

    def _stated_first(self) -> Iterator[Span]:
        """As in "sunflower is my password"."""
        place = next((i for i, word in enumerate(self.before[:6]) if "is" in word.roles or word.text == "as"), None)
        if place is None or not self.before[place].text.isalpha() or self.kind == "login":
            return
        chunk = re.search(
            r"(?:[\"“'`][^\"“”'`\n]+[\"”'`]|\d[\d ]+\d|[^\s" + UNSPACED + r"，。]+)\s*$",
            self.text[max((stop := self.before[place].start) - _BEFORE, 0) : stop],
        )
        first = chunk and next(iter(self.words(stop - len(chunk[0]), len(chunk[0]))), None)
        if not first or not (value := self.value_at(first)):
            return
        opens = not any(word.start < first.start and "fillers" not in word.roles for word in self.before)
        closes = not self.after or bool(self.after[0].roles & (_BREAKS | {"of", "fillers"}))
        is_word = not first.roles & (_SMALL | {"remarks", "aspects", "asks"}) and value.text.isalpha()
        is_mine = place > 0 and not any("any" in word.roles for word in self.before[:place])
        if is_mine and (self.fits(value) or (self.kind == "password" and opens and closes and is_word)):
            yield value.span

    def _paired(self) -> Iterator[Span]:
        if (pair := _PAIR.match(self.text, self.label.stop)) and (value := values.at(self.text, pair.end())):
            is_slashed = "/" in pair[0][-2:] and any("is" in w.roles for w in self.after if w.start < pair.end())
            if value.is_password_like or (is_slashed and len(value.text) >= 4 and self._ends_clause(value)):
                yield value.span
                return
        for link, word in zip(self.after[:5], self.after[1:], strict=False):
            if (
                "is" in link.roles
                and (value := self.value_at(word))
                and value.is_password_like
                and not value.text.isalnum()
            ):
                yield value.span

    def _is_quoted(self) -> bool:
        return self.text[self.label.start - 1 : self.label.start] in ("'", '"')

    def _is_code(self, word: Word) -> bool:
        """A variable on the right of an assignment, as in `password = user_input`."""
        assigned = self.text[max(word.start - 3, 0) : word.start]
        name = re.match(r"\w+[\w.]*", self.folded[word.start : word.start + 60])
        is_name = bool(name and re.search(r"[_.]\w|pass|pw", name[0]))
        return assigned.rstrip().endswith(("=", ":")) and is_name

    def _ends_clause(self, value: Value) -> bool:
        return all(word.roles & (_BREAKS | {"ends", "fillers"}) for word in self.words(value.span[1], 20)[:1])

    def _tells_of_change(self) -> bool:
        return any("changes" in word.roles for word in (*self.before, *self.after[:_MOST_WORDS]))


def _goes_on(word: Word) -> bool:
    return not word.roles & _BREAKS


def _is_year(value: Value) -> bool:
    return bool(re.fullmatch(r"(?:19|20)\d\d", value.text))
