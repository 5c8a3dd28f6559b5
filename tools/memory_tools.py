"""The memory tools: save, recall, browse, read and forget."""

from hitherto.memory.errors import EmbedderError, InputError
from hitherto.memory.language import credentials
from hitherto.memory.messages import Copy, Message, joined, text_of
from hitherto.memory.recall import briefing
from hitherto.memory.recall.lines import line, shown, who
from hitherto.memory.records.facts import Fact
from hitherto.memory.store import Memory
from hitherto.memory.text import longest
from hitherto.memory.times import end_of
from hitherto.tools import attached
from hitherto.tools.browsing import browse_memory
from hitherto.tools.forgetting import forget_memory
from hitherto.tools.registry import Arguments, Quoted, tool
from hitherto.tools.scope import Scope

BRIEF_WAIT = 3.0  # seconds that a conversation waits for vectors
_BEYOND = 20  # hits that are looked at past the limit, to say how many more there are
_MOST_BESIDE = 100


def _touches_profile(scope: Scope, arguments: Arguments) -> bool:
    targets = filter(None, (arguments["key"], arguments["replaces"]))
    return arguments["pinned"] or any(fact.pinned for target in targets for fact in scope.memory.history(target))


@tool(writes=True, stores=True, risky=_touches_profile)
def save_memory(
    scope: Scope, value: str, key: str | None = None, replaces: str | None = None, pinned: bool = False
) -> Quoted:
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
        outside=scope.read_outside,
    )
    lines = [Copy(fact.id, f"{'Saved' if fact.source == scope.source else 'Already known'} as [{fact.id}].")]
    if replaces and not known:
        lines.append(Copy(None, "`replaces` was ignored, because no fact has that id."))
    if similar := _similar(scope.memory, fact):
        lines += [Copy(None, "These still hold. If one is now wrong, save again with `replaces`:"), *similar]
    return Quoted(lines)


@tool
def recall_memory(scope: Scope, query: str, limit: int = 8, as_of: str | None = None) -> Quoted:
    """Search saved facts and all past conversation.

    Args:
        query: question, words or exact key
        as_of: YYYY-MM-DD, for what held then
    """
    then = end_of(as_of) if as_of else None
    limit = min(limit, 50)
    found = scope.memory.recall(
        query,
        limit=limit + _BEYOND if limit > 0 else limit,
        as_of=then,
        now=scope.now,
        wait=BRIEF_WAIT,
        without=scope.source,
    )
    hits = [hit for hit in found if not hit.idle and not hit.repeats]
    lines, chosen = scope.memory.brief(
        hits[:limit], room=scope.room - briefing.REMARKS, cost=scope.cost, asked=query, searched=True
    )
    more = len(found) == limit + _BEYOND and found[-1].relevant
    remarks = filter(None, [briefing.absent(query, hits), "" if lines else "Nothing is remembered about this."])
    closing = briefing.remarks(hits, {hit.id for hit in chosen}, more=more)
    return Quoted([*(Copy(None, remark) for remark in remarks), *lines, *closing])


@tool
def read_memory(scope: Scope, id: str, offset: int = 0, before: int = 2, after: int = 2) -> Quoted:
    """Read a memory with its pictures and the messages before and after, or a long text from a character offset."""
    if paged := attached.read(scope, id, offset):
        return paged
    item = (own := scope.journal.find(id)) or scope.memory.get(id)
    if isinstance(item, Message) and item.withheld:
        raise InputError("That message is in a turn that a model declined, and is not shown to one again.")
    whole = text_of(item.content) if isinstance(item, Message) else item.text
    if not 0 <= offset < max(len(whole), 1):
        raise InputError(f"The offset must be from 0 to {len(whole) - 1}.")
    stop = offset + longest(scope.room * 4, lambda n: scope.cost(whole[offset : offset + n]) <= scope.room, least=100)
    page, stop = whole[offset:stop], min(stop, len(whole))
    if len(page) < len(whole):
        more = f"Continue with offset={stop}." if stop < len(whole) else "This is the end."
        return Quoted([Copy(id, f"[{id}] characters {offset} to {stop} of {len(whole)}. {more}\n{page}")])
    if isinstance(item, Message):
        if min(before, after) < 0:
            raise InputError("`before` and `after` are numbers of messages, from 0 up.")
        around = scope.journal.around if own else scope.memory.views.around
        nearby = around(item, before=min(before, _MOST_BESIDE), after=min(after, _MOST_BESIDE))
        given = attached.pictures_of(scope, item)
        return Quoted([*_among(scope, _said(item, page), nearby, nearby.index(item)), *given.lines], given.pictures)
    if isinstance(item, Fact):
        return Quoted([_held(version) for version in scope.memory.history(id)])
    return Quoted([Copy(id, f"[{id}] {item.at:%Y-%m-%d} digest:\n{page}")])


MEMORY_TOOLS = (save_memory, recall_memory, browse_memory, read_memory, forget_memory)


def _similar(memory: Memory, fact: Fact) -> list[Copy]:
    try:
        hits = memory.recall(fact.text, limit=20, wait=0)
    except EmbedderError:  # the fact is saved, and that must not look like a failure
        return []
    near = [hit for hit in hits if hit.kind == "fact" and hit.id != fact.id and hit.relevant and not hit.outdated]
    return [line(hit, credentials.mask(shown(hit), about=hit.key or "")) for hit in near[:3]]


def _among(scope: Scope, own: Copy, nearby: list[Message], place: int) -> list[Copy]:
    """A message's line between as many of its neighbours' as fit."""
    lines = [own if i == place else scope.memory.glimpse(each, scope.room // 8) for i, each in enumerate(nearby)]

    def within(reach: int) -> list[Copy]:
        return lines[max(place - reach, 0) : place + reach + 1]

    kept = within(longest(len(lines), lambda reach: scope.cost(joined(within(reach))) <= scope.room - 30, least=1))
    if left := len(lines) - len(kept):
        kept.append(Copy(None, f"{left} more did not fit. Read on from the first or last id."))
    return kept


def _said(message: Message, text: str) -> Copy:
    mark = ", outdated" if message.outdated_at else ""
    return Copy(message.id, f"[{message.id}] {message.at:%Y-%m-%d %H:%M} {who(message)}{mark}: {text}")


def _held(fact: Fact) -> Copy:
    until = f"{fact.valid_to:%Y-%m-%d}" if fact.valid_to else "now"
    said = f", said in {', '.join(f'[{source}]' for source in fact.sources[-3:])}" if fact.sources else ""
    return Copy(fact.id, f"[{fact.id}] {fact.valid_from:%Y-%m-%d} to {until}, from {fact.origin}{said}: {fact.text}")
