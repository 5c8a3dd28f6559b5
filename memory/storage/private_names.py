"""The names of private conversations, which an ordinary one can never have.

A client that knows only the name must stay off the record, also after a restart and in another space. So a name that
hitherto gives is known by its form, and one that a client chose by an empty file, named after a hash of it.
"""

import hashlib
import re
import secrets
from pathlib import Path

from hitherto.memory.errors import StoreError

_GIVEN = re.compile("private-[0-9a-f]{12}")


def new() -> str:
    return f"private-{secrets.token_hex(6)}"


def is_private(home: Path, name: str) -> bool:
    return bool(_GIVEN.fullmatch(name)) or _marker(home, name).exists()


def reserve(home: Path, name: str) -> None:
    if not is_private(home, name):
        try:
            _marker(home, name).parent.mkdir(exist_ok=True)
            _marker(home, name).touch()
        except OSError as error:
            raise StoreError(f"Cannot keep that name off the record: {error.strerror}. Leave the name out.") from error


def _marker(home: Path, name: str) -> Path:
    return home / "private" / hashlib.sha256(name.encode(errors="replace")).hexdigest()[:16]
