"""Turning a run of messages into a stored digest. Each is written once, from the raw messages."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import replace

from hitherto.memory.ids import new_id
from hitherto.memory.messages import Message, text_of
from hitherto.memory.records import digests, log
from hitherto.memory.records.digest_notes import Digest, StoredNote
from hitherto.memory.records.digests import StoredDigest
from hitherto.memory.storage.database import Database
from hitherto.memory.window import extractive_digest

DigestWriter = Callable[[Sequence[Message]], Digest]
logger = logging.getLogger(__name__)


def write(
    messages: Sequence[Message], earlier: Sequence[StoredNote], writer: DigestWriter | None
) -> tuple[Digest, str]:
    """Write a digest, and say how. If the writer fails or does not shorten its input, the digest is extractive."""
    messages = [message for message in messages if not message.withheld]
    if writer and messages:
        try:
            digest = writer(messages)
            written = len(digest.summary) + sum(len(str(note)) for kind, note in digest.notes() if kind != "summary")
            if 0 < written < sum(len(text_of(message.content)) for message in messages):
                return replace(
                    digest, decisions=[*extractive_digest.reversals(messages, earlier), *digest.decisions]
                ), "model"
        except Exception as error:  # the conversation must go on, whatever the summariser does
            logger.info("The summariser failed, so this digest is extractive: %s", error, exc_info=True)
    return extractive_digest.digest(messages, earlier), "extractive"


def store(db: Database, messages: Sequence[Message], digest: Digest, method: str) -> None:
    """Each note is dated by the last of its sources. A source that is not among the messages is dropped."""
    first, last, said = messages[0], messages[-1], {message.id: message.at for message in messages}
    record = StoredDigest(new_id("digest"), first.session, first.seq, last.seq, method, str(digest), last.at)
    digests.add(db, record)
    for kind, note in digest.notes():
        sources = [source for source in note.sources if source in said]
        at = max((said[source] for source in sources), default=last.at)
        digests.add_note(db, record, kind, replace(note, sources=sources), at)


def write_again(db: Database, old: StoredDigest) -> None:
    """Replace a digest with an extractive one of what its messages now say."""
    digests.remove(db, old)
    if messages := list(log.between(db, old.session, old.first, old.last)):
        store(db, messages, *write(messages, digests.standing(db, old.session), None))
