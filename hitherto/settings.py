"""Settings, from flags, then the environment, then `.env` and `config.toml` in the home folder.

The working directory's `.env` is read only on request: another project's base URL must not receive private memories.
"""

import difflib
import json
import os
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import time
from pathlib import Path
from typing import Annotated, Any, TextIO

from dotenv import set_key
from dotenv.parser import parse_stream
from platformdirs import user_data_path
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, SecretStr, ValidationError, field_validator

from hitherto.memory.errors import InputError
from hitherto.memory.media import utf8
from hitherto.memory.network import hub
from hitherto.memory.storage import spaces
from hitherto.memory.storage.home import make_private
from hitherto.tools.rules import Rule, Server
from hitherto.tools.validation_errors import faults_in

PREFIX = "HITHERTO_"


def _http(url: str) -> str:
    if not re.fullmatch(r"https?://[^\s/]+\S*", url):
        raise ValueError("an address starts with http:// or https:// and has no spaces")
    return url


def _key(key: SecretStr) -> SecretStr:
    if not re.fullmatch("[!-~]+", key.get_secret_value()):  # an HTTP library would quote it in its own error
        raise ValueError("a key has no spaces, line breaks or curly quotes")
    return key


Url = Annotated[str, AfterValidator(_http)]
Key = Annotated[SecretStr, AfterValidator(_key)]


class Space(BaseModel):
    """What a space does not share with the others: the folders that it reads."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    folders: list[Path] = []
    notes: list[Path] = []


class ModelPrice(BaseModel):
    """Dollars for a million tokens."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    cached: float | None = Field(None, ge=0)


class Settings(BaseModel):
    """Made directly, it takes what is left out from the HITHERTO_ variables. `load` also reads the home folder."""

    model_config = ConfigDict(extra="forbid", frozen=True, validate_default=True)

    home: Path
    space: str | None = None
    spaces: dict[str, Space] = {}
    model: str = "claude-sonnet-5-6"
    digest_model: str | None = None
    instructions: str | None = None
    budget: int = Field(32_000, gt=0)
    max_steps: int = Field(10, gt=0)
    max_seconds: float = Field(600, gt=0)
    max_cost: float = Field(1, gt=0)
    prices: dict[str, ModelPrice] = {}
    reflect: bool = False
    learn: bool = True
    learn_daily_cost: float = Field(0.1, gt=0)
    max_output_tokens: int | None = Field(None, gt=0)
    timeout: float = Field(120, gt=0)
    retries: int = Field(3, ge=0)
    request_options: dict[str, Any] = {}
    folders: list[Path] = []
    notes: list[Path] = []
    tools: dict[str, Rule] = {}
    mcp: dict[str, Server] = {}
    web_search: bool = False
    notify: list[SecretStr] = []  # Apprise's addresses, which hold tokens
    report_at: time | None = None
    weather_url: Url | None = None
    geocoding_url: Url | None = None
    backup_folder: Path | None = None
    backup_key: SecretStr | None = None
    embedder: str | None = None
    hf_endpoint: Url | None = None
    chroma_url: str | None = None
    chroma_token: SecretStr | None = None
    chroma_tenant: str = "default_tenant"
    chroma_database: str = "default_database"
    token: SecretStr | None = None
    anthropic_api_key: Key | None = None
    anthropic_base_url: Url | None = None
    openai_api_key: Key | None = None
    openai_base_url: Url | None = None
    _env_file: Path | None = None

    def __init__(self, **values: Any) -> None:
        names = {(PREFIX + name).upper(): name for name in type(self).model_fields}
        found = {names[key.upper()]: value for key, value in os.environ.items() if key.upper() in names and value}
        super().__init__(**found | {name.lower(): value for name, value in values.items()})

    @property
    def private_paths(self) -> list[Path]:
        """Where these settings came from, which no file tool may reach."""
        return [self.home, *filter(None, [self._env_file])]

    @property
    def store(self) -> Path:
        return spaces.folder(self.home, self.space)

    @property
    def readable(self) -> list[Path]:
        """The folders that the file tools may use in this space."""
        return self.spaces.get(self.space, Space()).folders if self.space else self.folders

    @property
    def watched(self) -> list[Path]:
        """The folders of notes that the chat and the server keep up to date in this space."""
        return self.spaces.get(self.space, Space()).notes if self.space else self.notes

    def in_space(self, name: str) -> "Settings":
        return self.model_copy(update={"space": spaces.checked_name(name)})

    @field_validator("space")
    @classmethod
    def _named(cls, given: str | None) -> str | None:
        return None if given is None else spaces.checked_name(given)

    @field_validator("spaces")
    @classmethod
    def _each_named(cls, given: dict[str, Space]) -> dict[str, Space]:
        return {spaces.checked_name(name) or spaces.DEFAULT: space for name, space in given.items()}

    @field_validator("folders", "notes", mode="before")
    @classmethod
    def _split(cls, given: object) -> object:
        return [part for part in given.split(os.pathsep) if part] if isinstance(given, str) else given

    @field_validator("notify", mode="before")
    @classmethod
    def _split_at_spaces(cls, given: object) -> object:
        return given.split() if isinstance(given, str) else given

    @field_validator("request_options", "prices", "tools", "mcp", "spaces", mode="before")
    @classmethod
    def _decode(cls, given: object) -> object:
        return json.loads(given) if isinstance(given, str) else given


# The SDKs' own variables go without the prefix.
_VARIABLES = {
    (name if name.startswith(("anthropic_", "openai_", "hf_")) else PREFIX + name).upper(): name
    for name in Settings.model_fields
}


def load(*, env_file: Path | None = None, **flags: Any) -> Settings:
    given = _variables(_read_env(env_file) if env_file else {}) | _variables(dict(os.environ))
    given |= {name: value for name, value in flags.items() if value is not None}
    home = Path(given.get("home") or user_data_path("hitherto", appauthor=False)).expanduser()
    stored = _read_config(home / "config.toml") if (home / "config.toml").is_file() else {}
    stored |= _variables(_read_env(home / ".env")) if (home / ".env").is_file() else {}
    values: dict[str, Any] = stored | given | {"home": home}
    try:
        settings = Settings(**values)
    except ValidationError as error:
        raise InputError(
            f"Bad setting ({faults_in(error)}). Check {PREFIX}* variables, .env and config.toml in {home}."
        ) from None
    if settings.space and flags.get("folders"):  # a flag is for this run, in whichever space
        own = settings.spaces.get(settings.space, Space()).model_copy(update={"folders": settings.folders})
        settings = settings.model_copy(update={"spaces": {settings.space: own}})
    settings._env_file = env_file
    if settings.hf_endpoint:  # the hub's client is one for the whole process
        hub.use_mirror(settings.hf_endpoint)
    return settings


def variable_of(setting: str) -> str:
    return next(variable for variable, name in _VARIABLES.items() if name == setting)


def keep(home: Path, values: dict[str, str]) -> Path:
    """Write settings to the home folder's `.env`, which only its owner can read. Its other lines stay."""
    make_private(home)
    (path := home / ".env").touch(0o600)
    path.chmod(0o600)
    for name, value in values.items():
        set_key(path, variable_of(name), value)
    return path


def read_toml(path: Path) -> dict[str, Any]:
    with _reading(path) as file:
        return tomllib.loads(file.read())


def _variables(variables: dict[str, str]) -> dict[str, Any]:
    return {_VARIABLES[key.upper()]: value for key, value in variables.items() if key.upper() in _VARIABLES and value}


def _read_env(path: Path) -> dict[str, str]:
    """Read an .env file. Errors never quote a line, since it may hold a key."""
    with _reading(path) as file:
        bindings = list(parse_stream(file))
    for key, value, (written, first_line), malformed in bindings:
        line = first_line + written[: len(written) - len(written.lstrip())].count("\n")
        if malformed or (key and (value is None or not re.fullmatch(r"[\w.-]+", key, re.ASCII))):
            raise InputError(f"Line {line} of {path} is not NAME=value. Check its = and its quotes.")
        name = (key or "").upper()
        if name not in _VARIABLES and (name.startswith(PREFIX) or difflib.get_close_matches(name, _VARIABLES, 1, 0.9)):
            raise InputError(f"Line {line} of {path}: {_unknown(name, _VARIABLES)}")
    return {binding.key: binding.value for binding in bindings if binding.key and binding.value}


def _read_config(path: Path) -> dict[str, Any]:
    config = {key.lower(): value for key, value in read_toml(path).items()}
    for name in config.keys() - Settings.model_fields.keys():
        raise InputError(f"{path}: {_unknown(name, Settings.model_fields)}")
    return config


def _unknown(name: str, known: Iterable[str]) -> str:
    guesses = difflib.get_close_matches(name, known, 1)
    return f"there is no setting {name}." + "".join(f" Did you mean {guess}?" for guess in guesses)


@contextmanager
def _reading(path: Path) -> Iterator[TextIO]:
    try:
        with utf8.reading(path.open("rb"), path) as file:
            yield file
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
