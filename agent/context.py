"""The context of one turn: the memories that travel with it, and a window that fits at each step."""

from collections.abc import Generator, Iterator
from functools import partial
from itertools import chain

from hitherto.agent import reminders
from hitherto.agent.events import Event, Notice, Recalled
from hitherto.agent.turn import Turn
from hitherto.memory.errors import EmbedderError
from hitherto.memory.messages import Copy, attached
from hitherto.memory.recall import briefing
from hitherto.memory.recall.search import Hit
from hitherto.memory.text import is_question
from hitherto.memory.window.layout import Window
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
    if pending := turn.memory.pending():
        yield Notice(f"{pending:,} passages are still being indexed, and are found by keyword only.")
    return [hit for hit in hits if hit.relevant]


def attach_memories(turn: Turn) -> Iterator[Event]:
    """Store with the user's message the relevant memories that the window does not show already."""
    prompter = turn.prompter
    hits = yield from candidates(turn)
    share = min(int(prompter.room() * RECALLED), MOST_RECALLED)

    def briefed(view: Window) -> tuple[list[Copy], list[Hit]]:
        known = view.shown
        new = _varied([hit for hit in hits if hit.id not in known])[:MOST_HITS]
        lines, chosen = turn.memory.brief(new, room=share, cost=prompter.cost, asked=turn.text, known=known)
        return [*lines, *reminders.due_lines(turn, view)], chosen

    view = prompter.window()
    lines, chosen = briefed(view)
    if prompter.tokens(view) + prompter.cost(attached(lines)) > prompter.budget:
        # Compact first, so that a hit which is about to be folded away counts as outside the window.
        yield turn.compact(reserve=share if hits else 0)
        lines, chosen = briefed(prompter.window())
    if lines and turn.attach(lines) and chosen:
        yield Recalled(tuple(chosen))


def fitting_window(turn: Turn) -> Generator[Event, None, Window]:
    """If even the deepest compaction seems too large, it is sent all the same: an estimate never refuses a turn."""
    prompter = turn.prompter
    view = prompter.window()
    turn.check_not_erased()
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
