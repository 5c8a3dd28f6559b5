"""Adding hitherto's hooks to a coding agent's settings, and taking them out again."""

import difflib
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hitherto.integrations.hook_command import DEADLINE, Options
from hitherto.memory.errors import ChangedError, InputError
from hitherto.settings import Settings

_PROGRAM = re.compile(r"(?:.*/)?hitherto(?:\.exe)?")
_TIMEOUT = DEADLINE + 7  # seconds
_STRING_OR_COMMENT = re.compile(r'("(?:[^"\\]|\\.)*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


@dataclass(frozen=True)
class Client:
    title: str
    variable: str  # that moves its settings
    folder: str  # under the home folder, if the variable is not set
    file: str
    events: tuple[str, ...]
    timeout: int = _TIMEOUT
    afterwards: str = ""

    @property
    def path(self) -> Path:
        return Path(os.environ.get(self.variable) or Path.home() / self.folder).expanduser() / self.file


_EVENTS = ("SessionStart", "UserPromptSubmit", "Stop")
CLIENTS = {
    "claude-code": Client("Claude Code", "CLAUDE_CONFIG_DIR", ".claude", "settings.json", _EVENTS),
    "codex": Client(
        "Codex CLI", "CODEX_HOME", ".codex", "hooks.json", _EVENTS, afterwards="Trust the new hooks there with /hooks."
    ),
    "gemini": Client(
        "Gemini CLI",
        "GEMINI_CLI_HOME",
        "",
        ".gemini/settings.json",
        ("SessionStart", "BeforeAgent", "AfterAgent"),
        timeout=_TIMEOUT * 1000,
    ),
}


@dataclass(frozen=True)
class Change:
    path: Path
    before: str
    after: str

    def diff(self) -> list[str]:
        sides = self.before.splitlines(), self.after.splitlines()
        return list(difflib.unified_diff(*sides, str(self.path), str(self.path), lineterm=""))

    def apply(self) -> None:
        """The file changes whole or not at all. A link to it stays a link."""
        path = self.path.resolve()
        if _text_of(path) != self.before:
            raise ChangedError(f"{self.path} has changed meanwhile, so it was left as it is. Run this again.")
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            (new := Path(folder, path.name)).write_bytes(self.after.encode())
            if path.exists():
                shutil.copymode(path, new)
            new.replace(path)


def client_named(name: str) -> str:
    name = {"claude": "claude-code", "gemini-cli": "gemini", "codex-cli": "codex"}.get(name.lower(), name.lower())
    if name not in CLIENTS:
        raise InputError(f"There is no client {name!r}. The clients are: {', '.join(CLIENTS)}.")
    return name


def command_for(name: str, settings: Settings, *, personal: bool, env_file: Path | None = None) -> str:
    """It names the store, since a client may not pass the environment on. -P keeps a project's modules out."""
    words = [sys.executable, "-P", "-m", "hitherto", "--home", str(settings.home.absolute())]
    words += ["--space", settings.space or "default", *(["--env-file", str(env_file.absolute())] if env_file else [])]
    words += ["hook", name, *["--personal"] * personal]
    return subprocess.list2cmdline(word.replace("\\", "/") for word in words) if os.name == "nt" else shlex.join(words)


def plan(client: Client, command: str | None) -> Change:
    """The change that leaves this command as hitherto's only hook, or with None, that leaves none."""
    path = client.path
    before = _text_of(path)
    old = _parsed(before, path, command, client)
    new = deepcopy(old)
    hooks = new.setdefault("hooks", {})
    for event in list(hooks):
        if isinstance(hooks[event], list) and (kept := _without_ours(hooks[event])) != hooks[event]:
            hooks[event] = kept
            if not kept and not (command and event in client.events):
                del hooks[event]
    for event in client.events if command else ():
        hooks.setdefault(event, []).append(_group(client, command or ""))
    if not hooks and old.get("hooks") != {}:
        del new["hooks"]
    return Change(path, before, before if new == old else _written(new, like=before))


def _group(client: Client, command: str) -> dict[str, Any]:
    return {"hooks": [{"type": "command", "command": command, "timeout": client.timeout}]}


def _without_ours(groups: list[Any]) -> list[Any]:
    kept = []
    for group in groups:
        hooks = group.get("hooks") if isinstance(group, dict) else None
        if not isinstance(hooks, list) or not any(map(_is_ours, hooks)):
            kept.append(group)
        elif others := [hook for hook in hooks if not _is_ours(hook)]:
            kept.append(group | {"hooks": others})
    return kept


def _is_ours(hook: object) -> bool:
    """Whether it runs `hitherto hook`. The user's own commands may have both words too."""
    try:
        words = shlex.split(str(hook.get("command")).replace("\\", "/")) if isinstance(hook, dict) else []
    except ValueError:
        return False
    return any(_PROGRAM.fullmatch(word) and Options.read(words[place:]) for place, word in enumerate(words, 1))


def _text_of(path: Path) -> str:
    try:
        return path.read_bytes().decode() if path.exists() else ""
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text, and was left as it is.") from None


def _parsed(text: str, path: Path, command: str | None, client: Client) -> dict[str, Any]:
    text = text.removeprefix("\ufeff")
    if any(not found[1] for found in _STRING_OR_COMMENT.finditer(text)):
        added = json.dumps({"hooks": {event: [_group(client, command or "")] for event in client.events}}, indent=2)
        advice = f"Add this to it by hand:\n{added}" if command else "Take hitherto's hooks out by hand."
        raise InputError(f"{path} has comments, which would be lost, so it was left as it is. {advice}")
    try:
        settings = json.loads(text) if text.strip() else {}
    except ValueError as error:
        raise InputError(f"{path} is not valid JSON ({error}), and was left as it is.") from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not isinstance(hooks, dict) or not all(isinstance(hooks.get(event, []), list) for event in client.events):
        raise InputError(f"{path} is not shaped as {client.title}'s settings are, and was left as it is.")
    return dict(settings)


def _written(settings: dict[str, Any], *, like: str) -> str:
    """With the file's own indent and line ends."""
    indent = found[1] if (found := re.search(r'^([ \t]+)"', like, re.MULTILINE)) else "  "
    text = json.dumps(settings, indent=indent, ensure_ascii=like.isascii() and "\\u" in like)
    text += "\n" if like.endswith("\n") or not like else ""
    return "\ufeff" * like.startswith("\ufeff") + (text.replace("\n", "\r\n") if "\r\n" in like else text)
