"""What the assistant and its tools wrote while something was in the model's window, and so may repeat it."""

from collections.abc import Iterator, Mapping, Sequence, Set
from itertools import pairwise

from hitherto.memory.messages import Message
from hitherto.memory.records import frames, log
from hitherto.memory.records.frames import Frame
from hitherto.memory.storage.database import ANY, Database, listed


def replies(db: Database, said: Mapping[str, Sequence[int]], ids: Set[str]) -> Iterator[Message]:
    """The replies that could see a message in `said`, given by session and seq, or a fact or note in `ids`."""
    notes = set(db.column(f"SELECT seq FROM notes WHERE id IN {ANY}", listed(ids)))
    for session in {*said, *db.column("SELECT DISTINCT session FROM frames")}:
        stored = db.column("SELECT seq FROM frames WHERE session = ? ORDER BY seq", session)
        for frame, following in pairwise([Frame(), *(frames.get(db, seq) for seq in stored), Frame(settled=log.END)]):
            first, last = frame.settled + 1, following.settled
            if ids.isdisjoint(frame.profile) and notes.isdisjoint(frame.notes):
                first = max(first, min((seq for seq in said.get(session, ()) if seq >= frame.first), default=log.END))
            yield from (message for message in log.between(db, session, first, last) if not message.is_users)
