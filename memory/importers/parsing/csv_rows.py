"""The rows of a CSV file, as people and spreadsheets save one."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from hitherto.memory.errors import InputError
from hitherto.memory.importers.parsing.columns import column, has_text, is_message
from hitherto.memory.importers.parsing.sources import Source
from hitherto.memory.importers.records import Skipped

FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]|'*[\t\r]")  # an export puts one more ' before such a cell
_DELIMITERS = ",;\t|"
_TITLE_ROWS = 20
_TOO_WIDE = "It has more cells than the header. Put quotes around text that has a separator."


def header_in(lines: Iterable[str]) -> tuple[int, str, list[str]] | None:
    """The position, delimiter and names of a CSV header, which may stand below a title."""
    alone = None
    for position, line in enumerate(islice(filter(None, lines), _TITLE_ROWS)):
        for delimiter in _DELIMITERS:
            names = [column(name) for name in next(csv.reader([line[:5000]], delimiter=delimiter), [])]
            if has_text(names) or is_message(names):
                if len(names) > 1:
                    return position, delimiter, names
                alone = alone or (position, ",", names)
    return alone


def rows(source: Source) -> Iterator[tuple[str, Any]]:
    """Each row's place and its cells by name, or the skip that says why it has none."""
    with source.text(newline="") as file:
        header = header_in(file)
    if header is None:
        raise InputError("It has no header with a column named value or text.")
    position, delimiter, names = header
    while not names[-1]:
        names.pop()
    csv.field_size_limit(max(csv.field_size_limit(), 1 << 24))
    with source.text(newline="") as file:
        below = islice(file, position + 1, None)
        reader = csv.reader(below, delimiter=delimiter, skipinitialspace=len(names) > 1, strict=True)
        line = position + 2
        try:
            for cells in reader:
                cells = [delimiter.join(cells).rstrip(delimiter)] if len(names) == 1 else cells
                if "".join(cells).strip() and list(map(column, cells[: len(names)])) != names:
                    where = f"{source.name}, line {line}"
                    row = dict.fromkeys(names, "") | dict(zip(names, map(_unguarded, cells), strict=False))
                    row.pop("", None)
                    yield where, Skipped(_TOO_WIDE, where) if "".join(cells[len(names) :]).strip() else row
                line = position + 2 + reader.line_num
        except csv.Error as error:
            raise InputError(f"Its quotes do not pair from line {line} on ({error}).") from None


def _unguarded(cell: str) -> str:
    return (cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell).replace("\r\n", "\n")
