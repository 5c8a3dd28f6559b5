"""The API's reference, drawn from its OpenAPI schema."""

from typing import Any

from fastapi import APIRouter, Request, Response

from hitherto.web.rendering import render

router = APIRouter()


@router.get("/docs")
def reference(request: Request) -> Response:
    return render("reference.html", spec=request.app.openapi(), type_of=_type_of)


def _type_of(schema: dict[str, Any]) -> str:
    if "$ref" in schema:
        return str(schema["$ref"].rpartition("/")[2])
    if "anyOf" in schema:
        return " or ".join(map(_type_of, schema["anyOf"]))
    if "items" in schema:
        return f"list of {_type_of(schema['items'])}"
    return " or ".join(schema["enum"]) if "enum" in schema else str(schema.get("format") or schema.get("type", "any"))
