"""The file tools, confined to the folders that the user allows."""

import difflib
import os
import secrets
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from hitherto.memory.errors import InputError
from hitherto.memory.media import utf8
from hitherto.memory.text import LIMITS
from hitherto.tools.registry import Arguments, Tool, tool
from hitherto.tools.scope import Scope

MOST_LISTED = 500


@dataclass(frozen=True)
class Folders:
    allowed: Sequence[Path]
    private: Sequence[Path]  # out of reach even inside an allowed folder

    def resolve(self, written: str) -> Path:
        """The real path, with `..` and links followed, if it is within reach. A relative one is in the first folder."""
        roots = [folder.expanduser().resolve() for folder in self.allowed]
        if not roots:
            raise PermissionError("No folder is allowed. The user can allow one with --folder or HITHERTO_FOLDERS.")
        asked = roots[0] / Path(written).expanduser()
        path = Path(os.path.realpath(asked))
        # A loop of links stops the resolving halfway, and what is left could lead anywhere.
        if not any(map(path.is_relative_to, roots)) or any(part.is_symlink() for part in (path, *path.parents)):
            raise PermissionError(f"{written} is outside the allowed folders: {', '.join(map(str, roots))}.")
        if self.hides(asked) or self.hides(path):
            raise PermissionError(f"{written} is private: the store and .env files are never within reach.")
        return path

    def hides(self, path: Path) -> bool:
        """Files are compared, not names, since a disk may ignore case and a file may have two names."""
        private = [each for each in self.private if each.exists()]
        return any(
            part.name.casefold().startswith(".env") or (part.exists() and any(map(part.samefile, private)))
            for part in (path, *path.parents)
        )


def file_tools(folders: Folders) -> list[Tool]:
    def read_file(path: str) -> str:
        """Read a text file in the user's folders."""
        return _read(folders.resolve(path))[0] or "(The file is empty.)"

    def list_files(path: str = ".") -> str:
        """List a folder, to find a file."""
        folder = folders.resolve(path)
        names = sorted(
            f"{entry.name}/" if entry.is_dir() else entry.name for entry in folder.iterdir() if not folders.hides(entry)
        )
        lines = [f"{folder}:", *names[:MOST_LISTED]]
        if len(names) > MOST_LISTED:
            lines.append(f"and {len(names) - MOST_LISTED} more")
        lines += [f"Also allowed: {other.expanduser().resolve()}" for other in folders.allowed[1:] if path == "."]
        return "\n".join(lines)

    def write_file(path: str, content: str) -> str:
        """Create or replace a text file, when asked to."""
        target = folders.resolve(path)
        _write(target, content, newline=_read(target)[1] if target.exists() else None)
        return f"Wrote {len(content):,} characters to {target}."

    def diff(_: Scope, arguments: Arguments) -> str:
        target = folders.resolve(arguments["path"])
        old, label = (_read(target)[0], str(target)) if target.exists() else ("", "(new file)")
        changes = difflib.unified_diff(old.splitlines(), arguments["content"].splitlines(), label, str(target))
        return "\n".join(line.rstrip("\n") for line in changes) or f"Write {target}, with no line changed."

    made = [tool(read_file), tool(list_files), tool(write_file, policy="ask", writes=True, stores=True, preview=diff)]
    return [replace(each, usable=bool(folders.allowed)) for each in made]


def _read(path: Path) -> tuple[str, str | None]:
    """A file's text, and its line ending if it has just one kind."""
    if not path.is_file():  # which also keeps us from waiting on a pipe
        raise InputError(f"{path} is not a file. Try list_files." if path.exists() else f"There is no file {path}.")
    most = LIMITS["tool result"]
    with utf8.reading(path.open("rb"), path) as file:
        text, newline = file.read(most + 1), file.newlines
    if "\0" in text:
        raise InputError(f"{path} is not UTF-8 text: it holds NUL bytes.")
    if len(text) > most:
        raise InputError(f"{path} is over the limit of {most:,} characters.")
    return text, newline if isinstance(newline, str) else None


def _write(path: Path, text: str, *, newline: str | None) -> None:
    """The file changes whole or not at all, and keeps its permissions."""
    if path.exists() and not os.access(path, os.W_OK):  # a rename would go through regardless
        raise PermissionError(f"{path} is read-only.")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("x", encoding="utf-8", newline=newline) as file:
            if path.exists():
                shutil.copymode(path, partial)
            file.write(text.replace("\r\n", "\n") if newline else text)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
