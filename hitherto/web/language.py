"""The language of the pages' own words: the user's choice, or else their browser's. Templates are in English."""

import tomllib
from contextvars import ContextVar
from functools import cache
from pathlib import Path

from fastapi import Request

COOKIE = "hitherto-language"
LANGUAGES = ("en", "zh")
LANGUAGE: ContextVar[str] = ContextVar("language", default="en")


def choose(request: Request) -> None:
    accepted = (part.strip()[:2].lower() for part in request.headers.get("accept-language", "").split(","))
    LANGUAGE.set(next((each for each in (request.cookies.get(COOKIE), *accepted) if each in LANGUAGES), "en"))


def translate(words: str, /, *values: object) -> str:
    """Words that the catalogue lacks stay as they are. Each `{}` takes one of the values."""
    said = chinese().get(words, words) if LANGUAGE.get() == "zh" else words
    return said.format(*values) if values else said


@cache
def chinese() -> dict[str, str]:
    return tomllib.loads(Path(__file__).with_name("zh.toml").read_text("utf-8"))
