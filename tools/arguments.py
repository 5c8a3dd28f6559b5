"""A call's arguments, from the text that a model wrote."""

import re
from typing import Any

from pydantic_core import from_json

from hitherto.memory.text import encodable

UNPARSED = "unparsed_arguments"  # a logged call's input must be an object, so broken JSON travels under this key
_FENCED = re.compile(r"```[a-zA-Z]*(.*)```", re.DOTALL)


def unfenced(written: str) -> str:
    fenced = _FENCED.fullmatch(written.strip())
    return fenced[1] if fenced else written


def parse_arguments(written: str) -> dict[str, Any]:
    text = encodable(unfenced(written).strip())
    try:
        arguments = from_json(text or "{}", allow_inf_nan=False)
    except ValueError:
        arguments = None
    return arguments if isinstance(arguments, dict) else {UNPARSED: written}
