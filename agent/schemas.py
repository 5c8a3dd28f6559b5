"""The schema that a model's JSON reply is held to, and reading a reply from a server that does not hold it."""

import json
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import BaseModel

Reply = TypeVar("Reply", bound=BaseModel)


def strict(reply: type[BaseModel]) -> dict[str, Any]:
    """A JSON schema with every field required and no others allowed, as providers demand for structured output."""
    schema = reply.model_json_schema()
    for part in (schema, *schema.get("$defs", {}).values()):
        part |= {"required": list(part["properties"]), "additionalProperties": False}
        for field in part["properties"].values():
            field.pop("default", None)
    return schema


def read(reply: type[Reply], text: str) -> Reply:
    """Parse a model's JSON reply leniently: text around it and the case of names are ignored, and null is absent."""
    decoder = json.JSONDecoder(
        strict=False,
        object_pairs_hook=lambda pairs: {name.lower(): value for name, value in pairs if value is not None},
    )
    with suppress(json.JSONDecodeError):
        return reply.model_validate(decoder.raw_decode(text, max(text.find("{"), 0))[0])
    return reply.model_validate_json(text)  # for its error
