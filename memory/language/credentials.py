"""Passwords, keys, tokens and card numbers in a text, and masking them in what a model is sent unasked."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace

from hitherto.memory.language.terms import content_words
from hitherto.memory.text import CJK, is_question, sentences

MASK = "[secret]"
_QUESTION = 300  # characters at the end of a message

_MODEL_KEY = re.compile(r"(?<![A-Za-z0-9])sk-(?=[\w-]*[0-9A-Z])[\w-]{16,}", re.ASCII)
_FEW_WORDS = 6
_SHAPED = re.compile(
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]*?(?:-----END [A-Z ]*PRIVATE KEY-----|$)"
    r"|(?<![A-Za-z0-9])(?:(?:[spr]k|gh[pousr]|github_pat|glpat|hf|npm|xox[abpr]|whsec)[-_](?=[\w-]*[0-9A-Z])[\w-]{16,}"
    r"|(?:AKIA|ASIA)[0-9A-Z]{16}|AIza[\w-]{30,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)"
    r"|(?<=Bearer )[\w.~+/=-]{16,}",
    re.ASCII,
)
_PLACED = (re.compile(r"://[^\s/:@]+:([^\s/@]+)@"), re.compile(r"\bcv[vc]2?\W*(?:is )?(\d{3})\b", re.IGNORECASE))
_CARDS = (  # any grouping where it stands alone, and the usual ones even beside another number
    re.compile(r"(?<![\d.])\d(?:[ -]?\d){12,18}(?!\.?\d)"),
    re.compile(r"(?<![\d.])\d{4}([ -]?)(?:\d{4}\1\d{4}\1\d{4}|\d{6}\1\d{5})(?!\.?\d)"),
)
_PASSWORD = (
    r"pass ?(?:word|phrase|code)s?(?! manager)|passwd|pwd?|(?:seed|recovery) (?:phrase|words)"
    r"|密[码碼]|口令|助[记記][词詞]"
)
_OTHER = (
    r"pin|cv[vc]|(?:api|access|secret|license|licence|wi-?fi)[ -]?keys?"
    r"|(?:door|gate|garage|locker|lock|alarm|safe|security|access|entry|recovery|backup|verification|unlock|box|pin)"
    r" code|密[钥鑰]|秘[钥鑰]|令牌|[验驗][证證][码碼]|[门門]禁[码碼]?"
)
_EVERYDAY = r"combination|secrets?|tokens?|credentials?|login|code(?= (?:for|to|of))"  # mostly, these mean no secret
_EDGE = r"(?:(?<![a-z])|(?![a-z])|(?-i:(?<=[a-z])(?=[A-Z])))"  # not inside a Latin word. Chinese may touch one
_LABEL = re.compile(rf"{_EDGE}(?:(?P<password>{_PASSWORD})|{_OTHER}|(?P<everyday>{_EVERYDAY})){_EDGE}", re.IGNORECASE)
_KIND = re.compile(
    rf"{_EDGE}(?:(?P<password>{_PASSWORD})|(?P<card>card(?: number)?|卡[号號])"
    r"|(?P<key>keys?|tokens?|密[钥鑰]|秘[钥鑰]|令牌)|(?P<login>secrets?|credentials?|login)"
    rf"|(?P<code>codes?|pin|cv[vc]|combination|[验驗][证證][码碼])){_EDGE}",
    re.IGNORECASE,
)
_SENTENCE = re.compile(r"(?:[^.!?。！？\n]|[.!?](?=[^\s.!?]))+[.!?。！？]*")
_TOKEN = re.compile(rf"\d{{2,4}}(?: \d{{2,4}})+(?!\w)|[^\s{CJK}，。；：！？、（）「」“”\"'`,;:=()]+")
_IS = r"\b(?:is|was|will be)\b(?: now| still)?:?|['’]s\b|[:=：|]|[-–—](?= )|是|[为為]"
_LINK = re.compile(rf"{_IS}|^\W*$|\bto\W*$", re.IGNORECASE)  # what joins a label to its value
_STATED = re.compile(
    r"[\"'`*]*(?:\s+(?:for|of|to|at|on)(?:\s+[\w'’-]+){1,4}?)??\s*"
    rf"(?:{_IS}|(?P<to>\bto\b)|[改换換设設置]+[成为為]了?|(?<=[{CJK}])\s*(?=\w))\**\s*"
    rf"(?:[\"“'`「](?P<quoted>[^\"”'`」\n]+)|(?P<bare>(?P<word>(?:[^\s{CJK}，。；,;]|[,;](?=\w))+)"
    r"(?: (?!(?:and|but|so|for|if|or|in|on|at|now)\b)[a-z]+\b){0,23}))",
    re.IGNORECASE,
)
_PROMPT = re.compile(rf"(?:{_PASSWORD})(?: is|是)?\W*[:：]$", re.IGNORECASE)  # with its value on the next line
_CHANGED = re.compile(r"\b(?:chang|(?:re)?set|updat)", re.IGNORECASE)
_IT_IS = re.compile(r"\s*(?:it(?: is|['’]s)|就?是)", re.IGNORECASE)
_WHEN = re.compile(r"\b(?:in|on|since|until|from) ((?:19|20)\d\d|\d\d?[./-]\d\d?[./-]\d\d)\b", re.IGNORECASE)
_REMARK = re.compile(  # "the password is too short" gives none away
    r"(?:a|an|the|in|on|at|not|no|too|very|so|also|just|under|my|your|that|what|wrong|weak|strong|long|short|safe|"
    r"secure|correct$|incorrect|invalid|different|written|kept|hard|easy|important|being|none|null|"
    r"something|(?-i:[a-z]+ed))\b",
    re.IGNORECASE,
)
_NO_SECRET = re.compile(
    r"\d{4}[./-]\d\d?[./-]\d\d?|\d\d?[./-]\d\d?[./-]\d{4}|\d+(?:st|nd|rd|th|am|pm|k|s|[.]\d+)|\d+-[a-z]+|[$€£¥].*|\[.*"
)
_ASKING = content_words(
    "tell remind give show need know forgot forget remember again please get say told 告诉 多少 提醒 忘了"
)


@dataclass(frozen=True)
class Secret:
    start: int
    stop: int
    context: str  # the words around it, which say what it is for
    shape: str = ""  # the kind that it is known for without them


def find(text: str, about: str = "") -> list[Secret]:
    """The secrets in a text, in order. `about` is what it stands under or answers: a fact's key, or a question."""
    spans = {found.span(): "API key" for found in _SHAPED.finditer(text)}
    spans |= {found.span(1): "" for pattern in _PLACED for found in pattern.finditer(text)}
    spans |= {found.span(): "card" for pattern in _CARDS for found in pattern.finditer(text) if _is_card(found[0])}
    about = about.replace("_", " ")
    lead = f"{about.rstrip('?？ ')}: " if _LABEL.search(about) else ""
    if lead or _LABEL.search(text.replace("_", " ")):
        spans = {(a - len(lead), b - len(lead)): "" for a, b in _labelled(lead + text) if a >= len(lead)} | spans
    secrets: list[Secret] = []
    for start, stop in sorted(spans, key=lambda span: (span[0], -span[1])):
        if secrets and start < secrets[-1].stop:
            secrets[-1] = replace(secrets[-1], stop=max(stop, secrets[-1].stop))
        else:
            before = text[max(start - 80, secrets[-1].stop if secrets else 0) : start]
            after = re.split("[.。,，;；]", text[stop : stop + 40])[0]
            secrets.append(Secret(start, stop, f"{before} {about} {after}".replace("_", " "), spans[start, stop]))
    return secrets


def mask(text: str, asked: str = "", *, about: str = "", searched: bool = False) -> str:
    """The text with a mark for each secret, but for those that `asked` asks for: a turn, or a `searched` query."""
    for secret in reversed(find(text, about)):
        if not _is_asked_for(secret, asked.replace("_", " "), searched=searched):
            text = text[: secret.start] + MASK + text[secret.stop :]
    return text


def mask_reply(text: str, before: str) -> str:
    """The same for a message in a conversation, which may be the bare answer to a question just `before` it."""
    return mask(text, about=before[-_QUESTION:] if is_question(before[-_QUESTION:]) else "")


def is_model_key(text: str, *, alone: bool) -> bool:
    """Whether a message gives a model provider's API key. `alone`, it may say little else."""
    rest, found = _MODEL_KEY.subn(" ", text)
    return bool(found) and len(rest.split()) <= (_FEW_WORDS if alone else 10 * _FEW_WORDS)


def _is_asked_for(secret: Secret, asked: str, *, searched: bool) -> bool:
    """A turn asks by saying that it wants a secret, and which. A search may name only what the secret is for."""
    subject, known = content_words(_KIND.sub(" ", asked)) - _ASKING, f"{secret.shape} {secret.context}"
    named, alike = subject & content_words(known), not _kinds(asked).isdisjoint(_kinds(known))
    if any(not label["everyday"] for label in _LABEL.finditer(asked)):
        return bool(named) or (alike and (searched or not subject))
    if alike:  # a key, a code or a card is seldom a secret, so the rest of the turn must be about this one
        return 2 * len(named) > len(subject) or not subject
    return searched and bool(subject) and subject <= content_words(" ".join(sentences(secret.context)[-1:]))


def _kinds(text: str) -> set[str | None]:
    return {found.lastgroup for found in _KIND.finditer(text)}


def _labelled(text: str) -> Iterator[tuple[int, int]]:
    """What looks like a secret, or is said to be one, in a sentence that names one or follows a question for it."""
    unanswered = ""  # the sentence before, if it named a secret and gave none
    for found in _SENTENCE.finditer(text):
        sentence = found[0]
        labels = list(_LABEL.finditer(sentence.replace("_", " ")))
        awaited = unanswered.endswith(("?", "？", ":", "：")) or bool(unanswered and _IT_IS.match(sentence))
        spans = [
            (start, stop)
            for start, stop in (_candidates(sentence) if labels or awaited else ())
            if (awaited and start < 30) or any(_is_value_of(label, start, stop) for label in labels)
        ]
        for label in labels:
            spans += _stated(sentence, label, spans) if label["password"] else []
        if _PROMPT.search(unanswered) and (lone := _TOKEN.fullmatch(sentence.rstrip())):
            spans.append(lone.span())
        unanswered = sentence.rstrip() if labels and not spans else ""
        yield from ((found.start() + start, found.start() + stop) for start, stop in spans if stop > start)


def _candidates(sentence: str) -> Iterator[tuple[int, int]]:
    dates = {found.start(1) for found in _WHEN.finditer(sentence)}
    for token in _TOKEN.finditer(sentence):
        word = token[0].lstrip("*").rstrip(".?*")
        if _looks_secret(word) and token.start() not in dates:
            yield (start := token.start() + token[0].index(word), start + len(word))


def _is_value_of(label: re.Match[str], start: int, stop: int) -> bool:
    if abs(start - label.end()) >= 60 or start <= label.start() < stop:
        return False
    if not label["everyday"]:
        return True
    if start < label.start():
        return bool(re.search(_IS, label.string[stop : label.start()]))
    return bool(_LINK.search(label.string[label.end() : start]))


def _stated(sentence: str, label: re.Match[str], others: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """What a password is said to be, however it looks. `others` are the likelier values in that sentence."""
    stated = _STATED.match(sentence, label.end())
    if not stated or (stated["to"] and not _CHANGED.search(sentence, 0, label.start())):
        return []
    if stated["quoted"]:
        return [stated.span("quoted")]
    start = stated.start("bare")
    if any(start <= other < stated.end("word") for other, _ in others):
        return [(start, start + len(stated["word"].rstrip(".?*)")))]
    if others or _REMARK.match(stated["bare"]) or stated["bare"].startswith("["):
        return []
    return [(start, start + len(stated["bare"].rstrip(".?")))]


def _looks_secret(word: str) -> bool:
    word = unicodedata.normalize("NFKC", word)
    if len(word) < 4 or _NO_SECRET.fullmatch(word) or (_LABEL.search(word.replace("_", " ")) and "_" in word):
        return False
    return any(map(str.isdigit, word)) or bool(re.search(r"[a-z][A-Z].*[a-z][A-Z]|\w[!#$%^&*]+\w", word))


def _is_card(number: str) -> bool:
    """Luhn's check, which nine in ten other numbers fail."""
    digits = [int(digit) for digit in reversed(number) if digit.isdigit()]
    return (sum(digits[::2]) + sum(sum(divmod(2 * digit, 10)) for digit in digits[1::2])) % 10 == 0
