"""The user's cache folder, for files that all stores share and that can be made again."""

import hashlib
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    return user_cache_path("hitherto", appauthor=False)


def read_cache(path: Path) -> bytes | None:
    """What `write_cache` wrote, or None if it is missing or damaged."""
    with suppress(OSError):
        digest, _, content = path.read_bytes().partition(b"\n")
        if digest == _digest(content):
            return content
    return None


def write_cache(path: Path, content: bytes) -> None:
    """A cache that cannot be written only makes the next time slower. So does a write that is cut short."""
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(_digest(content) + b"\n" + content)


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
