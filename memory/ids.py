"""Ids: a letter for the kind, then characters that are random or derived from an outside id."""

import base64
import hashlib
import re
import secrets

LETTERS = {"fact": "f", "message": "m", "digest": "d", "session": "s", "todo": "t"}
_ID = re.compile(r"(?<![a-z0-9])[fmdt]_[a-z2-7]{10,13}(?![a-z0-9])")


def new_id(kind: str) -> str:
    return _spell(kind, secrets.token_bytes(10), 10)


def derived_id(kind: str, *parts: str) -> str:
    """The same id for the same source, so that a second import finds what the first one added, or its tombstone."""
    return _spell(kind, hashlib.sha256("\0".join(parts).encode(errors="replace")).digest(), 13)


def ids_in(text: str) -> list[str]:
    """The ids that a text mentions. Every recalled copy is labelled with its source's, so erasure can follow it."""
    return _ID.findall(text)


def labels_in(text: str) -> list[str]:
    """Only the ids that stand in brackets, as the label of a copy does."""
    return [item for item in ids_in(text) if f"[{item}]" in text]


def _spell(kind: str, entropy: bytes, length: int) -> str:
    return f"{LETTERS[kind]}_{base64.b32encode(entropy).decode().lower()[:length]}"
