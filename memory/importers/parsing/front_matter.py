"""A note's properties: the front matter that Obsidian and site generators write, or Logseq's first lines."""

import re
import tomllib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice, takewhile

from hitherto.memory.text import one_line

_LINES = 1000
_FIELD = re.compile(r"""["']?(\w[^:="']{0,80}?)["']?\s*[:=](.*)""", re.DOTALL)
_LOGSEQ = re.compile(r"(?:- )?\s*([\w-]+):: (.*)")
_LINK = re.compile(r"\[\[([^\[\]]*)\]\]")
_DATE = ("date", "created", "date created", "date_created", "created_at", "creation date", "日期")
_EDITORS = re.compile(
    r"css-?class(es)?|publish|permalink|layout|draft|slug|u?u?id|icon|banner.*|.*-plugin|obsidian\w+"
    r"|(date[ _]|last[ _]?)?(modified|updated)(_at)?|lastmod"
)


@dataclass(frozen=True)
class Properties:
    values: dict[str, list[str]] = field(default_factory=dict)
    written: str = ""  # the front matter as it stands in the file

    @property
    def date(self) -> str | None:
        return next((self.values[name][0] for name in _DATE if self.values.get(name)), None)

    @property
    def title(self) -> str | None:
        return ", ".join(self.values.get("title", ())) or None

    @property
    def aliases(self) -> list[str]:
        return [_LINK.sub(r"\1", each) for name in ("aliases", "alias") for each in self.values.get(name, ())]

    @property
    def text(self) -> str:
        """What the front matter says, without what only dates, names or styles the note."""
        told = (name for name in self.values if name not in ("title", *_DATE) and not _EDITORS.fullmatch(name))
        lines = (f"{name}: {', '.join(self.values[name])}" for name in told if self.values[name])
        return "\n".join(lines) if self.written else ""


def read(lines: Iterator[str]) -> tuple[Properties, Iterable[str]]:
    """Split a note into its properties and the remaining lines. Logseq's properties stay among the lines too."""
    top = list(islice(lines, _LINES))
    marks = [line.rstrip() for line in top]
    start = next((place for place, mark in enumerate(marks) if mark), 0)
    if marks[start : start + 1] in (["---"], ["+++"]):
        end = next((place for place in range(start + 1, len(top)) if marks[place] in (marks[start], "...")), start)
        entries = _entries(marks[start + 1 : end])
        if entries and all(found := [_FIELD.fullmatch(entry) for entry in entries]):
            values = {each[1].lower(): _values(each[2], is_toml=marks[start] == "+++") for each in found if each}
            return Properties(values, "\n".join(marks[start + 1 : end])), chain(top[end + 1 :], lines)
    own = filter(None, takewhile(bool, map(_LOGSEQ.fullmatch, marks[start:])))
    values = {each[1].lower(): [part.strip() for part in each[2].split(",") if part.strip()] for each in own}
    return Properties({name: values[name] for name in ("title", "alias") if name in values}), chain(top, lines)


def _entries(lines: list[str]) -> list[str]:
    """Parse each property separately, so that invalid YAML such as `title: Re: the roof` does not lose the others."""
    entries: list[str] = []
    for line in lines:
        if line and line[0] not in " \t-#[]":
            entries.append(line)
        elif entries and not line.startswith("#"):
            entries[-1] += f"\n{line}"
    return entries


def _values(written: str, *, is_toml: bool) -> list[str]:
    import yaml

    try:
        if is_toml:
            value = tomllib.loads(f"value = {written}")["value"]
            texts = [str(each) for each in (value if isinstance(value, list) else [value])]
        elif "[[" in written and not re.search(r"""["']\[\[""", written):  # a bare link is no list within a list
            texts = [line.strip().removeprefix("- ") for line in written.split("\n")]
        else:  # as tokens, so that every value stays the text that was typed
            tokens = list(yaml.scan(f"value: {written.replace(' #', ' ＃')}", Loader=yaml.BaseLoader))
            texts = _scalars(tokens)[1:]
    except (yaml.YAMLError, tomllib.TOMLDecodeError, RecursionError):
        texts = [written]
    return [text for text in map(one_line, texts) if text not in ("", "null", "~")]


def _scalars(tokens: Sequence[object]) -> list[str]:
    """The texts in order. A key inside the value is joined to the text that it names."""
    import yaml

    texts: list[str] = []
    keys: list[str] = []
    for before, token in zip([None, *tokens], tokens, strict=False):
        if isinstance(token, yaml.ScalarToken):
            text = token.value.replace(" ＃", " #")
            if isinstance(before, yaml.KeyToken) and texts:
                keys.append(text)
            else:
                texts.append(": ".join([*keys, text]))
                keys = []
    return texts
