"""The context of one turn: the memories that travel with it, and a window that fits at each step."""

from collections.abc import Generator, Iterator
from functools import partial

from hitherto.agent import prompt
from hitherto.agent.events import Event, Notice, Recalled
from hitherto.agent.turn import Turn
from hitherto.memory import Hit, Offer, Window, has_content, in_background, room_for_recall
from hitherto.memory.errors import EmbedderError
from hitherto.memory.messages import Copy, attached


def offer_for(turn: Turn) -> Generator[Event, None, Offer]:
    """Search for memories that may suit a turn. If the search fails, the turn goes on without them."""
    if not has_content(turn.text):
        return Offer()
    said = turn.prompter.verbatim()
    earlier = [message for message in said if message.sitting == said[-1].sitting and message.id != turn.id]
    search = partial(turn.memory.retrieval.offer, turn.text, earlier, now=turn.now, without=turn.id)
    try:
        offer = turn.stop.wait(in_background(search, "recall"))  # the first may have a model to download
    except EmbedderError as error:
        yield Notice(str(error))
        return Offer()
    if pending := turn.memory.pending(without=turn.id):
        yield Notice(f"{pending:,} passages are still being indexed, and are found by keyword only.")
    return offer


def attach_memories(turn: Turn) -> Iterator[Event]:
    """Store with the user's message the memories that suit it, and that the window does not show already."""
    prompter, offer = turn.prompter, (yield from offer_for(turn))
    room = room_for_recall(prompter.room())

    def selected(view: Window) -> tuple[list[Copy], list[Hit]]:
        lines, hits = turn.memory.retrieval.select(offer, room, prompter.cost, view.shown)
        return [*lines, *([] if turn.config.backstage else prompter.due(view, turn.now))], hits

    lines, hits = selected(view := prompter.window())
    if prompter.tokens(view) + prompter.cost(attached(lines)) > prompter.budget:
        # Compact first, so that a hit which is about to be folded away counts as outside the window.
        yield turn.compact(reserve=room if offer.found else 0)
        lines, hits = selected(prompter.window())
    if lines and turn.attach(lines) and hits:
        yield Recalled(tuple(hits))
    _attach_follow_up(turn)


def _attach_follow_up(turn: Turn) -> None:
    """One question a turn. A private conversation could not record that it was asked."""
    if turn.config.backstage or turn.ledger.session.private:
        return
    if due := next((todo for todo in turn.memory.todos.follow_ups() if todo.rang(turn.now)), None):
        turn.attach([Copy(None, prompt.FOLLOW_UP), turn.reader().todo(due)])
        turn.follow_ups.append(due.id)


def fitting_window(turn: Turn) -> Generator[Event, None, Window]:
    """Compact until the window fits. If it still seems too large it is sent anyway, as the size is only an estimate."""
    prompter = turn.prompter
    view = prompter.window()
    turn.check_not_erased()
    for depth in (1, 0.5):
        if prompter.tokens(view) <= prompter.budget:
            break
        yield turn.compact(depth=depth)
        view = prompter.window()
    return view
