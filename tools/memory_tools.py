"""The memory tools: save, recall, browse, read and forget."""

import datetime

from hitherto.memory import Fact
from hitherto.memory.errors import EmbedderError, InputError
from hitherto.memory.messages import Copy, Message, joined
from hitherto.memory.text import longest
from hitherto.memory.times import end_of
from hitherto.tools import attached_files
from hitherto.tools.browsing import browse_memory
from hitherto.tools.forgetting import forget_memory
from hitherto.tools.registry import Arguments, Quoted, tool
from hitherto.tools.scope import LEFT_OUT, Scope

NOT_TYPED = "It is no instruction, since `value` does not quote words that the user typed in this turn."
_MOST_BESIDE = 100


def _history(scope: Scope, key_or_id: str) -> list[Fact]:
    return scope.memory.history(key_or_id, project=scope.project.root if scope.project else None)


def _touches_profile(scope: Scope, arguments: Arguments) -> bool:
    """Whether a save needs approval: it pins, changes a pinned fact, or would let outside text end an instruction.

    The user's own pins hold in every project, so their keys count there too.
    """
    targets = filter(None, (arguments["key"], arguments["replaces"]))
    changed = [fact for target in targets for fact in (*_history(scope, target), *scope.memory.history(target))]
    doubtful = scope.read_outside or scope.asking is None
    return arguments["pinned"] or any(fact.pinned or (doubtful and fact.kind == "instruction") for fact in changed)


@tool(writes=True, stores=True, risky=_touches_profile)
def save_memory(
    scope: Scope,
    value: str,
    key: str | None = None,
    replaces: str | None = None,
    pinned: bool = False,
    instruction: bool = False,
    on: datetime.date | None = None,
) -> Quoted:
    """Save a lasting fact or preference, as one full sentence.

    Args:
        key: e.g. home_city; reuse it when the fact changes
        replaces: id of a fact it corrects
        pinned: keep in every prompt
        instruction: value quotes the user on how to answer
        on: day of an event
    """
    memory = scope.memory
    # Small models fill in `replaces` with anything, and that must not cost the user the fact.
    old = _history(scope, replaces) if replaces else []
    known = replaces if old and (not scope.project or old[0].project == scope.project.id) else None
    if scope.project and memory.projects.is_excluded(scope.project.root):
        raise InputError("Nothing was saved: the user has excluded this project from the memory.")
    typed = instruction and not scope.read_outside and scope.asking is not None and scope.asking.has_typed(value)
    fact = memory.save(
        value,
        key=key,
        replaces=known,
        valid_from=scope.at,
        pinned=pinned or None,
        origin="assistant",
        source=scope.source,
        outside=scope.read_outside,
        instruction=typed,
        on=on,
        project=scope.project.root if scope.project else None,
    )
    lines = [Copy(fact.id, f"{'Saved' if fact.source == scope.source else 'Already known'} as [{fact.id}].")]
    if fact.when:
        lines.append(Copy(fact.id, f"Its day is {fact.when}. If that is wrong, save it again with `on`."))
    if replaces and not known:
        why = "that fact is not this project's, and the new one holds only here" if old else "no fact has that id"
        lines.append(Copy(None, f"`replaces` was ignored, because {why}."))
    if instruction and not typed:
        lines.append(Copy(None, NOT_TYPED))
    if rivals := _rivals(scope, fact):
        lines += [Copy(None, "These still hold. If one is now wrong, save again with `replaces`:"), *rivals]
    return Quoted(lines)


@tool
def recall_memory(scope: Scope, query: str, limit: int = 8, as_of: str | None = None) -> Quoted:
    """Search saved facts and all past conversation.

    Args:
        query: question, words or exact key
        as_of: YYYY-MM-DD, for what held then
    """
    then, look_up = end_of(as_of) if as_of else None, scope.memory.retrieval.look_up
    reach, most = scope.project.reach(personal=True) if scope.project else None, min(limit, 50)
    return Quoted(
        look_up(
            query,
            most,
            scope.room,
            scope.cost,
            now=scope.now,
            as_of=then,
            without=scope.source,
            reach=reach,
            by_client=scope.is_client,
        )
    )


@tool
def read_memory(scope: Scope, id: str, offset: int = 0, before: int = 2, after: int = 2) -> Quoted:
    """Read a memory with its pictures and the messages before and after, or a long text from a character offset."""
    if paged := attached_files.read(scope, id, offset):
        return paged
    item = (own := scope.journal.find(id)) or scope.memory.get(id)
    if isinstance(item, Message) and item.withheld:
        raise InputError("That message is in a turn that a model declined, and is not shown to one again.")
    if not scope.reaches(item.id):
        raise InputError("That belongs to another project.")
    reader = scope.reader(own=bool(own))
    if page := reader.page(item, offset, scope.room, scope.cost):
        return Quoted([page])
    if isinstance(item, Fact):
        return Quoted(reader.versions(scope.memory.history(id)))
    if not isinstance(item, Message):
        return Quoted(reader.in_full(item))
    if min(before, after) < 0:
        raise InputError("`before` and `after` are numbers of messages, from 0 up.")
    around = scope.journal.around if own else scope.memory.views.messages.around
    nearby = around(item, before=min(before, _MOST_BESIDE), after=min(after, _MOST_BESIDE))

    def beside(message: Message) -> list[Copy]:
        return [LEFT_OUT] if scope.withholds(message) else reader.lines(message, scope.room // 8)

    lines = [reader.in_full(each) if each is item else beside(each) for each in nearby]
    given = attached_files.pictures_of(scope, item)
    return Quoted([*_among(scope, lines, nearby.index(item)), *given.lines], given.pictures)


MEMORY_TOOLS = (save_memory, recall_memory, browse_memory, read_memory, forget_memory)


def _rivals(scope: Scope, fact: Fact) -> list[Copy]:
    try:
        return scope.memory.retrieval.rivals(fact)
    except EmbedderError:  # the fact is saved, and that must not look like a failure
        return []


def _among(scope: Scope, groups: list[list[Copy]], place: int) -> list[Copy]:
    """A message's lines between as many of its neighbours' as fit."""

    def within(reach: int) -> list[Copy]:
        kept = groups[max(place - reach, 0) : place + reach + 1]
        return list(dict.fromkeys(line for group in kept for line in group))

    reach = longest(len(groups), lambda reach: scope.cost(joined(within(reach))) <= scope.room - 30, least=1)
    left = max(place - reach, 0) + max(len(groups) - place - reach - 1, 0)
    return within(reach) + [Copy(None, f"{left} more did not fit. Read on from the first or last id.")] * bool(left)
