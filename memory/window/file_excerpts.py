"""How much of an attached file a model is shown at once. The rest is recalled, or read by its offset."""

from collections import Counter
from collections.abc import Callable, Sequence
from itertools import accumulate

from hitherto.memory.errors import InputError
from hitherto.memory.language.terms import query_terms, terms
from hitherto.memory.media import attachments, pictures
from hitherto.memory.messages import Block, Copy, Message
from hitherto.memory.records.files import File
from hitherto.memory.text import longest

Cost = Callable[[str], int]
_MOST_PICTURES = 20  # of one file at once


def excerpt_for_question(file: File, parts: Sequence[Message], question: str, room: int, cost: Cost) -> list[Copy]:
    """All of a file if it fits, or else the parts that have most of the question's words, and then its start."""
    lines = [Copy(part.id, f"[{part.id}] {part.text}") for part in parts]
    if sum(len(line.text) for line in lines) <= room * 4 and sum(cost(line.text) for line in lines) <= room:
        return lines
    rest = Copy(
        file.id, f'[{file.id}] Only some of {file.name} is shown. Use recall_memory, or read_memory(id="{file.id}").'
    )
    room -= cost(rest.text)
    asked = set(query_terms(question[:1000]))
    held = [asked.intersection(terms(part.text.partition("\n")[2])) for part in parts]
    spread = Counter(term for found in held for term in found)
    chosen: dict[int, Copy] = {}
    for place in sorted(range(len(parts)), key=lambda place: -sum(1 / spread[term] for term in held[place])):
        line = lines[place]
        if (price := cost(line.text)) > room:
            if not chosen:
                chosen[place] = Copy(line.source, _start(line.text, room, cost) + "…")
            break
        chosen[place], room = line, room - price
    return [*(chosen[place] for place in sorted(chosen)), rest]


def file_as_pictures(file: File, data: bytes, parts: Sequence[Message], room: int) -> tuple[list[Copy], list[Block]]:
    """The first of a file's pictures, scanned pages or slices. Fewer are shown, rather than ones too small to read."""
    count = max(min(room // pictures.LEGIBLE, len(parts), _MOST_PICTURES), 1)
    lines = [Copy(part.id, f"[{part.id}] {part.text}") for part in parts[:count]]
    if rest := parts[count:]:
        more = f'[{file.id}] {len(rest)} more of its pictures are not shown. Go on with read_memory(id="{rest[0].id}").'
        lines.append(Copy(file.id, more))
    return lines, [attachments.picture_of(data, part.text, room // count) for part in parts[:count]]


def excerpt_from_offset(
    file: File, parts: Sequence[Message], offset: int, room: int, cost: Cost, quote: Callable[[Message, int, int], str]
) -> list[Copy]:
    """A file's text from a character offset, as far as fits. `quote` returns a range of text with secrets masked."""
    ends = [0, *accumulate(len(part.text) for part in parts)]
    if not 0 <= offset < max(ends[-1], 1):
        raise InputError(f"The offset must be from 0 to {ends[-1] - 1}.")
    lines, stop = [], offset
    for part, start, end in zip(parts, ends, ends[1:], strict=False):
        if end > stop and room > 0:
            text = _start(part.text[stop - start :], room, cost)
            lines.append(Copy(part.id, f"[{part.id}] {quote(part, stop - start, stop - start + len(text))}"))
            stop += len(text)
            room = room - cost(lines[-1].text) if stop == end else 0
    more = f"Continue with offset={stop}." if stop < ends[-1] else "This is the end."
    return [Copy(file.id, f"[{file.id}] characters {offset} to {stop} of {ends[-1]}. {more}"), *lines]


def _start(text: str, room: int, cost: Cost) -> str:
    return text[: longest(len(text), lambda length: cost(text[:length]) <= room, least=100)]
