"""Ids: a letter for the kind, then characters that are random or derived from an outside id."""

import base64
import hashlib
import secrets
import string

LETTERS = {"fact": "f", "message": "m", "digest": "d", "session": "s", "todo": "t", "note": "n", "finding": "p"}


def new_id(kind: str) -> str:
    """Letters only, which a model reads in about half the tokens that letters mixed with digits take."""
    return f"{LETTERS[kind]}_{''.join(secrets.choice(string.ascii_lowercase) for _ in range(11))}"


def derived_id(kind: str, *parts: str) -> str:
    """The same id for the same source, so that a second import finds what the first one added, or its tombstone."""
    digest = hashlib.sha256("\0".join(parts).encode(errors="replace")).digest()
    return f"{LETTERS[kind]}_{base64.b32encode(digest).decode().lower()[:13]}"


def is_a(kind: str, item: str) -> bool:
    return item.startswith(f"{LETTERS[kind]}_")
