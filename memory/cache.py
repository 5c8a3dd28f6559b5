"""The user's cache folder, for files that all stores share and that can be made again."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from platformdirs import user_cache_path


def cache_folder() -> Path:
    return user_cache_path("hitherto", appauthor=False)


def write_cache(path: Path, content: bytes) -> None:
    """Write a file whole or not at all. A cache that cannot be written only makes the next time slower."""
    partial = path.with_suffix(f".{os.getpid()}-{threading.get_ident()}")
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        partial.write_bytes(content)
        partial.replace(path)
