"""The context of one turn: the memories that travel with it, and a window that fits at each step."""

from collections.abc import Callable, Generator, Iterator
from functools import partial
from typing import TypeVar

from hitherto.agent import reminders
from hitherto.agent.events import Event, Notice, Recalled
from hitherto.agent.turn import Turn
from hitherto.memory.errors import EmbedderError
from hitherto.memory.messages import Copy, attached
from hitherto.memory.recall import briefing, offer
from hitherto.memory.recall.offer import Offer
from hitherto.memory.recall.search import Hit
from hitherto.memory.window.layout import Window
from hitherto.tools.memory_tools import BRIEF_WAIT
from hitherto.tools.stop import in_background

RECALLED = 0.4  # of the room
_LOOKED_UP = 40
T = TypeVar("T")


def candidates(turn: Turn) -> Generator[Event, None, list[Hit]]:
    """The memories that answer a turn where there is no model, and so no request to keep them out of."""
    search = partial(turn.memory.recall, offer.shortened(turn.text), limit=_LOOKED_UP, now=turn.now)
    hits = yield from _searched(turn, partial(search, wait=BRIEF_WAIT, without=turn.id))
    return [hit for hit in hits or () if hit.relevant and not (hit.idle or hit.repeats or hit.echo)]


def attach_memories(turn: Turn) -> Iterator[Event]:
    """Store with the user's message the memories that suit it, and that the window does not show already."""
    prompter = turn.prompter
    earlier = [message for message in prompter.verbatim() if message.id != turn.id]
    search = partial(turn.memory.offer, turn.text, earlier, now=turn.now, wait=BRIEF_WAIT, without=turn.id)
    offered = (yield from _searched(turn, search)) or Offer()
    share = min(int(prompter.room() * RECALLED), offered.depth.tokens)

    def briefed(view: Window) -> tuple[list[Copy], list[Hit]]:
        known, room = view.shown, share - briefing.REMARKS * (1 + len(offered.counted))
        best = offered.best(room, known)
        lines, chosen = turn.memory.brief(best, room=room, cost=prompter.cost, asked=turn.text, known=known)
        given = known | {line.source for line in lines if line.source}
        remarks = [remark for record in offered.counted for remark in briefing.tally(record, given)]
        remarks += _of_period(turn, offered, lines) or briefing.remarks(offered.hits, given, more=offered.more)
        return [*lines, *(remarks if lines else ()), *reminders.due_lines(turn, view)], chosen

    lines, chosen = briefed(view := prompter.window())
    if prompter.tokens(view) + prompter.cost(attached(lines)) > prompter.budget:
        # Compact first, so that a hit which is about to be folded away counts as outside the window.
        yield turn.compact(reserve=share if offered.hits else 0)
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


def _searched(turn: Turn, search: Callable[[], T]) -> Generator[Event, None, T | None]:
    """A failure to search never fails the turn."""
    if not offer.worth_recalling(turn.text):
        return None
    try:
        found = turn.stop.wait(in_background(search, "recall"))  # the first may have a model to download
    except EmbedderError as error:
        yield Notice(str(error))
        return None
    if pending := turn.memory.pending():
        yield Notice(f"{pending:,} passages are still being indexed, and are found by keyword only.")
    return found


def _of_period(turn: Turn, offered: Offer, lines: list[Copy]) -> list[Copy]:
    """How much more was said, when a whole period is asked for."""
    if offered.period is None:
        return []
    since, until = offered.period
    total = turn.memory.browse(since=since, until=until, limit=1).total
    dates = f"since={since:%Y-%m-%d} until={until:%Y-%m-%d}"
    remark = Copy(None, f"That period has {total:,} messages. browse_memory {dates} lists all.")
    return [remark] if total > len(lines) else []
