"""Passwords, keys, tokens, and card and id numbers in a text, and masking them in what a model is sent unasked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from hitherto.memory.language.terms import content_words
from hitherto.memory.secrets import in_sentences, layouts, shapes, unlabelled, vocabulary
from hitherto.memory.secrets.mentions import Mention
from hitherto.memory.secrets.value_forms import Span
from hitherto.memory.secrets.vocabulary import Label
from hitherto.memory.text import sentences

MASK = "[secret]"
_QUESTION = 300  # characters at the end of a message
_KEY = re.compile(r"[^\s?？.。:：]+(?: [^\s?？.。:：]+){0,2}")  # a fact's, and no message
_MODEL_KEY = re.compile(r"(?<![A-Za-z0-9])sk-(?=[\w-]{0,200}[0-9A-Z])[\w-]{16,}", re.ASCII)
_FEW_WORDS, _MOST_ASKED = 6, 20
_CARD = re.compile(r"\bcard(?: number)?\b|卡[号號]", re.IGNORECASE)
_EVERYDAY = {"code": "pin", "token": "key", "login": "login"}  # labels that seldom mean a secret, and their family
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
    """The secrets in a text, in order. `about` is what it stands under or follows: a fact's key, or a message."""
    about = about[-_QUESTION:].replace("_", " ").strip()
    lead = "" if not _labels(about) else f"{about}: " if _KEY.fullmatch(about) else f"{about}\n"
    spans = {(max(a - len(lead), 0), b - len(lead)): "" for a, b in _labelled(lead + text) if b > len(lead)}
    spans = dict.fromkeys(unlabelled.find(text), "") | spans | dict(shapes.find(text))
    secrets: list[Secret] = []
    for start, stop in sorted(spans, key=lambda span: (span[0], -span[1])):
        if secrets and start < secrets[-1].stop:
            secrets[-1] = replace(secrets[-1], stop=max(stop, secrets[-1].stop))
        else:
            before = text[max(start - 80, secrets[-1].stop if secrets else 0) : start]
            after = re.split("[.。,，;；\n]", text[stop : stop + 40])[0]
            context = f"{before} {about if lead else ''} {after}".replace("_", " ")
            secrets.append(Secret(start, stop, context, spans[start, stop]))
    return secrets


def mask(text: str, asked: str = "", *, about: str = "", searched: bool = False) -> str:
    """The text with a mark for each secret, but for those that `asked` asks for: a turn, or a `searched` query."""
    pieces, done, secrets = [], 0, find(text, about)
    request = _Request(asked, searched=searched) if asked and secrets else None
    for secret in secrets:
        if not (request and request.asks_for(secret)):
            pieces += [text[done : secret.start], MASK]
            done = secret.stop
    return "".join([*pieces, text[done:]])


def is_model_key(text: str, *, alone: bool) -> bool:
    """Whether a message gives a model provider's API key. With `alone`, it must say little else."""
    rest, found = _MODEL_KEY.subn(" ", text)
    return bool(found) and len(rest.split()) <= (_FEW_WORDS if alone else 10 * _FEW_WORDS)


class _Request:
    """Decides which secrets a turn or a search asks for.

    A turn must name the kind, and a search may name only its use.
    """

    def __init__(self, asked: str, *, searched: bool) -> None:
        asked = asked.replace("_", " ")
        folded, rest = vocabulary.fold(asked), list(_CARD.sub(lambda found: " " * len(found[0]), asked))
        mentions = [Mention(asked, folded, label) for label in _labels(asked)[:_MOST_ASKED]]
        for mention in mentions:
            label, words = mention.label, (*mention.before, *mention.after)
            small = [(word.start, word.stop) for word in words if word.roles & {"grammar", "is", "of", "asks"}]
            for start, stop in [(label.start + len(label.joined), label.stop), *small]:
                rest[start:stop] = " " * (stop - start)
        self._subject, self._kinds = content_words("".join(rest)) - _ASKING, _kinds(asked)
        self._names_one = any(mention.kind not in (None, *_EVERYDAY) for mention in mentions)
        self._searched = searched

    def asks_for(self, secret: Secret) -> bool:
        subject, known = self._subject, f"{secret.shape} {secret.context}"
        named, alike = subject & content_words(known), not self._kinds.isdisjoint(_kinds(known))
        if self._names_one:
            return bool(named) or (alike and (self._searched or not subject))
        if alike:  # a key, a code or a card is seldom a secret, so the rest of the turn must be about this one
            return 2 * len(named) > len(subject) or not subject
        return self._searched and bool(subject) and subject <= content_words(" ".join(sentences(secret.context)[-1:]))


def _labels(text: str) -> list[Label]:
    return list(vocabulary.labels(text, vocabulary.fold(text))) if text else []


def _kinds(text: str) -> set[str]:
    return {_EVERYDAY.get(label.kind, label.kind) for label in _labels(text)} | (
        {"card"} if _CARD.search(text) else set()
    )


def _labelled(text: str) -> Iterator[Span]:
    """Each label is read within a fixed reach, and each list or table once, so the time is linear."""
    folded, in_value, laid_out = vocabulary.fold(text), (0, 0), dict.fromkeys(vocabulary.LABELS, 0)
    for label in vocabulary.labels(text, folded):
        if in_value[0] <= label.start < in_value[1] or not (mention := Mention(text, folded, label)).kind:
            continue
        is_new = label.start >= laid_out[label.kind]
        if table := is_new and layouts.column(mention):
            spans, laid_out[label.kind] = table
        else:
            spans = in_sentences.values_of(mention)
            in_value = spans[0] if spans else in_value
            if is_new and all("\n" in text[label.stop : start] for start, _ in spans):
                spans += layouts.items(mention)
                laid_out[label.kind] = max((stop for _, stop in spans), default=0)
        yield from spans
