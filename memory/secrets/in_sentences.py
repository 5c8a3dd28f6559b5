"""The value that a sentence gives to a label: after it, before it, or in answer to a request for it."""

import re
from collections.abc import Iterator
from typing import Literal

from hitherto.memory.secrets import value_forms
from hitherto.memory.secrets.mentions import BEFORE, BREAKS, MOST_WORDS, SMALL, Mention, clause, has
from hitherto.memory.secrets.value_forms import Span, Value
from hitherto.memory.secrets.vocabulary import UNSPACED, Word

# How a word is joined to the label: with nothing between, by "is", by "to", or as the next in a list.
Link = Literal["touch", "is", "to", "list"] | None
_SAME_THING = frozenset({"grammar", "remarks", "accounts", "networks", "locks"})  # as in "and the guest one is"
_USER = re.compile(r"[^\n]{0,60}?[\w.](?: ?/ ?|:| and |, )(?=[^\s/])")  # a user's name, before the password
_LAST_CHUNK = re.compile(rf"(?:[\"“'`][^\"“”'`\n]+[\"”'`]|\d[\d ]+\d|[^\s{UNSPACED}，。]+)[\s,–—-]*$")
_QUOTE_ENDS = re.compile(r"[\"']\s*[^\s:=\]]")
_VARIABLE = re.compile(r"\w*?(?:[_.]\w|pass|pw)")
_NOT = ("not", "no", "never", "don't", "can't", "won't")
_LAST_LATIN = 0x2FF


def values_of(mention: Mention) -> list[Span]:
    if mention.kind == "login":
        return list(_paired(mention))
    return list(_Statement(mention).values()) or list(_answered(mention)) or list(_stated_first(mention))


class _Statement:
    """Parses the words after a label, tracking how each is linked to it."""

    def __init__(self, mention: Mention) -> None:
        self._mention = mention
        self._link: Link = "touch"
        self._between: list[Word] = []  # since the label, or since its clause ended
        self._is_near = True  # in the label's own clause
        self._is_later = False  # in the sentence after it

    def values(self) -> Iterator[Span]:
        mention, label, done = self._mention, self._mention.label, 0
        if mention.text.endswith(("'", '"'), 0, label.start) and _QUOTE_ENDS.match(mention.text, label.stop):
            return  # the word itself, as in type="password"
        for place, word in enumerate(mention.after[: 4 * MOST_WORDS]):
            if word.start < done:
                continue
            if span := self._by_looks(word) or (self._is_near and self._by_grammar(place)):
                yield span
                self._link, self._between, self._is_near, done = "list", [], False, span[1]
            elif not word.roles & {"stop", "line"}:
                self._pass(word, mention.after[place + 1 : place + 2])
            elif self._link == "is" and word.text == "\n" and self._has_line_to_itself(place + 1):
                continue
            elif self._is_later or done or self._link == "is" or _is_question_mark(word):
                return
            else:
                self._link, self._between, self._is_near, self._is_later = None, [], False, True

    def _pass(self, word: Word, following: list[Word]) -> None:
        between = self._between
        if word.roles & BREAKS and "is" not in word.roles:
            self._link = "list" if self._link in ("list", "touch") and not between else None
            self._between, self._is_near = [], False
        elif word.roles & {"is", "to"}:
            is_linked = len(between) <= MOST_WORDS if self._is_near else all(w.roles & _SAME_THING for w in between)
            self._link = None if not is_linked else "is" if "is" in word.roles else "to"
        elif self._link == "is" and word.text in ("le", "el") and following and following[0].text.isdigit():
            pass  # French and Spanish give a number an article
        elif "fillers" not in word.roles:
            if self._link == "to" and not between:  # "the password to the shared drive"
                between.append(word._replace(roles=frozenset({"of"})))
            if self._link == "is" or ("remarks" in word.roles and not has(between, "of", "grammar")):
                self._is_near, self._between = False, []
            self._between.append(word)
            self._link = "touch" if self._link == "touch" and has([word], "accounts", "networks", "locks") else None

    def _by_looks(self, word: Word) -> Span | None:
        value = self._mention.value_at(word)
        if not value or (word.roles & SMALL and not value.quoted and not (value.is_odd and self._link)):
            return None
        if self._mention.fits(value):
            return value.span if self._is_linked(value) else None
        is_assigned = self._link == "is" and self._mention.text[value.start - 1] == "=" and not self._between
        is_word = self._mention.kind == "password" and not word.roles & {"remarks"} and not self._is_variable(word)
        return value.span if is_assigned and is_word else None

    def _is_linked(self, value: Value) -> bool:
        """Whether a value belongs to the label.

        The weaker the grammatical link, the more it must look like a secret.
        """
        kind, link, between = self._mention.kind, self._link, self._between
        if link == "is":
            return True
        if kind in ("code", "token"):
            return value.is_random and link == "touch"
        if link == "touch":
            return not between or value.is_number or value.is_password_like
        if link:
            return value.is_odd or value.is_number or value.groups > 1 or (link == "to" and self._tells_of_change())
        if self._is_later:
            return not between and kind == "password" and value.is_password_like and self._mention.ends_clause(value)
        if between and between[-1].text == "from" and self._tells_of_change():
            return value.is_odd and not value.is_year
        if has(between[-1:], "innocent", "aspects", "of") or (
            has(between[-1:], "grammar") and between[-1].text.isascii()
        ):
            return False
        if kind in ("pin", "number"):  # "PIN for the blue card 4821"
            is_described = self._is_near and len(between) <= 4 and not has(between, "remarks", "innocent")
            return is_described and value.digits >= 4 and not value.is_year and self._mention.ends_clause(value)
        is_last = self._is_near or self._mention.ends_clause(value)
        return value.is_random or (kind == "password" and value.is_password_like and is_last)

    def _by_grammar(self, place: int) -> Span | None:
        """A value made of ordinary words, where the grammar leaves no doubt that they are the secret."""
        mention, word = self._mention, self._mention.after[place]
        if has(mention.before[:2], "any"):
            return None
        match self._link:
            case "to":
                is_stated = mention.kind == "seed" or self._tells_of_change()
            case "is":
                is_stated = self._only_says_which(word) and not self._is_variable(word)
            case "touch":
                is_stated = not has(clause(mention.after), "is") and self._needs_no_verb(word)
            case _:
                is_stated = False
        return mention.plain(mention.after[place:]) if is_stated else None

    def _only_says_which(self, word: Word) -> bool:
        """Whether the words before "is" say which password is meant, as "for the router" does."""
        mention, between = self._mention, self._between
        if between and "|" in mention.text[mention.label.stop : word.start]:
            return all(each.text.isascii() for each in between)
        if not between or has(between[:1], "of", "accounts", "networks", "locks", "grammar"):
            return True
        is_aside = mention.text.startswith(" (", mention.label.stop)
        return is_aside or mention.text[between[0].start].isupper() or "english" not in mention.label.languages

    def _needs_no_verb(self, word: Word) -> bool:
        mention, label = self._mention, self._mention.label
        if mention.kind == "seed" or mention.text.endswith(("--", " -"), 0, label.start):
            return True
        is_other_script = word.text.isascii() and ord(mention.folded[label.start]) > _LAST_LATIN
        is_verb_last = has(mention.word_after(word.stop), "ends")
        lead = [each.text for each in mention.before[:2]]
        is_paired = has(mention.earlier[:4], "users") or lead[:1] == ["with"] or lead == ["the", "with"]
        is_terse = label.needs_no_verb and len(mention.before) <= 2 and not has(mention.before, "remarks")
        is_terse |= has(mention.before[:1], "accounts", "networks") and not has(mention.before[1:2], "grammar")
        return not self._between and (is_other_script or is_verb_last or is_paired or is_terse)

    def _is_variable(self, word: Word) -> bool:
        """Whether a value is a variable in code, as in `password = user_input`."""
        folded = self._mention.folded
        is_assigned = folded[max(word.start - 3, 0) : word.start].rstrip().endswith(("=", ":"))
        return is_assigned and bool(_VARIABLE.match(folded, word.start, word.start + 60))

    def _has_line_to_itself(self, place: int) -> bool:
        words = self._mention.after[place : place + 2]
        return len(words) < 2 or has(words, "line")

    def _tells_of_change(self) -> bool:
        return has([*self._mention.before, *self._mention.after[:MOST_WORDS]], "changes")


def _answered(mention: Mention) -> Iterator[Span]:
    """What follows a request for it, as in "What is the wifi password?" and then "It's sunflower"."""
    if not (end := next((word for word in mention.after if word.roles & {"stop", "line"}), None)):
        return
    opening = mention.earlier[: len(mention.before) + 1]  # "which" ends a clause, and may open a question
    request = [*opening, *(word for word in mention.after if word.start < end.start)]
    if _is_question_mark(end):
        is_asked = has(request, "asks") or sum(word.text[0].isalnum() for word in request) <= 2
    elif not (is_asked := has(request, "asks") and not has(request, "changes", "remarks")):
        return
    answer = mention.words(end.stop)
    while has(answer[:1], "line", "stop"):
        answer.pop(0)
    if len(answer) > 2 and answer[1].text == ":":  # who speaks
        answer = answer[2:]
    for place, word in enumerate(answer[:MOST_WORDS]):
        lead = answer[:place]
        if (value := mention.value_at(word)) and mention.fits(value) and (value.is_odd or value.is_number):
            is_linked = has(lead[-1:], "is") or (all(each.roles & SMALL for each in lead) and not has(lead, "of"))
            if value.is_password_like or (is_linked and is_asked) or not (lead or value.is_year):
                yield value.span
                return
        is_bare = all(each.roles & SMALL for each in lead) and (
            not lead or has(lead[-1:], "fillers", "comma", "is", "to")
        )
        is_bare = is_bare and not has(lead, "of") and not any(each.text in _NOT for each in lead)
        if is_asked and is_bare and not has(mention.before[:2], "any") and (span := mention.plain(answer[place:])):
            yield from [span] * (not has(mention.word_after(span[1]), "of"))
            return


def _stated_first(mention: Mention) -> Iterator[Span]:
    """As in "sunflower is my password", or "use hunter22 as the password"."""
    before = mention.before
    place = next((i for i, word in enumerate(before[:6]) if "is" in word.roles or word.text == "as"), None)
    if not place or not before[place].text[0].isalpha() or has(before[:place], "any"):
        return
    stop = before[place].start
    chunk = _LAST_CHUNK.search(mention.text[max(stop - BEFORE, 0) : stop])
    first = next(iter(mention.words(stop - len(chunk[0]), len(chunk[0]))), None) if chunk else None
    if not first or not (value := mention.value_at(first)):
        return
    lead = [word for word in before if word.start < first.start]
    opens = has(lead[:1], "to") if before[place].text == "as" else all("fillers" in word.roles for word in lead)
    closes = all(word.roles & (BREAKS | {"of", "fillers"}) for word in mention.after[:1])
    is_word = value.text.isalpha() and not first.roles & (SMALL | {"remarks", "aspects", "asks"})
    if mention.fits(value) or (mention.kind == "password" and opens and closes and is_word):
        yield value.span


def _paired(mention: Mention) -> Iterator[Span]:
    """The second of a name and a password, as in "login: anna / hunter22"."""
    if (user := _USER.match(mention.text, mention.label.stop)) and (value := value_forms.at(mention.text, user.end())):
        is_linked = has((word for word in mention.after if word.start < user.end()), "is", "to")
        is_slashed = "/" in user[0][-2:] and is_linked and len(value.text) >= 4 and mention.ends_clause(value)
        if value.is_password_like or is_slashed:
            yield value.span
            return
    for link, word in zip(mention.after[:5], mention.after[1:], strict=False):
        # Letters and digits alone are more likely the user's name.
        if "is" in link.roles and (value := mention.value_at(word)) and value.is_password_like:
            yield from [value.span] * (not value.text.isalnum())


def _is_question_mark(word: Word) -> bool:
    return word.text.startswith(("?", "؟"))
