"""Planning a compaction: where to cut and what to shorten. It is pure, and apart from writing the digest."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from hitherto.memory.messages import Message, text_of
from hitherto.memory.records.frames import Frame
from hitherto.memory.text import longest
from hitherto.memory.tokens import Size
from hitherto.memory.window.layout import SLIM, size_of, units

# Shares of the room, which is the budget less the system prompt and tools.
DIGESTS = 0.22
KEPT = 0.33  # with the digests, about half: deep cuts are rare cuts, and rare cuts keep the prompt cache warm
EXCERPT = 0.4


def plan(
    messages: Sequence[Message],
    frame: Frame,
    room: int,
    tokens: Callable[[Size], int],
    *,
    reserve: int = 0,
    last_turn_only: bool = False,
) -> Frame:
    """Plan a frame that keeps as many recent messages as fit with `reserve` tokens free. It has no notes yet."""
    if not messages:
        return frame
    *older, current = _turns(messages)
    cuts = {**frame.cuts, **_slim(messages[: -len(current)])}
    frame = replace(frame, settled=messages[-1].seq, turn=current[0].seq, cuts=cuts)
    ceiling = int(room * (0.97 - DIGESTS)) - reserve

    def cost(kept: Sequence[Message], layout: Frame) -> int:
        return tokens(size_of(kept, layout))

    kept, frame = _fit_turn(current, frame, ceiling, min(ceiling, int(room * EXCERPT)), cost)
    if len(kept) < len(current):
        frame = replace(frame, ask=current[0].id if current[0].starts_turn else frame.ask)
    elif current[0].starts_turn:
        frame = replace(frame, ask=None)
        spent = cost(kept, frame)
        # The turn before this one is what "make it shorter" refers to, so it may take more than the usual share.
        limit = min(ceiling, max(room * 0.5, spent + room * 0.15))
        for turn in [] if last_turn_only else reversed(older):
            spent += cost(turn, frame)
            if spent > limit:
                break
            kept, limit = [*turn, *kept], min(limit, room * KEPT)
    first = frame.first if len(kept) == len(messages) else messages[-len(kept) - 1].seq + 1
    return replace(frame, first=first, cuts={m.id: frame.cuts[m.id] for m in kept if m.id in frame.cuts})


def stretches(messages: Sequence[Message], length: int) -> Iterator[list[Message]]:
    """Folded messages in runs of about `length` characters, one for each digest."""
    run: list[Message] = []
    used = 0
    for unit in units(messages):
        if used > length:
            yield run
            run, used = [], 0
        run += unit
        used += sum(min(len(message.text), length // 4) for message in unit)
    if run:
        yield run


def _turns(messages: Sequence[Message]) -> list[list[Message]]:
    turns: list[list[Message]] = []
    for message in messages:
        if message.starts_turn or not turns:
            turns.append([])
        turns[-1].append(message)
    return turns


def _slim(messages: Sequence[Message]) -> dict[str, int]:
    return {m.id: SLIM for m in messages if m.results and len(m.results) == len(m.content)}


def _fit_turn(
    turn: list[Message], frame: Frame, ceiling: int, target: int, cost: Callable[[Sequence[Message], Frame], int]
) -> tuple[list[Message], Frame]:
    """Keep as much of the turn in progress as fits: all of it, else excerpts, else its last steps alone."""
    if cost(turn, frame) <= ceiling:
        return turn, frame
    steps = units(turn)
    frame = replace(frame, cuts={**frame.cuts, **_slim(turn[: -len(steps[-1])])})
    if cost(turn, frame) <= target:
        return turn, frame
    for bare in (frame, replace(frame, turn=turn[-1].seq + 1)):  # recalled memories go before the user's words do
        if cost(turn, _capped(turn, bare, SLIM)) <= ceiling:
            return turn, _widest(turn, bare, target, cost)
    for start in range(max(1, len(steps) - 8), len(steps)):
        kept = [message for step in steps[start:] for message in step]
        if cost(kept, _capped(kept, frame, SLIM)) <= (ceiling if start == len(steps) - 1 else target):
            return kept, _widest(kept, frame, target, cost)
    if len(steps[-1][0].calls) > sum(len(message.results) for message in steps[-1]):
        return steps[-1], _capped(steps[-1], frame, SLIM)  # too large, but its results are still to come
    return [], frame


def _widest(kept: list[Message], frame: Frame, target: int, cost: Callable[[Sequence[Message], Frame], int]) -> Frame:
    """The frame with the longest excerpts that stay within the target, or else with the shortest."""
    most = max(min(max(len(text_of(message.content)) for message in kept), target * 6), SLIM)
    return _capped(kept, frame, longest(most, lambda cap: cost(kept, _capped(kept, frame, cap)) <= target, least=SLIM))


def _capped(messages: Sequence[Message], frame: Frame, cap: int) -> Frame:
    return replace(frame, cuts={**frame.cuts, **{m.id: min(cap, frame.cuts.get(m.id, cap)) for m in messages}})
