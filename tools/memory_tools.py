"""The memory tools: save, recall, read and forget."""

from hitherto.memory.errors import EmbedderError, InputError
from hitherto.memory.messages import Message, text_of
from hitherto.memory.recall import briefing
from hitherto.memory.records import log
from hitherto.memory.records.facts import Fact
from hitherto.memory.store import Memory
from hitherto.memory.text import clip, one_line
from hitherto.memory.times import end_of
from hitherto.tools.registry import Arguments, tool
from hitherto.tools.scope import Scope

BRIEF_WAIT = 3.0  # seconds that a conversation waits for vectors


def _touches_profile(scope: Scope, arguments: Arguments) -> bool:
    targets = filter(None, (arguments["key"], arguments["replaces"]))
    return arguments["pinned"] or any(fact.pinned for target in targets for fact in scope.memory.history(target))


def _what_would_go(scope: Scope, arguments: Arguments) -> str:
    scope.memory.get(arguments["id"])
    return scope.memory.forget(arguments["id"], dry_run=True).describe()


@tool(writes=True, risky=_touches_profile)
def save_memory(
    scope: Scope, value: str, key: str | None = None, replaces: str | None = None, pinned: bool = False
) -> str:
    """Save a lasting fact or preference, as one full sentence.

    Args:
        key: e.g. home_city; reuse it when the fact changes
        replaces: id of a fact it corrects
        pinned: keep in every prompt
    """
    # Small models fill in `replaces` with anything, and that must not cost the user the fact.
    known = replaces if replaces and scope.memory.history(replaces) else None
    fact = scope.memory.save(
        value,
        key=key,
        replaces=known,
        valid_from=scope.at,
        pinned=pinned or None,
        origin="assistant",
        source=scope.source,
    )
    lines = [f"{'Saved' if fact.source == scope.source else 'Already known'} as [{fact.id}]."]
    if replaces and not known:
        lines.append("`replaces` was ignored, because no fact has that id.")
    if similar := _similar(scope.memory, fact):
        lines += ["These still hold. If one is now wrong, save again with `replaces`:", *similar]
    return "\n".join(lines)


@tool
def recall_memory(scope: Scope, query: str, limit: int = 8, as_of: str | None = None) -> str:
    """Search saved facts and all past conversation.

    Args:
        query: question, words or exact key
        as_of: YYYY-MM-DD, for what held then
    """
    then = end_of(as_of) if as_of else None
    hits = scope.memory.recall(
        query, limit=min(limit, 50), as_of=then, now=scope.now, wait=BRIEF_WAIT, without=scope.source
    )
    text, _ = briefing.brief(scope.memory.db, hits, room=scope.room, cost=scope.cost)
    return f"{briefing.absent(query, hits)}\n{text or 'Nothing is remembered about this.'}".strip()


@tool
def read_memory(scope: Scope, id: str, offset: int = 0) -> str:
    """Read a memory with its surroundings, or page through a shortened text from a character offset."""
    item = scope.memory.get(id)
    if isinstance(item, Message) and item.withheld:
        raise InputError("That message is in a turn that a model declined, and is not shown to one again.")
    whole = text_of(item.content) if isinstance(item, Message) else item.text
    if not 0 <= offset < max(len(whole), 1):
        raise InputError(f"The offset must be from 0 to {len(whole) - 1}.")
    page = whole[offset : offset + scope.room * 4]
    while len(page) > 100 and scope.cost(page) > scope.room:
        page = page[: len(page) * 4 // 5]
    stop = offset + len(page)
    if len(page) < len(whole):
        more = f"Continue with offset={stop}." if stop < len(whole) else "This is the end."
        return f"[{id}] characters {offset} to {stop} of {len(whole)}. {more}\n{page}"
    if isinstance(item, Message):
        nearby = log.around(scope.memory.db, item, before=2, after=2)
        return "\n".join(_said(m, page if m is item else clip(one_line(m.text), scope.room // 8)) for m in nearby)
    if isinstance(item, Fact):
        return "\n".join(map(_held, scope.memory.history(id)))
    return f"[{id}] {item.at:%Y-%m-%d} digest:\n{page}"


@tool(policy="ask", writes=True, timeout=None, preview=_what_would_go)
def forget_memory(scope: Scope, id: str) -> str:
    """Erase a fact or message for good, only when the user asks."""
    scope.memory.get(id)  # ids only: erasing a whole session is for the user's own hand
    erasure = scope.memory.forget(id)
    return f"Erased {len(erasure.facts)} fact version(s) and {len(erasure.messages)} message(s), with all copies."


MEMORY_TOOLS = (save_memory, recall_memory, read_memory, forget_memory)


def _similar(memory: Memory, fact: Fact) -> list[str]:
    try:
        hits = memory.recall(fact.text, limit=20, wait=0)
    except EmbedderError:  # the fact is saved, and that must not look like a failure
        return []
    near = [hit for hit in hits if hit.kind == "fact" and hit.id != fact.id and hit.relevant and not hit.outdated]
    return [briefing.line(hit) for hit in near[:3]]


def _said(message: Message, text: str) -> str:
    return f"[{message.id}] {message.at:%Y-%m-%d %H:%M} {briefing.who(message)}: {text}"


def _held(fact: Fact) -> str:
    until = f"{fact.valid_to:%Y-%m-%d}" if fact.valid_to else "now"
    source = f", said in [{fact.source}]" if fact.source else ""
    return f"[{fact.id}] {fact.valid_from:%Y-%m-%d} to {until}, from {fact.origin}{source}: {fact.text}"
