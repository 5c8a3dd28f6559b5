"""Replay conversations through `Agent`, then ask their questions: python -m benchmarks.replay FILE...

The first speaker's messages are typed by the user, and a different speaker's next message is the model's reply.
Every seventh turn has tool calls, and the agent is restarted five times in each history. Each question is asked of a
copy of the store, or it would be remembered and compete with the evidence for the next.
"""

import argparse
import json
import statistics
import tempfile
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

from support.fake_anthropic import Say
from support.rig import Rig

RESTARTS = 5
History = dict[str, Any]


def turns_of(history: History) -> Iterator[tuple[datetime, str, str]]:
    """Each turn's time, what the user says and the reply."""
    for session in history["sessions"]:
        waiting = list(session["messages"])
        while waiting:
            said = waiting.pop(0)
            reply = waiting.pop(0) if waiting and waiting[0]["speaker"] != said["speaker"] else None
            yield datetime.fromisoformat(session["at"]), _spoken(said), _spoken(reply) if reply else "OK."


def replay(rig: Rig, history: History) -> list[float]:
    """For each question, the share of its evidence messages that were in the prompt."""
    turns = list(turns_of(history))
    for i, (at, said, reply) in enumerate(turns, 1):
        if i % 7 == 0:
            calls = [
                ("fetch", {"topic": "ledger", "lines": 400 if i % 49 == 0 else 3}),
                ("recall_memory", {"query": said}),
            ]
            rig.api.script.append(Say(calls=calls))
        rig.api.script.append(Say(reply))
        rig.agent.run(said, at=at)
        if i in {len(turns) * n // RESTARTS for n in range(1, RESTARTS + 1)}:
            rig.restart()
    texts = {m["id"]: " ".join(m["text"].split()) for session in history["sessions"] for m in session["messages"]}
    shares = []
    for question in history["questions"]:
        at = datetime.fromisoformat(question["asked_at"] or history["sessions"][-1]["at"])
        prompt = rig.prompt_aside(question["question"], at=at)
        shares.append(statistics.mean(texts[label] in prompt for label in question["evidence"]))
    return shares


def _spoken(message: dict[str, str]) -> str:
    named = message["speaker"] not in ("user", "assistant")
    return f"{message['speaker']}: {message['text']}" if named else message["text"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--budget", type=int, default=4000)
    options = parser.parse_args()
    faults = 0
    for path in options.files:
        shares, sizes, rejected = [], [], 0
        for history in json.loads(path.read_text("utf-8")):
            with tempfile.TemporaryDirectory() as home, Rig(Path(home), options.budget) as rig:
                shares += replay(rig, history)
            sizes += rig.api.sizes
            rejected += len(rig.api.rejected)
        over = sum(size > options.budget for size in sizes)
        faults += rejected + over
        print(f"{path.name}: {len(sizes):,} requests, {rejected} rejected, {over} over budget, largest {max(sizes):,}")
        print(f"  {len(shares)} questions: {statistics.mean(shares):.1%} of the evidence was in the prompt, whole;")
        print(f"  some of it for {statistics.mean(share > 0 for share in shares):.1%} of the questions")
    raise SystemExit(bool(faults))


if __name__ == "__main__":
    main()
