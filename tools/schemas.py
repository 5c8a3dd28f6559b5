"""Tools' JSON schemas in a form that every provider takes, since one that is refused fails every request."""

import hashlib
import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import unquote

_CHOICES = ("anyOf", "oneOf", "allOf")
_LITERALS = {"type", "enum", "const", "default", "examples", "description", "format", "pattern", "uniqueItems"}
_BOUNDS = re.compile(r"(min|max|exclusiveM(in|ax))(imum|Length|Items|Properties)|multipleOf")


def legal(name: str, also: str = "") -> str:
    """A name that every provider accepts. One that had to change gets a suffix, which keeps it apart from others.

    `also` lists further characters that are allowed.
    """
    plain = re.sub(f"[^a-zA-Z0-9_{also}-]", "_", name)
    if name and plain[:64] == name:
        return name
    return f"{plain[:59]}_{hashlib.sha256(name.encode(errors='replace')).hexdigest()[:4]}"


def lean(schema: Any, *, optional: bool = False) -> Any:
    """The schema without what costs tokens and tells the model nothing: titles, and null for what can be left out."""
    if isinstance(schema, list):
        return [lean(item) for item in schema]
    if not isinstance(schema, dict):
        return schema
    kept = {}
    for key, value in schema.items():
        if key in ("properties", "$defs"):
            needed = schema.get("required", ()) if key == "properties" else value
            kept[key] = {name: lean(inner, optional=name not in needed) for name, inner in value.items()}
        elif key != "title" and (key, value) not in (("default", None), ("additionalProperties", False)):
            kept[key] = value if key in _LITERALS else lean(value)
    options = [option for option in kept.get("anyOf", []) if not optional or option != {"type": "null"}]
    if len(options) == 1 and isinstance(options[0], dict):
        del kept["anyOf"]
        kept |= options[0]
    for kind, part in (("object", "properties"), ("array", "items")):  # OpenAI refuses either without its part
        if kind in _listed(kept.get("type")):
            kept.setdefault(part, {})
    return kept


class ForeignSchema:
    """An MCP tool's schema, of any draft. Ours may allow more than theirs, as the server checks each call in full."""

    def __init__(self, original: Mapping[str, Any]) -> None:
        self._original = original
        self._names: dict[str, str] = {}  # from our spelling to the server's
        self._defs: dict[str, Any] = {}
        root = self._plain(self._flat(original)) | {"type": "object"}
        self.portable: dict[str, Any] = lean(root | ({"$defs": self._defs} if self._defs else {}))

    def restored(self, arguments: Any) -> Any:
        """A model's arguments under the names that the server knows."""
        if isinstance(arguments, dict):
            return {self._names.get(name, name): self.restored(value) for name, value in arguments.items()}
        return list(map(self.restored, arguments)) if isinstance(arguments, list) else arguments

    def _flat(self, schema: Any, seen: tuple[str, ...] = ()) -> dict[str, Any]:
        """Merge a schema's top-level alternatives into one object, since providers reject `anyOf` or `$ref` at the
        root.
        """
        if not isinstance(schema, Mapping):
            return {}
        parts, required = [schema], _required(schema)
        if isinstance(ref := schema.get("$ref"), str) and ref not in seen:
            parts.append(self._flat(self._target(ref), (*seen, ref)))
            required += _required(parts[-1])
        for choice in _CHOICES:
            branches = [self._flat(branch, seen) for branch in _listed(schema.get(choice))]
            parts += branches
            needs = list(map(_required, branches))
            required += [n for need in needs for n in need if choice == "allOf" or all(n in each for each in needs)]
        forms: dict[str, list[Any]] = {}
        for part in parts:
            for name, form in _properties(part).items():
                if form not in forms.setdefault(name, []):
                    forms[name].append(form)
        properties = {name: each[0] if len(each) == 1 else {"anyOf": each} for name, each in forms.items()}
        rest = {key: schema[key] for key in ("description", "additionalProperties") if key in schema}
        return rest | {"properties": properties, "required": required}

    def _plain(self, schema: Any) -> dict[str, Any]:
        if not isinstance(schema, Mapping):
            return {}
        kept: dict[str, Any] = {}
        for key, value in schema.items():
            if key == "properties":
                kept[key] = {self._respelt(name): self._plain(inner) for name, inner in _properties(schema).items()}
            elif key == "required" and (names := _required(schema)):
                kept[key] = list(dict.fromkeys(map(self._respelt, names)))
            elif key == "$ref" and isinstance(value, str):
                kept[key] = self._defined(value)
            elif key in (*_CHOICES, "prefixItems", "items") and isinstance(value, list) and value:
                kept["prefixItems" if key == "items" else key] = list(map(self._plain, value))
            elif key in ("items", "additionalProperties"):
                kept[key] = value if isinstance(value, bool) else self._plain(value)
            elif key in _LITERALS or (_BOUNDS.fullmatch(key) and type(value) in (int, float)):
                kept[key] = value
        if schema.get("nullable") is True and isinstance(kept.get("type"), str):  # OpenAPI's way to say so
            kept["type"] = [kept["type"], "null"]
        return kept

    def _respelt(self, name: str) -> str:
        self._names[ours := legal(name, also=".")] = name
        return ours

    def _defined(self, ref: str) -> str:
        """Copy the target of a `$ref` into the definitions, since it may point into a part that is rewritten."""
        name = legal(ref.removeprefix("#/$defs/"))
        if name not in self._defs:
            self._defs[name] = {}  # it may refer to itself
            self._defs[name] = self._plain(self._target(ref))
        return f"#/$defs/{name}"

    def _target(self, ref: str) -> Any:
        start, *steps = unquote(ref).split("/")
        found: Any = self._original if start == "#" else {}
        try:
            for step in steps:
                found = found[int(step) if isinstance(found, list) else step.replace("~1", "/").replace("~0", "~")]
        except (LookupError, TypeError, ValueError):
            return {}
        return found


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] * (value is not None)


def _required(schema: Mapping[str, Any]) -> list[str]:
    return [name for name in _listed(schema.get("required")) if isinstance(name, str)]


def _properties(schema: Mapping[str, Any]) -> Mapping[str, Any]:
    return found if isinstance(found := schema.get("properties"), Mapping) else {}
