"""The context of one turn: the memories that travel with it, and a window that fits at each step."""

from collections.abc import Generator, Iterator
from functools import partial
from itertools import chain

from hitherto.agent import prompt
from hitherto.agent.events import Event, Notice, Recalled
from hitherto.agent.turn import Turn
from hitherto.memory.errors import EmbedderError
from hitherto.memory.ids import ids_in
from hitherto.memory.recall import briefing
from hitherto.memory.recall.search import Hit
from hitherto.memory.records import log
from hitherto.memory.text import is_question
from hitherto.memory.window.layout import Window, preface_of
from hitherto.tools.memory_tools import BRIEF_WAIT
from hitherto.tools.stop import in_background

RECALLED = 0.28  # of the room
MOST_RECALLED = 1500  # tokens, however large the budget: more would bury the question
MOST_HITS = 10
CLOSEST = 3


def candidates(turn: Turn) -> Generator[Event, None, list[Hit]]:
    """The memories that are relevant to what the user just said. A failure to search never fails the turn."""
    if not briefing.worth_recalling(text := turn.text):
        return []
    query = text if len(text) <= 1000 else f"{text[:500]}\n{text[-500:]}"
    search = partial(turn.memory.recall, query, limit=4 * MOST_HITS, now=turn.now, wait=BRIEF_WAIT, without=turn.id)
    try:
        hits = turn.stop.wait(in_background(search, "recall"))  # the first may have a model to download
    except EmbedderError as error:
        yield Notice(str(error))
        return []
    if pending := turn.memory.semantic.catch_up(0):
        yield Notice(f"{pending:,} passages are still being indexed, and are found by keyword only.")
    return [hit for hit in hits if hit.relevant]


def attach_memories(turn: Turn) -> Iterator[Event]:
    """Store with the user's message the relevant memories that the window does not show already."""
    db, prompter = turn.memory.db, turn.prompter
    hits = yield from candidates(turn)
    share = min(int(prompter.room() * RECALLED), MOST_RECALLED)

    def briefed(view: Window) -> tuple[str, list[Hit]]:
        known = _shown(view)
        new = _varied([hit for hit in hits if hit.id not in known])[:MOST_HITS]
        text, chosen = briefing.brief(db, new, room=share, cost=prompter.cost, known=known)
        return prompt.turn_preface(turn.now, text), chosen

    view = prompter.window()
    preface, chosen = briefed(view)
    if prompter.tokens(view) + prompter.cost(preface) > prompter.budget:
        # Compact first, so that a hit which is about to be folded away counts as outside the window.
        yield turn.compact(reserve=share if hits else 0)
        preface, chosen = briefed(prompter.window())
    sources = [item for line in preface.splitlines() for item in ids_in(line)[:1]]  # hits and their neighbours
    if chosen and log.set_preface(db, turn.id, preface, sources=sources):
        yield Recalled(tuple(chosen))


def fitting_window(turn: Turn) -> Generator[Event, None, Window]:
    """If even the deepest compaction seems too large, it is sent all the same: an estimate never refuses a turn."""
    prompter = turn.prompter
    view = prompter.window()
    for depth in (1, 0.5):
        if prompter.tokens(view) <= prompter.budget:
            break
        yield turn.compact(depth=depth)
        view = prompter.window()
    return view


def _varied(hits: list[Hit]) -> list[Hit]:
    """The best hits, turn about with the user's statements that are closest in meaning, and no words twice.

    Ranking favours a hit whose surroundings match too, which buries something that was said once, in passing.
    """
    told = [hit for hit in hits if hit.role == "user" and hit.origin != "tool" and not hit.outdated]
    closest = sorted((hit for hit in told if not is_question(hit.excerpt)), key=lambda hit: -hit.closeness)
    ranked, closest = _distinct(hits), _distinct(closest)[:CLOSEST]
    return _distinct([*chain.from_iterable(zip(ranked, closest, strict=False)), *ranked])


def _distinct(hits: list[Hit]) -> list[Hit]:
    first: dict[tuple[str | None, str], Hit] = {}
    for hit in hits:
        first.setdefault((hit.key or hit.speaker or hit.role, hit.excerpt), hit)
    return list(first.values())


def _shown(view: Window) -> set[str]:
    whole = [
        message.id
        for message in view.verbatim
        if message.id not in view.frame.cuts or len(message.text) <= view.frame.cuts[message.id]
    ]
    recalled = [item for message in view.verbatim for item in ids_in(preface_of(message, view.frame))]
    return {*whole, *recalled, *view.frame.profile}
