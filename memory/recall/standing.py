"""Whether a hit still stands: a fact may have replaced it, its speaker corrected it, or it only repeats the memory."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime

from hitherto.memory.language import cues
from hitherto.memory.language.terms import informative_words
from hitherto.memory.recall import hits
from hitherto.memory.recall.hits import Hit, lowered
from hitherto.memory.records import log
from hitherto.memory.storage.database import Database
from hitherto.memory.times import SITTING_GAP

OUTDATED = 1.0  # what a message loses when a fact from it has been replaced
ECHO = 6.0  # what a reply loses when it repeats a memory that it was given
_ECHOED = 0.25  # of the words that a reply adds to its question
_BRIEF = 12  # such words. A longer reply needs twice the share, since more of its words match by chance
_CORRECTABLE = 3  # leading hits
_JUST_ABOVE = 0.01


def with_successors(db: Database, best: Iterable[Hit], moment: datetime) -> list[Hit]:
    """Mark each message that is behind a replaced fact, and give its place to the current fact."""
    everything = []
    for hit in best:
        if hit.kind == "message" and (current := hits.successors(db, hit.id, hit.text, moment)):
            everything += [_in_place_of(hit, hits.of(fact, moment, fact.text), "replaces") for fact in current]
            hit = replace(lowered(hit, "outdated", OUTDATED), outdated=True)
        everything.append(hit)
    return _once_each(everything)


def with_corrections(db: Database, best: list[Hit], moment: datetime, without: str | None) -> list[Hit]:
    """Put a correction just above the statement before it, or above an earlier one on the same matter."""
    told = [hit for hit in best if hit.role == "user" and hit.origin != "tool" and hit.relevant and not hit.question]
    corrections = [hit for hit in told[: 4 * _CORRECTABLE] if cues.corrects(hit.excerpt)]
    lifted: dict[str, Hit] = {}
    for hit in told[:_CORRECTABLE]:
        words = informative_words(hit.excerpt)
        later = [
            each
            for each in corrections
            if each.at > hit.at and each.speaker == hit.speaker and words & informative_words(each.excerpt)
        ]
        message = log.find(db, hit.id)
        following = log.around(db, message, before=0, after=2)[1:] if message else []
        for each in [each for each in following if (each.role, each.speaker) == (hit.role, hit.speaker)][:1]:
            near = (each.at - hit.at).total_seconds() <= SITTING_GAP or len(informative_words(each.text)) <= 3
            if near and each.at <= moment and each.id != without and each.is_users and cues.corrects(each.text[:100]):
                later.append(hits.of(each, moment, each.text[:480].strip()))
        for correction in later:
            lifted.setdefault(correction.id, _in_place_of(hit, correction, "corrects", _JUST_ABOVE))
    return _once_each([*best, *lifted.values()])


def is_echo(db: Database, message_id: str, text: str) -> bool:
    """Whether a reply's news came largely from the memories that its turn had in view."""
    if (reply := log.find(db, message_id)) is None or reply.role != "assistant":
        return False
    turn = [message for message in log.turn_of(db, reply) if message.seq < reply.seq]
    if not (given := " ".join(copy.words for message in turn for copy in message.recalled if copy.source)):
        return False
    news = informative_words(text) - informative_words(turn[0].text)
    least = _ECHOED if len(news) <= _BRIEF else 2 * _ECHOED
    return bool(news) and len(news & informative_words(given)) >= least * len(news)


def _in_place_of(hit: Hit, other: Hit, reason: str, above: float = 0) -> Hit:
    score = hit.score + above
    reasons = (f"{reason} {hit.id} {score:+.2f}",)
    return replace(other, score=score, reasons=reasons, relevant=hit.relevant, strength=hit.strength, weak=hit.weak)


def _once_each(everything: list[Hit]) -> list[Hit]:
    relevant = {hit.id for hit in everything if hit.relevant}
    distinct: dict[str, Hit] = {}
    for hit in sorted(everything, key=lambda hit: -hit.score):
        distinct.setdefault(hit.id, hit)
    return [hit if hit.relevant else replace(hit, relevant=hit.id in relevant) for hit in distinct.values()]
