"""Passwords, keys, tokens and card numbers in a text, and masking them in what a model is sent unasked."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from hitherto.memory.language.terms import content_words
from hitherto.memory.text import CJK, is_question

MASK = "[secret]"
_QUESTION = 300  # characters at the end of a message

_SHAPED = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)"
    r"|(?<![A-Za-z0-9])(?:(?:[spr]k|gh[pousr]|github_pat|glpat|hf|npm|xox[abpr]|whsec)[-_](?=[\w-]*[0-9A-Z])[\w-]{16,}"
    r"|(?:AKIA|ASIA)[0-9A-Z]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"
    r"|(?<=Bearer )[\w.~+/=-]{16,}",
    re.ASCII,
)
_IN_URL = re.compile(r"://[^\s/:@]+:([^\s/@]+)@")
_CARD = re.compile(r"(?<![\d.])\d(?:[ -]?\d){12,18}(?!\.?\d)")
_PASSWORD = r"pass ?(?:word|phrase|code)s?|passwd|pwd?|(?:seed|recovery) (?:phrase|words)|密[码碼]|口令|助[记記][词詞]"
_OTHER = (
    r"pin|cv[vc]|combination|secrets?|tokens?|credentials?|login|(?:api|access|secret|license|licence|wi-?fi)[ -]?keys?"
    r"|(?:door|gate|garage|locker|lock|alarm|safe|security|access|entry|recovery|backup|verification|unlock|box|pin)"
    r" code|code (?:for|to|of)|密[钥鑰]|秘[钥鑰]|令牌|[验驗][证證][码碼]|[门門]禁[码碼]?"
)
_EDGE = r"(?:(?<![a-z])|(?![a-z]))"  # not inside a Latin word. Chinese may touch one
_LABEL = re.compile(rf"{_EDGE}(?:({_PASSWORD})|{_OTHER}){_EDGE}", re.IGNORECASE)
_ASKS = re.compile(rf"{_LABEL.pattern}|\b(?:keys?|codes?|card)\b|卡[号號]", re.IGNORECASE)
_SENTENCE = re.compile(r"(?:[^.!?。！？\n]|[.!?](?=[^\s.!?]))+[.!?。！？]*")
_TOKEN = re.compile(rf"\d{{2,4}}(?: \d{{2,4}})+(?!\w)|[^\s{CJK}，。；：！？、（）「」“”\"'`,;:=()]+")
_STATED = re.compile(
    r"(?:\s+(?:for|of|to|at|on)(?:\s+[\w'’-]+){1,4}?)?\s*"
    r"(?:\b(?:is|was)\b(?: now| still)?:?|[:=：]|是|[为為]|改[成为為])\s*"
    rf"(?:[\"“'`「]([^\"”'`」\n]+)|([^\s{CJK}，。；,;]+"
    r"(?: (?!(?:and|but|so|for|if|or|in|on|at|now)\b)[a-z]+\b){0,23}))",
    re.IGNORECASE,
)
_REMARK = re.compile(  # "the password is too short" gives none away
    r"(?:a|an|the|in|on|at|not|no|too|very|so|also|just|under|my|your|that|what|wrong|weak|strong|long|short|safe|"
    r"secure|correct$|incorrect|invalid|different|written|kept|hard|easy|important|\w+ed|being|none|null)\b",
    re.IGNORECASE,
)
_NO_SECRET = re.compile(r"\d{1,4}[./-]\d\d?[./-]\d{1,4}|\d+(?:st|nd|rd|th|am|pm|k|s|[.]\d+)|\d+-[a-z]+|[$€£¥].*|\[.*")
_ASKING = content_words(
    "tell remind give show need know forgot forget remember again please get say told 告诉 多少 提醒 忘了"
)


@dataclass(frozen=True)
class Secret:
    start: int
    stop: int
    context: str  # the words around it, which say what it is for


def find(text: str, about: str = "") -> list[Secret]:
    """The secrets in a text, in order. `about` is what it stands under or answers: a fact's key, or a question."""
    spans = {found.span() for found in _SHAPED.finditer(text)} | {found.span(1) for found in _IN_URL.finditer(text)}
    spans |= {found.span() for found in _CARD.finditer(text) if _is_card(found[0])}
    about = about.replace("_", " ")
    lead = f"{about.rstrip('?？ ')}: " if _LABEL.search(about) else ""
    if lead or _LABEL.search(text):
        spans |= {(start - len(lead), stop - len(lead)) for start, stop in _labelled(lead + text) if start >= len(lead)}
    secrets: list[Secret] = []
    for start, stop in sorted(spans, key=lambda span: (span[0], -span[1])):
        if not secrets or start >= secrets[-1].stop:
            before = text[max(start - 80, secrets[-1].stop if secrets else 0) : start]
            secrets.append(
                Secret(start, stop, f"{about} {before} {re.split('[.。,，;；]', text[stop : stop + 40])[0]}")
            )
    return secrets


def mask(text: str, asked: str = "", *, about: str = "", searched: bool = False) -> str:
    """The text with a mark for each secret, but for those that `asked` asks for.

    A turn asks for one by saying both that it wants a secret and which. In a `searched` query, either will do.
    """
    wanted, subject = bool(_ASKS.search(asked)), content_words(_ASKS.sub(" ", asked)) - _ASKING
    for secret in reversed(find(text, about)):
        named = not subject.isdisjoint(content_words(secret.context))
        if not ((wanted or named) if searched else wanted and (named or not subject)):
            text = text[: secret.start] + MASK + text[secret.stop :]
    return text


def mask_reply(text: str, before: str) -> str:
    """The same for a message in a conversation, which may be the bare answer to a question just `before` it."""
    return mask(text, about=before[-_QUESTION:] if is_question(before[-_QUESTION:]) else "")


def _labelled(text: str) -> Iterator[tuple[int, int]]:
    """What looks like a secret, or is said to be one, in a sentence that names one or follows a question for it."""
    awaited = False
    for sentence in _SENTENCE.finditer(text):
        labels = list(_LABEL.finditer(sentence[0].replace("_", " ")))
        spans = []
        for token in _TOKEN.finditer(sentence[0]) if labels or awaited else ():
            word = token[0].lstrip("*").rstrip(".?*")
            near = any(abs(token.start() - label.end()) < 60 for label in labels)
            if _looks_secret(word) and (near or (awaited and token.start() < 30)):
                spans.append((start := token.start() + token[0].index(word), start + len(word)))
        for label in labels:
            stated = label[1] and _STATED.match(sentence[0], label.end())
            if stated and (stated[1] or not (spans or _REMARK.match(stated[2]) or stated[2].startswith("["))):
                start, value = stated.start(stated.lastindex or 0), stated[stated.lastindex or 0]
                spans.append((start, start + len(value.rstrip(".?"))))
        awaited = bool(labels) and not spans and sentence[0].rstrip().endswith(("?", "？", ":", "："))
        yield from ((sentence.start() + start, sentence.start() + stop) for start, stop in spans if stop > start)


def _looks_secret(word: str) -> bool:
    word = unicodedata.normalize("NFKC", word)
    if len(word) < 4 or _NO_SECRET.fullmatch(word) or (_LABEL.search(word.replace("_", " ")) and "_" in word):
        return False
    return any(map(str.isdigit, word)) or bool(re.search(r"[a-z][A-Z].*[a-z][A-Z]|\w[!#$%^&*]+\w", word))


def _is_card(number: str) -> bool:
    """Luhn's check, which nine in ten other numbers fail."""
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
