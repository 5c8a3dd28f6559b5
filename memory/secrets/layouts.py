"""Secrets that are known by where they stand: in a list under a label, or in a table's column."""

import re
from collections.abc import Iterator
from itertools import takewhile

from hitherto.memory.secrets import value_forms as values
from hitherto.memory.secrets.mentions import Mention
from hitherto.memory.secrets.value_forms import Span

_LONGEST = 300  # characters of a heading, or of a table's first row
_LINE = re.compile(r"[^\n]*\n?")
_BULLET = re.compile(r"\s*(?:[-*•+]\s+|\d\d?[.)]\s+)?")
_NAMED = re.compile(r"[^\n]{1,60}?(?:[:：=]|\s[-–—]\s|\s?(?:->|→)|\t)\s*")
_RULE = re.compile(r"[\s|:+=-]*")
_DELIMITERS = (r"\|", r"\t", ",", ";", "  +")
_COLUMNS = {"accounts", "users", "innocent", "aspects"}  # words that head other columns


def column(mention: Mention) -> tuple[list[Span], int] | None:
    """The cells under a label in a table's first row, and where the table ends."""
    if not (line := _line_of(mention)) or re.search(r"\d(?!fa)", mention.folded[slice(*line)]):
        return None
    text, (start, stop) = mention.text, line
    for delimiter in _DELIMITERS:
        head = _cells(text, start, stop, delimiter)
        place = next((i for i, (a, b) in enumerate(head) if a <= mention.label.start < b), None)
        if len(head) < 2 or place is None or not all(_is_heading(text[a:b]) for a, b in head):
            continue
        rows = _rows(text, stop, delimiter, len(head))
        if not (first := next(rows, None)):
            continue
        # Or it is one row of names and values, as in "| wifi password | sunflower |".
        has_columns = any(word.roles & _COLUMNS for word in mention.after if word.start < stop)
        is_first = not text[start : head[place][0]].strip("| ")
        if _RULE.fullmatch(text, *first[place]) or has_columns or not is_first or sum(b > a + 1 for a, b in head) > 2:
            cells = [row[place] for row in (first, *rows)]
            return [span for cell in cells if (span := _cell_value(mention, *cell))], cells[-1][1]
    return None


def _is_heading(cell: str) -> bool:
    return len(cell.split()) <= 3 and len(cell.strip().encode()) <= 40


def items(mention: Mention) -> Iterator[Span]:
    """The values in the lines under a heading such as "Passwords:"."""
    if not (line := _line_of(mention)) or mention.kind in ("code", "token"):
        return
    text, heading = mention.text, mention.text[slice(*line)].strip().rstrip("*_")
    rest = [word for word in mention.after if word.start < line[1] and word.text[0].isalnum()]
    is_title = len(heading.split()) <= 4 and all(
        word.roles & {"of", "grammar", "accounts", "networks"} for word in rest[:1]
    )
    if not (heading.endswith((":", "：")) or (is_title and heading[-1] not in ".?!。？")):
        return
    if mention.kind == "seed":
        words = mention.words(line[1], 600)
        yield from filter(
            None, [mention.plain([w for w in words if w.text[0].isalpha() or w.start > words[0].stop + 3])]
        )
        return
    misses = 0
    for start, stop in _lines(text, line[1]):
        if _RULE.fullmatch(text, start, stop) or text.startswith("```", start):
            if misses < 0:
                return
            continue
        found = list(_in_item(mention, start, stop))
        yield from found
        if (misses := -1 if found else max(misses, 0) + 1) == 2:
            return


def _in_item(mention: Mention, start: int, stop: int) -> Iterator[Span]:
    text = mention.text
    start = bullet.end() if (bullet := _BULLET.match(text, start, stop)) else start
    named = _NAMED.match(text, start, stop)
    words = mention.words(begin := named.end() if named else start, min(stop - begin, _LONGEST))
    is_prose = len(words) > 6 and sum(bool(word.roles & {"grammar", "of", "to"}) for word in words) > 1
    done = 0
    for word in () if is_prose else words:
        if word.start >= done and (value := mention.value_at(word)) and mention.fits(value):
            yield value.span
            done = value.span[1]
    name = mention.words(start, begin - start)
    is_about = any(word.roles & {"aspects", "remarks"} for word in name)
    if not done and not is_about and (span := mention.plain(words)) and (named or text[slice(*span)].isalpha()):
        yield span


def _cell_value(mention: Mention, start: int, stop: int) -> Span | None:
    words = mention.words(start, min(stop - start, _LONGEST))
    cell = mention.text[start:stop]
    value = values.Value(inner := cell.strip().strip("\"'`"), start + cell.find(inner))
    if _RULE.fullmatch(cell) or values.is_placeholder(inner):
        return None
    is_remark = all(word.roles & {"remarks", "grammar", "fillers", "of", "aspects"} for word in words[:1])
    return value.span if mention.fits(value) or (mention.kind in ("password", "seed") and not is_remark) else None


def _line_of(mention: Mention) -> Span | None:
    """The label's line, if that is short and has another under it."""
    text, label = mention.text, mention.label
    start = text.rfind("\n", earliest := max(label.start - _LONGEST, 0), label.start) + 1
    stop = text.find("\n", label.stop, label.stop + _LONGEST) + 1
    return (start, stop) if stop and (start or not earliest) else None


def _lines(text: str, start: int) -> Iterator[Span]:
    return (found.span() for found in _LINE.finditer(text, start) if found[0])


def _rows(text: str, start: int, delimiter: str, width: int) -> Iterator[list[Span]]:
    return takewhile(lambda row: len(row) == width, (_cells(text, *line, delimiter) for line in _lines(text, start)))


def _cells(text: str, start: int, stop: int, delimiter: str) -> list[Span]:
    cells, quoted = [], False
    for found in re.compile(f'"|{delimiter}').finditer(text, start, stop):
        if found[0] == '"':
            quoted = not quoted and delimiter in ",;"
        elif not quoted:
            cells.append((start, found.start()))
            start = found.end()
    return [*cells, (start, stop)]
