"""A tool is a typed function and its docstring. Pydantic checks the model's arguments against its signature."""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, TypedDict, Unpack, get_args, get_type_hints, overload

import docstring_parser
from pydantic import ConfigDict, Field, PydanticUserError, create_model

from hitherto.memory import Erasure
from hitherto.memory.errors import InputError
from hitherto.memory.messages import Block, Copy, joined
from hitherto.memory.text import one_line
from hitherto.tools.rules import Policy
from hitherto.tools.schemas import lean
from hitherto.tools.scope import Scope

Arguments = Mapping[str, Any]
_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")


@dataclass(frozen=True)
class ToolCall:
    id: str
    name: str
    arguments: Arguments
    preview: str = ""  # what the call would do, filled in for whoever is asked to approve it


@dataclass(frozen=True)
class ToolResult:
    call: ToolCall
    text: str
    is_error: bool = False
    seconds: float = 0
    denied: bool = False  # it did not run, because it was not approved
    copies: Sequence[Copy] = ()  # the lines of its text that repeat something stored
    pictures: Sequence[Block] = field(default=(), repr=False)


@dataclass(frozen=True)
class Quoted:
    """What a tool returns when it repeats the store, so that erasure can follow each line."""

    lines: Sequence[Copy]
    pictures: Sequence[Block] = ()  # image blocks, which are erased with any of the lines

    def __str__(self) -> str:
        return joined(self.lines)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: Mapping[str, Any]
    function: Callable[..., object]
    validate: Callable[[Arguments], Arguments] = dict
    scope_parameter: str | None = None
    policy: Policy = "allow"
    timeout: float | None = 60  # None runs it in the turn's own thread, for a tool that bounds itself
    per_minute: int | None = None
    writes: bool = False  # other calls may depend on it, so it never runs beside them
    echoes: bool = False  # its results repeat what is stored, so they are not indexed again
    risky: Callable[[Scope, Arguments], bool] | None = None  # calls that need approval though the tool is allowed
    preview: Callable[[Scope, Arguments], str | Erasure] | None = None
    stores: bool = False  # it writes to the disk, so a private conversation does without it
    usable: bool = True  # one that could only fail is not offered, since it would cost budget for nothing

    def __post_init__(self) -> None:
        if not _NAME.fullmatch(self.name):
            raise InputError(f"A tool's name is up to 64 letters, digits, _ or -, unlike {self.name!r}.")
        if self.policy not in get_args(Policy):
            raise InputError(f"The policy of {self.name} must be allow, ask or deny, not {self.policy!r}.")

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self.function(*args, **kwargs)

    @property
    def definition(self) -> dict[str, Any]:
        return {"name": self.name, "description": self.description, "input_schema": self.schema}


class Options(TypedDict, total=False):
    policy: Policy
    timeout: float | None
    per_minute: int | None
    writes: bool
    echoes: bool
    risky: Callable[[Scope, Arguments], bool]
    preview: Callable[[Scope, Arguments], str | Erasure]
    stores: bool


@overload
def tool(function: Callable[..., object], /, **options: Unpack[Options]) -> Tool: ...
@overload
def tool(**options: Unpack[Options]) -> Callable[[Callable[..., object]], Tool]: ...
def tool(
    function: Callable[..., object] | None = None, /, **options: Unpack[Options]
) -> Tool | Callable[[Callable[..., object]], Tool]:
    """Make a function into a tool, as `@tool` or `@tool(policy="ask")`. It can still be called as before."""
    if function is None:
        return lambda function: tool(function, **options)
    if not callable(function):
        raise InputError(f"A tool is a function, not {type(function).__name__}.")
    name = getattr(function, "__name__", "")
    doc = docstring_parser.parse(inspect.getdoc(function) or "")
    meanings = {param.arg_name: one_line(param.description or "") for param in doc.params}
    hints = get_type_hints(function, include_extras=True)
    scope = next((key for key, hint in hints.items() if Scope in getattr(hint, "__mro__", ())), None)
    parameters = [
        p
        for p in inspect.signature(function).parameters.values()
        if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and p.name != scope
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
        schema = lean(model.model_json_schema())
    except PydanticUserError as error:
        raise InputError(f"The tool {name} has an argument whose type cannot be sent as JSON: {error}") from error

    nothing = [(p.name, "null") for p in parameters if p.default is None]  # as some models write null

    def validate(arguments: Arguments) -> Arguments:
        arguments = dict(item for item in arguments.items() if item not in nothing)
        return {field.removeprefix("arg_"): value for field, value in model.model_validate(arguments)}

    return Tool(name, one_line(doc.description or name), schema, function, validate, scope, **options)


def _described(meaning: str | None) -> dict[str, Any]:
    return {"description": meaning} if meaning else {}
