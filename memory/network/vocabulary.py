"""GPT-2's vocabulary, for counting tokens. It is downloaded once, and then read from a copy that loads quickly."""

import logging
import threading
from contextlib import suppress
from itertools import count
from pathlib import Path

from hitherto.memory.cache import cache_folder, read_cache, write_cache
from hitherto.memory.network import hub

Ranks = dict[bytes, int]
# tiktoken's own host is out of many users' reach and has no timeout, so the vocabulary comes from the model hub.
REPOSITORY = "openai-community/gpt2"
DOWNLOAD_SECONDS = 15
_FILES = ("merges.txt", "vocab.json")
logger = logging.getLogger(__name__)


def ranks() -> Ranks | None:
    """Each token's rank, or None if the vocabulary is not here and cannot be fetched in time."""
    if copy := read_cache(copy_path()):
        return dict(zip(map(bytes.fromhex, copy.decode().split()), count()))
    fetched: list[Ranks] = []
    fetching = threading.Thread(target=_fetch, args=(fetched,), daemon=True)
    is_here = all(hub.is_cached(REPOSITORY, name) for name in _FILES)
    fetching.start()
    # A hub that hangs is waited for once. Later starts leave the download to go on behind them.
    fetching.join(DOWNLOAD_SECONDS if is_here or not hub.hang_mark().exists() else 0)
    if fetched:
        return fetched[0]
    with suppress(OSError):
        hub.hang_mark().parent.mkdir(parents=True, exist_ok=True)
        hub.hang_mark().touch()
    return None


def copy_path() -> Path:
    return cache_folder() / "gpt2-tokens.txt"


def _fetch(fetched: list[Ranks]) -> None:
    from tiktoken.load import data_gym_to_mergeable_bpe_ranks

    try:
        merges, vocabulary = (hub.cached_file(REPOSITORY, name) for name in _FILES)
        found = data_gym_to_mergeable_bpe_ranks(merges, vocabulary)
    except Exception:  # any failure of the network or the cache has the same remedy
        logger.debug("Loading %s failed", REPOSITORY, exc_info=True)
        return
    write_cache(copy_path(), "\n".join(token.hex() for token in sorted(found, key=found.__getitem__)).encode())
    fetched.append(found)
