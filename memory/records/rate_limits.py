"""How often each tool was called lately. The count is stored, so that it holds across sessions and processes."""

import time

from hitherto.memory.storage.database import Database


def admit(db: Database, tool: str, per_minute: int) -> bool:
    """Count a call and return True, or return False if it would exceed the rate limit."""
    with db.write():
        now = time.time()
        recent = [then for then in db.get(f"rate:{tool}", []) if 0 <= now - then < 60]
        if len(recent) < per_minute:
            db.put(f"rate:{tool}", [*recent, now])
    return len(recent) < per_minute
