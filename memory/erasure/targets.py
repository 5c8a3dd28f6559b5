"""What the user named for erasure, and which of its words are to be looked for elsewhere."""

import re
import unicodedata
from dataclasses import dataclass, field

from hitherto.memory.erasure import statements, text_search
from hitherto.memory.erasure.homonyms import Homonyms
from hitherto.memory.erasure.quotes import Quotes
from hitherto.memory.errors import InputError, NotFoundError
from hitherto.memory.ids import is_a
from hitherto.memory.language.terms import content_words, informative_words
from hitherto.memory.messages import Message
from hitherto.memory.records import digests, facts, log, sessions
from hitherto.memory.records.digest_notes import StoredNote
from hitherto.memory.records.facts import Fact
from hitherto.memory.records.sessions import SessionSummary
from hitherto.memory.storage.database import Database
from hitherto.memory.text import checked, gist, sentences

Item = Fact | Message | StoredNote


@dataclass(frozen=True, kw_only=True)
class Target:
    items: list[Item] = field(default_factory=list)
    session: SessionSummary | None = None
    anywhere: Quotes = field(default_factory=Quotes)  # cut wherever they stand
    parts: set[str] = field(default_factory=set)  # cut only from the assistant and the tools, where it was in view
    alike: list[Fact] = field(default_factory=list)  # they stay, though they have some of the words
    words: str | None = None  # as they were given to `matching` or `about`
    is_subject: bool = False


def named(db: Database, name: str) -> Target:
    name = checked(name, "name").strip()
    versions, message, session = facts.history(db, name), log.find(db, name), sessions.find(db, name)
    if versions and session:
        ids = f"{versions[-1].id} or {session.id}"
        raise InputError(f"{name!r} is both a fact's key and a session's name. Give its id instead: {ids}.")
    if versions:
        return _facts(db, versions)
    if message:
        return _message(db, message)
    if session:  # no search by words: the same text in another conversation is that conversation's own
        return Target(session=session)
    if is_a("note", name):
        return Target(items=[digests.get_note(db, name)])
    if digests.find(db, name):
        raise InputError(f"A digest is made of notes. Forget one of those, which `hitherto show {name}` lists.")
    raise NotFoundError(f"No fact, message or session has the id, key or name {name!r}.")


def matching(db: Database, text: str) -> Target:
    """All that contains the text as it was typed, even inside a word, or as whole words in another spelling."""
    text = checked(text, "query").strip()
    if len(digits := re.sub(r"[\s.-]", "", text)) >= 8 and digits.isdigit():
        forms = [r"(?:[.-]|\s{0,3})".join(digits)]
    else:
        forms = [r"\s+".join(map(re.escape, unicodedata.normalize(form, text).split())) for form in ("NFC", "NFD")]
    pattern = re.compile("|".join([re.escape(text), *forms]), re.IGNORECASE)
    is_words = text[0].isalnum() and unicodedata.normalize("NFC", text)[-1].isalnum()  # "$100" must not take "100"
    return _holding(db, Quotes([text] if is_words else [], pattern=pattern, pattern_has=text), text, is_subject=False)


def about(db: Database, name: str) -> Target:
    """All that names a subject, but for the places where the name may be an ordinary word."""
    name = checked(name, "name").strip()
    return _holding(db, Quotes([name], unless=Homonyms(name).is_doubtful), name, is_subject=True)


def picked(db: Database, item: str) -> Item:
    item = checked(item, "name").strip()
    found: list[Item] = [
        *facts.by_ids(db, [item]),
        *digests.notes_by_ids(db, [item]),
        *filter(None, [log.find(db, item)]),
    ]
    if not found:
        raise NotFoundError(f"No fact, message or note has the id {item!r}, so nothing was erased.")
    return found[0]


def _holding(db: Database, quotes: Quotes, words: str, *, is_subject: bool) -> Target:
    said = [message for message in text_search.messages(db, quotes) if _says(message, quotes)]
    saved = text_search.facts(db, quotes)
    items: list[Item] = [*saved, *said, *_sources(db, [fact for fact in saved if fact.origin != "learned"])]
    return Target(items=items, anywhere=quotes, words=words, is_subject=is_subject)


def _says(message: Message, quotes: Quotes) -> bool:
    """Whether a message's own words match. A match only in a tool block or a recalled line does not count."""
    texts = [block["text"] for block in message.blocks if block["type"] == "text"]
    return not (message.recalled and message.role == "assistant") and quotes.redact_together(texts) != texts


def _facts(db: Database, versions: list[Fact]) -> Target:
    sources = _sources(db, versions)
    meant = {word for fact in versions for word in content_words(f"{fact.key or ''} {fact.text}")}
    # "I am vegan" is the statement of "The user is vegan" too, but "Sure, go ahead" is not.
    own_words = [
        sentence
        for source in sources
        for sentence in sentences(source.words)
        if statements.is_remark(sentence) and informative_words(sentence) <= meant
    ]
    stated = [fact.text for fact in versions if statements.is_statement(fact.text, fact.key)]
    values = {fact.text for fact in versions} - set(stated)
    return _with_words(
        db,
        [*versions, *sources],
        stated + own_words,
        secrets={secret for fact in versions for secret in statements.secrets(fact.text, fact.key)},
        codes={code for fact in versions for code in statements.codes(fact.text)},
        parts=values.union(*(statements.parts(fact.text, fact.key) for fact in versions)),
    )


def _message(db: Database, message: Message) -> Target:
    text = message.words or message.text
    stated = [text] if statements.is_remark(text) else []
    parts = set(statements.parts(message.text))
    return _with_words(db, [message], stated, secrets=statements.secrets(text), codes=set(), parts=parts)


def _with_words(
    db: Database, items: list[Item], stated: list[str], *, secrets: set[str], codes: set[str], parts: set[str]
) -> Target:
    """Extend a target to other facts with the same text or the same secret, but not those under another key."""
    keyed = any(isinstance(item, Fact) and item.key for item in items)
    clauses = set(filter(statements.is_short, stated))
    phrases, same, secret = set(stated) - clauses, set(map(gist, stated)), Quotes(secrets)
    others = [fact for fact in text_search.facts(db, Quotes([*stated, *secrets, *codes])) if fact not in items]
    repeats = [f for f in others if (gist(f.text) in same and not (keyed and f.key)) or secret.found_in(f.text)]
    alike = [fact for fact in others if fact not in repeats]
    shared = Quotes(codes).which("\n".join(fact.text for fact in alike))  # such as an order's number
    anywhere = Quotes(phrases | secrets | (codes - shared), clauses)
    return Target(
        items=[*items, *repeats, *_sources(db, repeats)], anywhere=anywhere, parts=parts | clauses, alike=alike
    )


def _sources(db: Database, saved: list[Fact]) -> list[Message]:
    return [message for fact in saved for source in fact.sources if (message := log.find(db, source))]
