"""One stored item as one line for a model, with its id, its date and who said it."""

from datetime import datetime

from hitherto.memory.language import credentials, spelling
from hitherto.memory.messages import Copy, Message
from hitherto.memory.recall import hits
from hitherto.memory.recall.hits import Hit
from hitherto.memory.records import log
from hitherto.memory.records.facts import Fact
from hitherto.memory.storage.database import Database
from hitherto.memory.text import clip, is_question, one_line

NEIGHBOUR = 160  # characters of the turn that a hit needs in order to make sense
_MARGIN = 2000  # characters beyond what is shown that are looked through for secrets


def glimpse(db: Database, item: Message | Fact, length: int, *, around: str = "") -> Copy:
    """Its start, or else the part that has the name `around`. Secrets are masked before it is cut."""
    now, name = datetime.now().astimezone(), spelling.naming(around)
    text = (item.words or item.text) if isinstance(item, Message) else item.text

    def place(text: str) -> int:
        found = name.search(spelling.plain(text)) if around else None
        return found.start() if found else 0

    start = max(place(text) - _MARGIN, 0)
    about = question_before(db, item) if isinstance(item, Message) else item.key or ""
    masked = one_line(credentials.mask(text[start : start + length + 2 * _MARGIN], about=about))
    skip = max(min(place(masked) - length // 3, len(masked) - length), 0)
    text = ("…" if start or skip else "") + clip(masked[skip:], length)
    if isinstance(item, Fact):
        return line(hits.of(item, now, text), text)
    outdated = ", outdated" if item.outdated_at or hits.successors(db, item.id, item.text, now) else ""
    return Copy(item.id, one_line(f"[{item.id}] {item.at:%Y-%m-%d %H:%M} {who(item)}{outdated}: {text}"))


def line(hit: Hit, text: str) -> Copy:
    fact = f"event on {hit.on}" if hit.on else f"fact {hit.key or ''}".strip()
    labels = {"fact": f"{fact}, from {hit.origin}", "digest": "digest"}
    label = (labels.get(hit.kind) or who(hit)) + (", repeating a memory" if hit.echo else "")
    return labelled(hit.id, hit.at, label + (", weak" if hit.weak else ""), text, outdated=hit.outdated)


def who(said: Hit | Message) -> str:
    """Who spoke. Neither a name nor a role may hide that the words came from a tool or an import."""
    name = said.speaker or (said.role if said.origin == "import" else None)
    spoke = said.origin if not name else name if said.origin == "user" else f"{name} ({said.origin})"
    return f"{spoke}, {said.place}" if isinstance(said, Hit) and said.place else spoke


def shown(hit: Hit) -> str:
    """The part that matched, with a mark on each side where there is more."""
    whole = hit.text.strip()
    before, after = ("" if whole.startswith(hit.excerpt) else "…"), ("" if whole.endswith(hit.excerpt) else "…")
    return before + hit.excerpt + after


def question_before(db: Database, message: Message) -> str:
    """What a message answers, if anything. "What is the password?" makes a secret of the next word."""
    *earlier, _ = log.around(db, message, before=1, after=0)
    return next((each.text[-NEIGHBOUR:] for each in earlier if is_question(each.text[-NEIGHBOUR:])), "")


def labelled(item: str, at: datetime, label: str, text: str, *, outdated: bool) -> Copy:
    """The id lets the model read on."""
    return Copy(item, one_line(f"[{item}] {at:%Y-%m-%d} {label}{', outdated' if outdated else ''}: {text}"))
