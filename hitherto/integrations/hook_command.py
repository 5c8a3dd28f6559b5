"""`hitherto hook`: hand a coding agent's event to the running server, or else answer it in this process.

It runs before every prompt, so it imports little until it must work alone. Whatever happens, it ends soon and with 0:
any other code would show the user an error, or block their prompt.
"""

import json
import os
import re
import sys
import threading
from pathlib import Path
from typing import Any, NamedTuple, NoReturn

ADDRESS_FILE = "locks/server.json"  # in a store's folder, while a server has it open
DEADLINE = 8  # seconds
_NAMES_A_SPACE = re.compile(rb"^\W*(?:export\s+)?(?:hitherto_)?space\W*=", re.IGNORECASE | re.MULTILINE)


class Options(NamedTuple):
    home: Path | None = None
    env_file: Path | None = None
    space: str | None = None
    client: str | None = None
    personal: bool = False

    @classmethod
    def read(cls, arguments: list[str]) -> "Options | None":
        """None unless the command line runs a hook. What a hook does not know, it ignores."""
        given: dict[str, str] = {}
        words, rest = iter(arguments), []
        for word in words:
            name, equals, value = word.partition("=")
            if name in ("--home", "--env-file", "--space"):
                given[name] = value if equals else next(words, "")
            else:
                rest.append(word)
        if rest[:1] != ["hook"] or {"-h", "--help"} & set(rest):
            return None
        home, env_file = (Path(given[name]) if given.get(name) else None for name in ("--home", "--env-file"))
        client = next((each for each in rest[1:] if not each.startswith("-")), None)
        return cls(home, env_file, given.get("--space"), client, "--personal" in rest)


def run(options: Options) -> NoReturn:
    answer = threading.Thread(target=_answer, args=(options,), daemon=True)
    try:
        answer.start()
        answer.join(DEADLINE)
        if answer.is_alive():
            _complain(f"no answer in {DEADLINE} seconds. The store may be busy.")
    finally:
        os._exit(0)  # without waiting for a thread that is stuck. SQLite undoes a write that was cut off


def _answer(options: Options) -> None:
    try:
        event = json.loads(sys.stdin.buffer.read().decode("utf-8-sig", "replace"))
        if not isinstance(event, dict):
            raise ValueError("the event is not a JSON object")
        folder = os.environ.get("CLAUDE_PROJECT_DIR") or os.environ.get("GEMINI_PROJECT_DIR")
        event["cwd"] = str(Path(event.get("cwd") or folder or ".").absolute())
        call = {"event": event, "client": options.client, "personal": options.personal, "started_in": folder}
        store = _evident_store(options)
        output = _from_server(store, call) if store else None
        if output is None:
            output = _with_settings(options, call, tried=store)
        if output or event.get("hook_event_name") == "AfterAgent":  # Gemini CLI always reads JSON
            print(json.dumps(output), flush=True)
    except Exception as error:  # noqa: BLE001
        _complain(str(error) or type(error).__name__)


def _evident_store(options: Options) -> Path | None:
    """The store's folder, where that can be told without loading the settings."""
    if not (home := options.home or os.environ.get("HITHERTO_HOME")):
        from platformdirs import user_data_path

        home = user_data_path("hitherto", appauthor=False)
    home = Path(home).expanduser()
    if options.env_file:
        return None
    if space := options.space or os.environ.get("HITHERTO_SPACE"):
        return None if not re.fullmatch(r"[\w-]+", space) else home if space == "default" else home / "spaces" / space
    files = (file for file in (home / "config.toml", home / ".env") if file.is_file())
    return None if any(_NAMES_A_SPACE.search(file.read_bytes()) for file in files) else home


def _from_server(store: Path, call: dict[str, Any]) -> dict[str, Any] | None:
    """None if no server runs. One that was killed leaves its file, so whatever has the port must prove itself."""
    from http.client import HTTPConnection, HTTPException

    try:
        address = json.loads((store / ADDRESS_FILE).read_bytes())
        headers = {"authorization": f"Bearer {address['key']}", "content-type": "application/json"}
        connection = HTTPConnection(address["host"], address["port"], timeout=2)
        connection.request("GET", "/hook", headers=headers)
        if json.loads(connection.getresponse().read()) != address["proof"]:
            return None
        connection.auto_open = 0
        connection.sock.settimeout(DEADLINE)
    except (OSError, ValueError, LookupError, TypeError, AttributeError, HTTPException):
        return None
    connection.request("POST", "/hook", json.dumps(call).encode(), headers)
    response = connection.getresponse()
    output: dict[str, Any] = json.loads(response.read())
    if response.status != 200:
        raise ValueError(output["detail"])
    return output


def _with_settings(options: Options, call: dict[str, Any], *, tried: Path | None) -> dict[str, Any]:
    os.environ["HF_HUB_OFFLINE"] = "1"  # a hook waits for no download. Without the vocabulary, tokens are guessed
    from hitherto.integrations import hooks
    from hitherto.library.memory import Memory
    from hitherto.settings import load

    settings = load(home=options.home, env_file=options.env_file, space=options.space)
    if settings.store != tried and (output := _from_server(settings.store, call)) is not None:
        return output
    with Memory(settings=settings, one_shot=True) as memory:
        return hooks.answer(memory, hooks.Call.model_validate(call))


def _complain(cause: str) -> None:
    print(f"hitherto hook: {cause}", file=sys.stderr, flush=True)
