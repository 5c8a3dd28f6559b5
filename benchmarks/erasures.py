"""Random erasures in a lived-in store, checked both ways: python -m benchmarks.erasures FILE...

No byte of the target may stay in any file, and nothing that the preview did not list may change.
"""

import argparse
import json
import random
import re
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from benchmarks.soak import chatter
from hitherto import Agent, Erasure, Memory
from hitherto.memory.records import digests, frames
from support.disk import on_disk
from support.fake_anthropic import Say, check_messages, text_in
from support.rig import Rig

SESSIONS = ("main", "travel", "工作")
SPELLINGS = ("{} {} {}", "{}{}{}", "{}-{}-{}", "**{} {} {}**")
NAMES = ("Ottokar", "Zéphyrine", "欧阳靖雯", "Wolfgarde", "Quirinus", "司徒岚")


def digest(body: dict) -> Say:
    """A digest whose notes quote some lines. One in three does not say which, as an old digest would not."""
    lines = re.findall(r"^(\d+)\. \w+ [\d-]+ user: (.{12,60})", text_in(body), re.MULTILINE)[::2][:6]
    notes = [{"subject": "", "text": text, "closed": False, "sources": [int(n)] * (int(n) % 3)} for n, text in lines]
    return Say(json.dumps({"summary": "Talk.", "entities": notes, "decisions": [], "tasks": [], "figures": []}))


def live(rig: Rig, talk: Iterator[str], chance: random.Random, turns: int) -> list[tuple[dict, list[str]]]:
    """Talk, with people and passport numbers planted in it. Returns each way to forget one, and its spellings."""
    rig.api.digest = digest
    agents = [Agent(rig.memory, session=name, budget=rig.budget) for name in SESSIONS]
    numbers = [[str(chance.randrange(100, 999)) for _ in range(3)] for _ in NAMES]
    for turn in range(turns):
        said, reply, which = next(talk), next(talk), turn // 5 % len(NAMES)
        number = [chance.choice(SPELLINGS).format(*numbers[which]) for _ in range(2)]
        if turn < len(NAMES):
            said = f"My document {turn} has the number {SPELLINGS[0].format(*numbers[turn])}"
            rig.api.script.append(Say(calls=[("save_memory", {"value": said, "key": f"document_{turn}"})]))
        elif turn % 5 == 0:
            said, reply = f"{said} {NAMES[which]} says so.", f"Give {NAMES[which]} my regards. {reply}"
        elif turn % 7 == 0:
            said, reply = f"{said} (ref: {number[0]})", f"{reply} It is {number[1]}."
        elif turn % 9 == 0:
            rig.api.script.append(Say(calls=[("recall_memory", {"query": f"{NAMES[which]} document number"})]))
        rig.api.script.append(Say(reply))
        chance.choice(agents).run(said)
    people = [({chance.choice(["about", "matching"]): name}, [name]) for name in NAMES]
    spelt = [[spelling.format(*number) for spelling in SPELLINGS] for number in numbers]
    return people + [({"target": f"document_{i}"}, spelt[i]) for i in range(len(NAMES))]


def state(memory: Memory) -> dict[str, object]:
    messages = [
        message
        for session in memory.views.conversations.latest()
        for message in memory.session(session.name).messages()
    ]
    notes = [note for item in memory.db.column("SELECT id FROM digests") for note in memory.notes(item)]
    facts = [version for fact in memory.facts() for version in memory.history(fact.id)]
    return {item.id: item for item in (*messages, *notes, *facts)}


def windows(memory: Memory) -> dict[str, list]:
    return {name: memory.views.requests.in_full(name, 4000).messages for name in SESSIONS}


def faults_of(memory: Memory, what: dict, spellings: list[str], totals: Counter[str]) -> Iterator[str]:
    before, shown, noted = state(memory), windows(memory), _noted(memory)
    preview = memory.forget(**what, dry_run=True)
    pending = memory.forget(**what, expect=preview).pending
    after, listed = state(memory), _listed(preview)
    totals.update(erasures=1, listed=len(listed), related=len(preview.related), unchanged=len(before) - len(listed))
    for text in spellings:
        if files := on_disk(memory.path, text):
            yield f"{what}: {text!r} is still in {', '.join(files)}{', and the scrub is pending' * pending}"
    for item, was in before.items():
        sourced = getattr(was, "sources", None) or getattr(getattr(was, "note", None), "sources", None)
        same = getattr(after.get(item), "text", None) == was.text if sourced else after.get(item) == was
        if same == (item in listed):
            yield f"{what}: {item} {'was listed, and stayed' if same else 'changed, and was not listed'}"
    for word in [what[way] for way in ("about", "matching") if way in what]:
        strangers = [m for m in (*preview.messages, *preview.copies) if m.is_users and word not in m.text + m.preface]
        yield from (f"{what}: {message.id} does not have the word" for message in strangers)
    touched = {item.session for item in before.values() if item.id in listed and hasattr(item, "session")}
    for name, now in windows(memory).items():
        if now:
            check_messages(now)
        if name not in touched and now != shown[name]:
            yield f"{what}: the window of {name} changed"
    yield from (f"{what}: the note {item} left its window" for item in noted - listed - _noted(memory))


def run(talk: Iterator[str], chance: random.Random, turns: int, messages: int, totals: Counter[str]) -> list[str]:
    with tempfile.TemporaryDirectory() as home, Rig(Path(home), 4000) as rig:
        targets = live(rig, talk, chance, turns)
        chance.shuffle(targets)
        faults = [fault for what, spellings in targets for fault in faults_of(rig.memory, what, spellings, totals)]
        for _ in range(messages):
            said = [m for m in state(rig.memory).values() if getattr(m, "is_users", False) and "[erased]" not in m.text]
            message = chance.choice(sorted(said, key=lambda m: len(m.text))[len(said) // 2 :])
            faults += faults_of(rig.memory, {"target": message.id}, [message.text], totals)
        faults += faults_of(rig.memory, {"target": SESSIONS[1]}, [], totals)
        return faults + [check.finding for check in rig.memory.health.in_full() if not check.ok]


def _listed(preview: Erasure) -> set[str]:
    kinds = (preview.facts, preview.messages, preview.copies, preview.recalled_in, preview.notes)
    return {item.id for items in kinds for item in items}


def _noted(memory: Memory) -> set[str]:
    return {note.id for name in SESSIONS for note in digests.notes(memory.db, frames.latest(memory.db, name).notes)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--turns", type=int, default=150)
    options, totals, faults = parser.parse_args(), Counter[str](), []
    for seed, file in enumerate(options.files):
        faults += run(chatter([file], chance := random.Random(seed)), chance, options.turns, 10, totals)
    print(*faults, f"{len(faults)} faults; {dict(totals)}", sep="\n")
    raise SystemExit(bool(faults))


if __name__ == "__main__":
    main()
