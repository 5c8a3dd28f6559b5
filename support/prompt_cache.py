"""The Messages API's prompt cache: it is written only at a breakpoint, and an entry expires unless it is read."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator
from typing import Any

LIFETIMES = {"5m": 300, "1h": 3600}  # seconds
LEAST = 512  # tokens of a prompt that can be cached
LOOKBACK = 20  # messages before a breakpoint in which an earlier entry is looked for


class PromptCache:
    """Only the top-level `cache_control` is modelled, which puts one breakpoint at the end of the request."""

    def __init__(self) -> None:
        self.clock: Callable[[], float] = time.monotonic
        self._entries: dict[str, tuple[float, str, int]] = {}  # by prefix: its last use, its ttl and its tokens

    def usage(self, body: dict[str, Any], tokens: int) -> dict[str, Any]:
        """The input side of a reply's `usage`, for a request of so many tokens."""
        if "cache_control" not in body or tokens < LEAST:
            return {"input_tokens": tokens}
        now, ttl, prefixes = self.clock(), body["cache_control"].get("ttl", "5m"), list(_prefixes(body))
        self._entries = {key: each for key, each in self._entries.items() if now - each[0] < LIFETIMES[each[1]]}
        read = 0
        if hit := next((key for key in reversed(prefixes[-LOOKBACK:]) if key in self._entries), None):
            _, lifetime, read = self._entries[hit]
            self._entries[hit] = (now, lifetime, read)
        self._entries.setdefault(prefixes[-1], (now, ttl, tokens))
        return {
            "input_tokens": 0,
            "cache_read_input_tokens": read or None,
            "cache_creation_input_tokens": tokens - read,
            "cache_creation": {f"ephemeral_{each}_input_tokens": (tokens - read) * (each == ttl) for each in LIFETIMES},
        }


def _prefixes(body: dict[str, Any]) -> Iterator[str]:
    """A hash of the request up to the end of each message."""
    so_far = hashlib.sha256(
        json.dumps([body.get(part) for part in ("model", "tools", "system", "tool_choice")]).encode()
    )
    for message in body["messages"]:
        so_far.update(json.dumps(message, sort_keys=True).encode())
        yield so_far.hexdigest()
