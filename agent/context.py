"""The context of one turn: the memories that travel with it, and a window that fits at each step."""

from collections.abc import Generator, Iterator
from datetime import datetime

from hitherto.agent import prompt
from hitherto.agent.events import Event, Notice, Recalled
from hitherto.memory import log
from hitherto.memory.digest import Summarize
from hitherto.memory.errors import BudgetError, EmbedderError
from hitherto.memory.ids import ids_in
from hitherto.memory.prompter import Prompter
from hitherto.memory.search import briefing
from hitherto.memory.search.recall import Hit
from hitherto.memory.store import Memory
from hitherto.memory.window import Window, preface_of
from hitherto.tools.memory_tools import BRIEF_WAIT

RECALLED = 0.28  # of the room
MOST_RECALLED = 1500  # tokens, however large the budget: more would bury the question
MOST_HITS = 10


def candidates(memory: Memory, text: str, turn: str, now: datetime) -> Generator[Event, None, list[Hit]]:
    """The memories that are relevant to what the user just said. A failure to search never fails the turn."""
    if not briefing.worth_recalling(text):
        return []
    query = text if len(text) <= 1000 else f"{text[:500]}\n{text[-500:]}"
    try:
        hits = memory.recall(query, limit=4 * MOST_HITS, now=now, wait=BRIEF_WAIT)
    except EmbedderError as error:
        yield Notice(str(error))
        return []
    if pending := memory.semantic.catch_up(0):
        yield Notice(f"{pending:,} passages are still being indexed, and are found by keyword only.")
    return [hit for hit in hits if hit.relevant and hit.id != turn]


def attach_memories(
    memory: Memory, prompter: Prompter, hits: list[Hit], turn: str, now: datetime, summarize: Summarize | None
) -> Iterator[Event]:
    """Store with the user's message those hits that the window does not show already."""
    share = min(int(prompter.room() * RECALLED), MOST_RECALLED)

    def briefed(view: Window) -> tuple[str, list[Hit]]:
        known = _shown(view)
        new = [hit for hit in hits if hit.id not in known][:MOST_HITS]
        return briefing.brief(memory.db, new, room=share, cost=prompter.cost, known=known)

    view = prompter.window()
    text, chosen = briefed(view)
    if prompter.tokens(view) + prompter.cost(prompt.turn_preface(now, text)) * 1.2 > prompter.budget:
        # Compact first, so that a hit which is about to be folded away counts as outside the window.
        yield prompter.compact(summarize, reserve=share if hits else 0)
        text, chosen = briefed(prompter.window())
    if chosen and log.set_preface(memory.db, turn, prompt.turn_preface(now, text), sources=[hit.id for hit in chosen]):
        yield Recalled(tuple(chosen))


def fitting_window(prompter: Prompter, summarize: Summarize | None) -> Generator[Event, None, Window]:
    view = prompter.window()
    for depth in (1, 0.5):
        if prompter.tokens(view) <= prompter.budget:
            return view
        yield prompter.compact(summarize, depth=depth)
        view = prompter.window()
    if prompter.tokens(view) > prompter.budget:
        raise BudgetError(f"This turn does not fit a budget of {prompter.budget:,} tokens. Raise the budget.")
    return view


def _shown(view: Window) -> set[str]:
    whole = [
        message.id
        for message in view.verbatim
        if message.id not in view.frame.cuts or len(message.text) <= view.frame.cuts[message.id]
    ]
    recalled = [item for message in view.verbatim for item in ids_in(preface_of(message, view.frame))]
    return {*whole, *recalled, *view.frame.profile}
