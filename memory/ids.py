"""Ids: a letter for the kind, then characters that are random or derived from an outside id."""

import base64
import hashlib
import secrets

LETTERS = {"fact": "f", "message": "m", "digest": "d", "session": "s", "todo": "t", "note": "n", "finding": "p"}


def new_id(kind: str) -> str:
    return _spell(kind, secrets.token_bytes(10), 10)


def derived_id(kind: str, *parts: str) -> str:
    """The same id for the same source, so that a second import finds what the first one added, or its tombstone."""
    return _spell(kind, hashlib.sha256("\0".join(parts).encode(errors="replace")).digest(), 13)


def is_a(kind: str, item: str) -> bool:
    return item.startswith(f"{LETTERS[kind]}_")


def _spell(kind: str, entropy: bytes, length: int) -> str:
    return f"{LETTERS[kind]}_{base64.b32encode(entropy).decode().lower()[:length]}"
