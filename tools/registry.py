"""A tool is a typed function and its docstring. Pydantic checks the model's arguments against its signature."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_type_hints, overload

import docstring_parser
from pydantic import ConfigDict, Field, PydanticUserError, create_model

from hitherto.memory.errors import InputError
from hitherto.memory.text import one_line

Policy = Literal["allow", "ask", "deny"]
Arguments = Mapping[str, Any]
_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Arguments


@dataclass(frozen=True)
class ToolResult:
    call: ToolCall
    text: str
    is_error: bool = False
    seconds: float = 0


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: Mapping[str, Any]
    function: Callable[..., object]
    validate: Callable[[Arguments], Arguments] = dict
    policy: Policy = "allow"
    risky: Callable[[Arguments], bool] | None = None  # calls that need approval even when the policy allows the tool

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    @property
    def definition(self) -> dict[str, Any]:
        return {"name": self.name, "description": self.description, "input_schema": self.schema}


@overload
def tool(function: Callable[..., object], /, *, policy: Policy = "allow") -> Tool: ...
@overload
def tool(*, policy: Policy = "allow") -> Callable[[Callable[..., object]], Tool]: ...
def tool(
    function: Callable[..., object] | None = None, /, *, policy: Policy = "allow"
) -> Tool | Callable[[Callable[..., object]], Tool]:
    """Make a function into a tool, as `@tool` or `@tool(policy="ask")`. It can still be called as before."""
    if function is None:
        return lambda function: tool(function, policy=policy)
    name = getattr(function, "__name__", "")
    if not _NAME.fullmatch(name):
        raise InputError(f"A tool's name is up to 64 letters, digits, _ or -, unlike {name!r}.")
    doc = docstring_parser.parse(inspect.getdoc(function) or "")
    meanings = {param.arg_name: one_line(param.description or "") for param in doc.params}
    hints = get_type_hints(function, include_extras=True)
    parameters = [
        p for p in inspect.signature(function).parameters.values() if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]
    # Aliases, so that an argument may be called "json" or "schema", which pydantic's models use themselves.
    fields: dict[str, Any] = {
        f"arg_{p.name}": (
            hints.get(p.name, Any),
            Field(... if p.default is p.empty else p.default, alias=p.name, **_described(meanings.get(p.name))),
        )
        for p in parameters
    }
    try:
        model = create_model(name, __config__=ConfigDict(extra="forbid"), **fields)
        schema = _lean(model.model_json_schema())
    except PydanticUserError as error:
        raise InputError(f"The tool {name} has an argument whose type cannot be sent as JSON: {error}") from error

    def validate(arguments: Arguments) -> Arguments:
        return {field.removeprefix("arg_"): value for field, value in model.model_validate(arguments)}

    return Tool(name, one_line(doc.description or name), schema, function, validate, policy)


def _described(meaning: str | None) -> dict[str, Any]:
    return {"description": meaning} if meaning else {}


def _lean(schema: Any) -> Any:
    """The schema without what costs tokens and tells the model nothing: titles, and null as an option."""
    if isinstance(schema, list):
        return [_lean(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    lean = {}
    for key, value in schema.items():
        if key in ("properties", "$defs"):
            lean[key] = {name: _lean(inner) for name, inner in value.items()}
        elif key != "title" and (key, value) not in (("default", None), ("additionalProperties", False)):
            lean[key] = value if key in ("default", "enum", "const") else _lean(value)
    options = [option for option in lean.get("anyOf", []) if option != {"type": "null"}]
    if len(options) == 1:
        del lean["anyOf"]
        lean |= options[0]
    return lean
