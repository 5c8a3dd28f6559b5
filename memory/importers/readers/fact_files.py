"""Facts as rows, and as one JSON object of keys and values. Many programs' files have these shapes by chance."""

import json
import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from hitherto.memory.errors import InputError
from hitherto.memory.importers.parsing import timestamps
from hitherto.memory.importers.parsing.columns import DATE, TEXT, columns, first, has_text, housekeeping, only_a_facts
from hitherto.memory.importers.parsing.sources import Source
from hitherto.memory.importers.parsing.timestamps import DateOrder
from hitherto.memory.importers.records import Record, Stated, guarded

_NAMED_AS_FACTS = re.compile(r"(?<![a-z])facts?(?![a-z])", re.IGNORECASE)
_FIGURE = re.compile(r"\W*\d[\W\d]*")
_PROGRAMS_FILE = re.compile(r"(?:package(?:-lock)?|composer|deno|bower|manifest|[jt]sconfig.*|.*\.config|\..*rc)\.json")
_SIDECAR = ".meta.json"
_RENAME = "If it does hold facts about you, put the word facts in its name."


def doubt(fields: Mapping[str, Any], source: Source, *, is_row: bool) -> str | None:
    """Why these fields are not taken for facts, if they are not."""
    if _NAMED_AS_FACTS.search(source.file.stem):
        return None
    if source.file.name.endswith(_SIDECAR):
        return "It is a program's note about another file."
    if _PROGRAMS_FILE.fullmatch(source.file.name):
        return f"Its name is that of a program's settings. {_RENAME}"
    if name := housekeeping(fields):
        return f"Its format is not known, and its field {name[:50]!r} suggests a program's own records. {_RENAME}"
    named = columns(fields)
    if is_row and "key" not in named and _FIGURE.fullmatch(str(first(named, TEXT))):
        return f"Its value is a figure, with no key to say of what. {_RENAME}"
    nested = sum(isinstance(value, dict) and not has_text(columns(value)) for value in fields.values())
    if not is_row and nested * 2 >= len(fields):
        return "Its format is not known: its values are objects, not text."
    if not source.chosen and not (is_row and only_a_facts(columns(fields))):
        return f"Its format is not known, and it was only found in a folder or a zip. {_RENAME}"
    return None


def date_in(row: Mapping[str, Any]) -> Any:
    return first(columns(row), DATE)


def from_row(row: Mapping[str, Any], order: DateOrder | None, where: str) -> list[Record]:
    named = columns(row)
    key = _spelt(named.get("key")).strip() or None
    return [
        Stated(
            _spelt(first(named, TEXT)), key, timestamps.typed(date_in(row), order), where, known_as=str(named.get("id"))
        )
    ]


def from_object(facts: Mapping[str, Any], source: Source) -> Iterator[Record]:
    def stated(key: str, value: Any, where: str) -> list[Record]:
        if isinstance(value, dict) and has_text(columns(value)):
            return from_row({"key": key} | value, timestamps.order_of([(where, date_in(value))]), where)
        return [Stated(_spelt(value), key, None, where)]

    for key, value in facts.items():
        yield from guarded(partial(stated, key, value, where := f"{source.name}, key {key[:50]}"), where)


def _spelt(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_spelt, value))
    if isinstance(value, dict):
        raise InputError("Its value is an object, not text.")
    return "" if value is None else value if isinstance(value, str) else json.dumps(value)
