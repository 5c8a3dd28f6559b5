"""What editors and sync tools leave among a person's notes, and inside them. None of it is the person's words."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import PurePosixPath
from typing import TYPE_CHECKING

from hitherto.memory.errors import InputError

if TYPE_CHECKING:
    from hitherto.memory.importers.parsing.sources import Source

COPY = "It is an editor's backup, or a copy that a sync conflict left."
TEMPLATE = "It is a template."
PROGRAMS = "It is a drawing, or a program's own file."
WORDLESS = "It has no words: an empty bullet, an embedded picture or a query."
SETTINGS = {  # the files in which Obsidian and its plugins name their templates, and the field that does
    ".obsidian/templates.json": "folder",
    ".obsidian/daily-notes.json": "template",
    ".obsidian/plugins/templater-obsidian/data.json": "templates_folder",
}

_COPY = re.compile(
    r"\.sync-conflict-\d|[(\[][^()/]*(?:conflicted copy|conflicting copy|case conflict|konflikt\w* kopie|in konflikt"
    r"|copie en conflit|copia en conflicto|冲突副本|冲突的副本|競合コピー)"
    r"|[(\[](?:sf)?conflict(?:ed)?(?: [^()/]*\d[^()/]*)?[)\]]"
    r"|_conflict-\d{8}|(?:^|/)(?:~\$[^/]*|#[^/]*#)$|(?:~|\.(?:bak|orig|old|swp|tmp))$|\.(?:bak|backup)\.\w+$"
    r"|~\d{8}-\d{6}\.\w+$|(?:^|/)logseq/(?:bak|version-files)/",
    re.IGNORECASE,
)
_PROGRAMS = re.compile(r"\.excalidraw\.md$|(?:^|/)node_modules/", re.IGNORECASE)
_TEMPLATES = re.compile(
    r"[\W\d_]*(?:templates?|templater|vorlagen|plantillas|modèles|шаблоны|模板|テンプレート|템플릿)\W*", re.IGNORECASE
)
_PLACEHOLDER = re.compile(rb"\{\{ ?(?:date|time|title)\b|<%")

_EMBEDDED = re.compile(
    r"!\[([^\[\]\n]{0,300})\]\(<?data:[^)\s]*\)?|<img\b[^<>]{0,300}?data:[^<>]*>?|^\[[^\]\n]{1,100}\]: <?data:\S*"
    r"|data:[\w/+.-]{1,100};base64,[\w+/=]*|(?<![A-Za-z0-9+/])(?=[A-Za-z0-9+/]{0,200}[0-9+/])[A-Za-z0-9+/]{1000,}=*\)?"
)
_FENCE = re.compile(r"[\s>-]*(?:```|~~~)+\s*([\w-]*)")
_QUERIES = {"dataview", "dataviewjs", "base", "query", "tasks", "compressed-json"}
_BOOKKEEPING = re.compile(
    r"\s*(?:- )?(?:id:: [0-9a-f-]{36}"
    r"|(?:collapsed|heading|background-color|ls-type|(?:logseq\.|card-|query-|hl-)[\w.-]+):: .*"
    r"|:LOGBOOK:|CLOCK: \[.*|:END:|[-*+](?: \[ \])?|\{\{(?:query|renderer) .*\}\})"
)
_BLOCK_ID = re.compile(r"(?:^| )\^(?=[a-z0-9]*[a-z])[a-z0-9]{6}$")
_ONLY_A_PICTURE = re.compile(
    r"[\s-]*(?:!\[\[(?:Pasted image|Screenshot|IMG)[^\]]*\]\]|!\[(?:image\.png)?\]\([^)]*\)\S*)"
)


class Folder:
    """Recognises templates, conflict copies and other files in a folder or zip that are not notes."""

    def __init__(self, members: "Mapping[str, Source]") -> None:
        self._members = members
        self._templates = set(self._named_templates())
        self._vaults = {"", *(name.partition(".obsidian/")[0] for name in members if ".obsidian/" in name)}

    def reason(self, name: str) -> str | None:
        if _COPY.search(name):
            return COPY
        if _PROGRAMS.search(name):
            return PROGRAMS
        return TEMPLATE if self._is_template(name) else None

    def _is_template(self, name: str) -> bool:
        """Deeper down, a folder called Templates may be about the person's work, so a placeholder has to confirm it."""
        place = PurePosixPath(name)
        if not self._templates.isdisjoint(map(str, (place, place.with_suffix(""), *place.parents))):
            return True
        folders = [folder for folder in place.parents if _TEMPLATES.fullmatch(folder.name)]
        if any(str(folder).removesuffix(folder.name) in self._vaults for folder in folders):
            return True
        if folders or re.search(r"template|模板", place.stem, re.IGNORECASE):
            with suppress(InputError), self._members[name].binary() as data:
                return place.suffix == ".md" and bool(_PLACEHOLDER.search(data.read(10_000)))
        return False

    def _named_templates(self) -> Iterator[str]:
        for name in (name for name in self._members if ".obsidian/" in name):
            vault, mark, rest = name.partition(".obsidian/")
            if field := SETTINGS.get(mark + rest):
                with suppress(InputError, ValueError, LookupError, TypeError, AttributeError):
                    with self._members[name].text() as file:
                        named = json.loads(file.read(1_000_000))[field].strip("/")
                    yield from [vault + named] if named not in ("", ".") else []


def without(paragraph: str) -> str:
    """A paragraph without embedded pictures, block ids and the like. It is empty if nothing else is left."""
    text = _EMBEDDED.sub(lambda found: found[1] or "", paragraph)
    text = "\n".join(_own_lines(text.split("\n"))).strip("\n")
    return "" if _ONLY_A_PICTURE.fullmatch(text) or not text.strip(" \t\n-*_>#%+|") else text


def _own_lines(lines: list[str]) -> Iterator[str]:
    code: str | None = None  # the language of the open code block
    template: int | None = None  # the indentation of a Logseq block that is one
    for line, after in zip(lines, [*lines[1:], ""], strict=True):
        depth, fence = len(line) - len(line.lstrip()), _FENCE.fullmatch(line)
        if template is not None and depth > template:
            continue
        template = depth if code is None and after.lstrip().startswith("template:: ") else None
        if fence or code is not None:
            language = fence[1] if fence and code is None else code
            code = None if fence and code is not None else language
            yield from [] if language in _QUERIES else [line]
        elif template is None and not _BOOKKEEPING.fullmatch(line):
            yield _BLOCK_ID.sub("", line)
