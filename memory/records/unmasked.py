"""What is held back from models as a secret, and the user's overruling of that: a fact's pin, or a message's row."""

from hitherto.memory.errors import NotFoundError
from hitherto.memory.messages import Message
from hitherto.memory.records import facts, log
from hitherto.memory.records.facts import Fact
from hitherto.memory.secrets import masking
from hitherto.memory.storage.database import Database

_SHOWN = 64_000  # characters of a message that are looked through for its mark


def has(db: Database, message_id: str) -> bool:
    return bool(db.value("SELECT 1 FROM unmasked WHERE item = ?", message_id))


def set_for(db: Database, item: str, unmasked: bool) -> None:
    if facts.by_ids(db, [item]):
        facts.set_pinned(db, item, unmasked)
    elif log.find(db, item):
        db.run("INSERT OR IGNORE INTO unmasked VALUES (?)" if unmasked else "DELETE FROM unmasked WHERE item = ?", item)
    else:
        raise NotFoundError(f"No fact or message has the id {item!r}.")


def held_back(db: Database, item: Fact | Message) -> list[str]:
    """The words of an item that a model is not sent unasked."""
    if isinstance(item, Fact):
        return secrets_of(item)
    if has(db, item.id):
        return []
    return _secrets(item.text[:_SHOWN], log.text_before(db, item))


def secrets_of(fact: Fact) -> list[str]:
    return [] if fact.pinned else _secrets(fact.text, fact.key or "")


def _secrets(text: str, about: str) -> list[str]:
    return [text[secret.start : secret.stop] for secret in masking.find(text, about)]
