"""Hits that add nothing: near-duplicates of a better one, and replies that only repeat the memory."""

import re
from collections import defaultdict

import numpy as np

from hitherto.memory.embedding.encoders import Vectors
from hitherto.memory.language.spelling import plain
from hitherto.memory.language.terms import informative_words, stems
from hitherto.memory.messages import Message
from hitherto.memory.recall.hits import Hit, Stored
from hitherto.memory.records import log
from hitherto.memory.storage.database import Database
from hitherto.memory.text import gist

SAME, SIMILAR = 0.9, 0.7  # closeness of two hits
CROWD = 2  # better hits that a hit is similar to, which make it a near-duplicate too
THE_USER = stems("user 用户")  # how a fact names them, where they said "I"
_ECHOED = 0.25  # of the words that a reply adds to its question
_BRIEF = 12  # such words. A longer reply needs twice the share, since more of its words match by chance
_PARTICULAR = re.compile(
    r"\d+|(?<=[a-z,] )[A-Z]\w+|\b(?:not|no|never|\w+n['’]t)\b|[不没一二两三四五六七八九十百千万]"
    r"|\b(?:one|two|three|four|five|six|seven|eight|nine|ten|\w+teen|\w+ty(?<!party))\b"
)


class Duplicates:
    """Finds near-duplicates among hits given best first. A different number, name or negation makes one distinct."""

    def __init__(self, unrelated: float, *, listing: bool, dated: bool) -> None:
        self._unrelated, self._listing, self._dated = unrelated, listing, dated
        self._kept: dict[object, list[tuple[str, str, Vectors]]] = defaultdict(list)

    def repeated_by(self, hit: Hit, vector: Vectors) -> str | None:
        """The id of the earlier hit that says nearly the same, if there is one."""
        day = hit.day if hit.on or self._listing or self._dated else None
        peers = self._kept[
            hit.kind, hit.key, hit.speaker, hit.role, hit.outdated, hit.file, day, particulars(hit.excerpt)
        ]
        words, exact = gist(hit.excerpt), (self._listing and hit.role != "assistant") or hit.kind == "fact"
        alike = [1.0 if words == said else self._closeness(vector, other) for _, said, other in peers]
        crowded = not exact and sum(each >= SIMILAR for each in alike) >= CROWD
        if crowded or max(alike, default=0) >= (1 if exact else SAME):
            return peers[alike.index(max(alike))][0]
        peers.append((hit.id, words, vector))
        return None

    def _closeness(self, one: Vectors, other: Vectors) -> float:
        return (float(np.dot(one, other)) - self._unrelated) / (1 - self._unrelated)


def is_echo(db: Database, reply: Stored, text: str) -> bool:
    """Whether a reply mostly repeats the memories that were attached to its turn."""
    if not isinstance(reply, Message) or reply.role != "assistant":
        return False
    turn = [message for message in log.turn_of(db, reply) if message.seq < reply.seq]
    if not (given := " ".join(copy.words for message in turn for copy in message.recalled if copy.source)):
        return False
    news = informative_words(text) - informative_words(turn[0].text)
    least = _ECHOED if len(news) <= _BRIEF else 2 * _ECHOED
    return bool(news) and len(news & informative_words(given)) >= least * len(news)


def particulars(text: str) -> frozenset[str]:
    """The numbers, names and denials that set a statement apart from one that is close to it in meaning."""
    return frozenset(map(plain, _PARTICULAR.findall(text)))


def has_most_of(text: str, other: str, share: float = 1) -> bool:
    """Whether a text has every number of another, and this share of its words."""
    words = stems(other) - THE_USER
    missing = words - stems(text)
    return bool(words) and len(missing) <= (1 - share) * len(words) and not any(word[0].isdigit() for word in missing)
