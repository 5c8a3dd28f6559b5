"""Settings, from flags, then the environment, then `.env` and `config.toml` in the home folder.

The working directory's `.env` is read only on request: another project's base URL must not receive private memories.
"""

import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from dotenv import dotenv_values
from platformdirs import user_data_path
from pydantic import Field, SecretStr, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from hitherto.memory.errors import InputError

PREFIX = "HITHERTO_"


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, extra="forbid", frozen=True)

    home: Path
    model: str = "claude-sonnet-5-5"
    digest_model: str | None = None
    instructions: str | None = None
    budget: int = Field(32_000, gt=0)
    max_steps: int = Field(10, gt=0)
    timeout: float = Field(120, gt=0)
    retries: int = Field(3, ge=0)
    embedder: str | None = None
    chroma_url: str | None = None
    chroma_token: SecretStr | None = None
    chroma_tenant: str = "default_tenant"
    chroma_database: str = "default_database"
    token: SecretStr | None = None
    anthropic_api_key: SecretStr | None = None
    anthropic_base_url: str | None = None
    openai_api_key: SecretStr | None = None
    openai_base_url: str | None = None


def load(*, env_file: Path | None = None, **flags: Any) -> Settings:
    given = _variables(_read_env(env_file) if env_file else {}) | _variables(dict(os.environ))
    given |= {name: value for name, value in flags.items() if value is not None}
    home = Path(given.get("home") or user_data_path("hitherto", appauthor=False)).expanduser()
    stored = _read_config(home / "config.toml") if (home / "config.toml").is_file() else {}
    stored |= _variables(_read_env(home / ".env")) if (home / ".env").is_file() else {}
    try:
        return Settings(**stored | given | {"home": home})
    except ValidationError as error:
        faults = "; ".join(f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors())
        raise InputError(
            f"Bad setting ({faults}). Check {PREFIX}* variables, .env and config.toml in {home}."
        ) from None


def _variables(variables: dict[str, Any]) -> dict[str, Any]:
    """The settings among some variables. The SDKs' own go without the prefix."""
    names = {
        (name if name.startswith(("anthropic_", "openai_")) else PREFIX + name).upper(): name
        for name in Settings.model_fields
    }
    return {names[key.upper()]: value for key, value in variables.items() if key.upper() in names and value}


def _read_env(path: Path) -> dict[str, Any]:
    with _reading(path), path.open(encoding="utf-8-sig") as file:
        return dict(dotenv_values(stream=file, interpolate=False))


def _read_config(path: Path) -> dict[str, Any]:
    with _reading(path):
        return {key.lower(): value for key, value in tomllib.loads(path.read_text("utf-8-sig")).items()}


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"Cannot read {path}: {error}.") from None
