"""The schema that a model's JSON reply is held to."""

from typing import Any

from pydantic import BaseModel


def strict(reply: type[BaseModel]) -> dict[str, Any]:
    """Every field is asked for and no other, as providers require, though a reply that lacks one may still be read."""
    schema = reply.model_json_schema()
    for part in (schema, *schema.get("$defs", {}).values()):
        part |= {"required": list(part["properties"]), "additionalProperties": False}
        for field in part["properties"].values():
            field.pop("default", None)
    return schema
