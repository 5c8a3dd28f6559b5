"""Spaces: stores of their own inside the home folder, so that nothing can pass from one to another."""

import re
import unicodedata
from pathlib import Path

from hitherto.memory.errors import InputError
from hitherto.memory.text import folded

DEFAULT = "default"  # the store in the home folder itself
_FOLDER = "spaces"


def checked_name(name: str) -> str | None:
    """A name in the one form that every file system tells apart, or None for the default space."""
    if not isinstance(name, str) or not re.fullmatch(r"\w[\w-]{0,39}", _marks_as_letters(name := folded(name.strip()))):
        raise InputError(f"A space's name is up to 40 letters, digits, _ or -, unlike {name!r}.")
    return None if name == DEFAULT else name


def folder(home: Path, name: str | None) -> Path:
    return home / _FOLDER / name if name else home


def names(home: Path) -> list[str]:
    return [DEFAULT, *sorted(path.name for path in (home / _FOLDER).glob("*") if path.is_dir())]


def _marks_as_letters(name: str) -> str:
    """Hindi, Thai and many other scripts write vowels as marks, and Persian has a joiner, none of which is in `\\w`."""
    rest = ("a" if unicodedata.category(each)[0] == "M" or each in "\u200c\u200d" else each for each in name[1:])
    return name[:1] + "".join(rest)
