"""One side of `unasked`, run as a script so that another checkout's hitherto can be the one on the path.

python first_request.py CACHE SET.json [BUDGET]    makes the stores, and with a budget prints JSON for each question
"""

import json
import secrets
import shutil
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from benchmarks.recall import sets
from hitherto import Agent, Memory
from hitherto.settings import load
from support.fake_anthropic import KEY, FakeAnthropic, count, text_in

IMPERSONAL = Path(__file__).with_name("impersonal.txt").read_text("utf-8").splitlines()
_OWN = "SELECT p.seq FROM messages m JOIN passages p ON p.item = m.id WHERE m.session = 'asking'"


def outcomes(trial: sets.Trial, budget: int, *, impersonal: bool) -> Iterator[dict[str, object]]:
    requests = [replace(trial.questions[0], text=text, evidence=frozenset(), kind="impersonal") for text in IMPERSONAL]
    with FakeAnthropic() as api, tempfile.TemporaryDirectory() as scratch:
        home = shutil.copytree(trial.home, Path(scratch, "home"))
        settings = load(home=home, anthropic_api_key=KEY, anthropic_base_url=api.url, model="claude-sonnet-5-6")
        with Memory(settings=settings, one_shot=True) as memory:
            agent = Agent(memory, session="asking", budget=budget)
            for question in [*trial.questions, *(requests if impersonal else ())]:
                for turn in question.text.split(" >> "):
                    agent.run(turn, at=question.now)
                sent, asked = text_in(api.requests.pop()), memory.session("asking").messages()[-2]
                found = sum(f"[{item}]" in sent for item in question.evidence) / (len(question.evidence) or 1)
                tokens = _tokens(asked.preface) - _tokens(asked.preface.partition("\n")[0])
                yield {"kind": question.kind, "found": found, "tokens": tokens, "question": question.text}
                _leave_no_trace(memory)


def _tokens(text: str) -> int:
    return count({"messages": [{"role": "user", "content": text}]})


def _leave_no_trace(memory: Memory) -> None:
    """Much quicker than an erasure, which would also take other messages with the same words."""
    with memory.db.write():
        memory.db.run(f"DELETE FROM keywords WHERE rowid IN ({_OWN})")
        memory.db.run(f"DELETE FROM passages WHERE seq IN ({_OWN})")
        memory.db.run("DELETE FROM sessions WHERE name = 'asking'")
        memory.db.put("passages", secrets.token_hex(8))


if __name__ == "__main__":
    for number, trial in enumerate(sets.conversations(Path(sys.argv[2]), Path(sys.argv[1]))):
        for outcome in outcomes(trial, int(sys.argv[3]), impersonal=number == 0) if sys.argv[3:] else ():
            print(json.dumps(outcome))
