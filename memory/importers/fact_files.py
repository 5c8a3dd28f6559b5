"""Facts as rows, from CSV or JSON, and as one JSON object of keys and values."""

import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any

from hitherto.memory.errors import InputError
from hitherto.memory.importers import moments
from hitherto.memory.importers.moments import DateOrder
from hitherto.memory.importers.records import Record, Skipped, Stated, guarded
from hitherto.memory.importers.sources import Source

TEXT = ("value", "text")
DATE = ("date", "valid_from", "since", "created_at", "timestamp", "at")
FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]|'*[\t\r]")  # an export puts one more ' before such a cell
_DELIMITERS = ",;\t|"
_TITLE_ROWS = 20


def columns(row: Mapping[str, Any]) -> dict[str, Any]:
    return {_column(name): value for name, value in row.items()}


def is_fact(row: Mapping[str, Any]) -> bool:
    return not columns(row).keys().isdisjoint(TEXT)


def date_in(row: Mapping[str, Any]) -> Any:
    return _first(columns(row), DATE)


def from_row(row: Mapping[str, Any], order: DateOrder | None, where: str) -> list[Record]:
    named = columns(row)
    key = _spelt(named.get("key")).strip() or None
    return [Stated(_spelt(_first(named, TEXT)), key, moments.typed(date_in(row), order), where)]


def from_object(facts: Mapping[str, Any], source: Source) -> Iterator[Record]:
    def stated(key: str, value: Any, where: str) -> list[Record]:
        if isinstance(value, dict) and is_fact(value):
            return from_row({"key": key} | value, moments.order_of([(where, date_in(value))]), where)
        return [Stated(_spelt(value), key, None, where)]

    for key, value in facts.items():
        yield from guarded(partial(stated, key, value, where := f"{source.name}, key {key[:50]}"), where)


def header_in(lines: Iterable[str]) -> tuple[int, str, list[str]] | None:
    """The position, delimiter and names of a CSV header, which may stand below a title."""
    alone = None
    for position, line in enumerate(islice(filter(None, lines), _TITLE_ROWS)):
        for delimiter in _DELIMITERS:
            names = [_column(name) for name in next(csv.reader([line[:5000]], delimiter=delimiter), [])]
            if not set(names).isdisjoint(TEXT):
                if len(names) > 1:
                    return position, delimiter, names
                alone = alone or (position, ",", names)
    return alone


def from_csv(source: Source, order: DateOrder | None) -> Iterator[Record]:
    order = order or moments.order_of((f"line {line}", date_in(row)) for line, row in _rows(source) if row)
    for line, row in _rows(source):
        where = f"{source.name}, line {line}"
        if row is None:
            yield Skipped("It has more cells than the header. Put quotes around text that has a separator.", where)
        else:
            yield from guarded(partial(from_row, row, order, where), where)


def _rows(source: Source) -> Iterator[tuple[int, dict[str, str] | None]]:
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
                if "".join(cells).strip() and list(map(_column, cells[: len(names)])) != names:
                    row = dict(zip(names, map(_unguarded, cells), strict=False))
                    yield line, None if "".join(cells[len(names) :]).strip() else row
                line = position + 2 + reader.line_num
        except csv.Error as error:
            raise InputError(f"Its quotes do not pair from line {line} on ({error}).") from None


def _unguarded(cell: str) -> str:
    return (cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell).replace("\r\n", "\n")


def _column(name: str) -> str:
    return "_".join(name.lower().split())


def _first(row: Mapping[str, Any], names: Iterable[str]) -> Any:
    return next((row[name] for name in names if row.get(name) not in (None, "")), None)


def _spelt(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_spelt, value))
    if isinstance(value, dict):
        raise InputError("Its value is an object, not text.")
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)
