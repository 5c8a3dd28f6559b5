"""One very long conversation against the strict fake: python -m benchmarks.soak [--chatter FILE...]

It has both languages, parallel and oversized tool results, injected failures and restarts. The model-labelled facts
are each said once and never saved, then asked for in other words. Recall was tuned on one file of them, and not on the
other.
"""

import argparse
import csv
import itertools
import json
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from hitherto import HithertoError
from support.fake_anthropic import Fail, Say
from support.rig import Rig

FACTS = {"tuned on": "soak_facts.tsv", "unseen": "soak_facts_unseen.tsv"}
FAILURES = (Fail(429), Fail(529), *(Say("Half a", fault=fault) for fault in ("error_event", "drop", "early_end")))
_ENGLISH = ("The bus |The market |The meeting ", "was late |felt long |went well |got loud ", "today.|again.|somehow.")
_CHINESE = (
    "今天|昨天下午|这个周末|刚才",
    "公交车|菜市场|部门例会|那个节目",
    "又晚了。|挺热闹的。|还算顺利。|有点无聊。",
)


@dataclass
class Outcome:
    troubled_turns: int = 0
    failed_turns: int = 0  # on purpose: more failures in a row than there are retries
    wedged_turns: int = 0


def planted_facts() -> list[dict[str, str]]:
    facts = []
    for category, name in FACTS.items():
        with Path(__file__).with_name(name).open(encoding="utf-8") as file:
            facts += [row | {"category": category} for row in csv.DictReader(file, delimiter="\t")]
    return facts


def chatter(files: Sequence[Path], chance: random.Random) -> Iterator[str]:
    """Small talk: the messages of the given conversation files in turn, or else made-up sentences."""
    sessions = [s for path in files for history in json.loads(path.read_text("utf-8")) for s in history["sessions"]]
    chance.shuffle(sessions)
    yield from itertools.cycle(m["text"] for session in sessions for m in session["messages"] if m["text"].strip())
    while True:
        language = chance.choice((_ENGLISH, _CHINESE))
        yield " ".join(
            "".join(chance.choice(part.split("|")) for part in language) for _ in range(chance.randint(1, 8))
        )


def script_turn(rig: Rig, talk: Iterator[str], chance: random.Random) -> None:
    rig.api.script.clear()
    if (roll := chance.random()) < 0.15:
        sizes = [3000 if roll < 0.005 else 2, *chance.choices([1, 5, 40], k=chance.randrange(3))]
        calls = [("fetch", {"topic": f"ledger {i}", "lines": lines}) for i, lines in enumerate(sizes)]
        rig.api.script.append(Say(calls=calls + [("recall_memory", {"query": next(talk)[:200]})] * (roll > 0.1)))
    rig.api.script.append(Say(next(talk)))


def converse(rig: Rig, said: Sequence[str], talk: Iterator[str], chance: random.Random, faults: float) -> Outcome:
    """Take a turn for each of `said`, where an empty one is small talk."""
    outcome = Outcome()
    for text in said:
        text = text or next(talk)
        script_turn(rig, talk, chance)
        fatal = chance.random() < faults / 10
        failures = FAILURES[:2] * 5 if fatal else chance.sample(FAILURES, int(chance.random() < faults))
        place = chance.randrange(len(rig.api.script))
        for failure in failures:
            rig.api.script.insert(place, failure)
        outcome.troubled_turns += bool(failures)
        try:
            rig.agent.run(text)
        except HithertoError:
            outcome.failed_turns += fatal
            outcome.wedged_turns += not fatal
        if chance.random() < 0.004 + faults / 20:
            rig.restart()
    return outcome


def with_facts(turns: int, facts: Sequence[dict[str, str]], chance: random.Random) -> list[str]:
    said = [fact["said"] for fact in facts] + [""] * (turns - len(facts))
    chance.shuffle(said)
    return said


def facts_in_prompt(rig: Rig, facts: Sequence[dict[str, str]]) -> list[bool]:
    return [fact["said"] in rig.prompt_for(fact["asked"]) for fact in facts]


def repeated_share(rig: Rig) -> float:
    sql = "SELECT 1.0 * sum(cache_read_tokens) / sum(input_tokens) FROM steps WHERE kind = 'model'"
    return float(rig.memory.db.value(sql))


def compare(name: str, rigs: Sequence[Rig], rounds: int, work: Callable[[Rig, int], object]) -> None:
    """Time the same work on an early and a late store, turn about, less the fake's own time."""
    seconds: list[list[float]] = [[], []]
    for i, (side, rig) in itertools.product(range(rounds), enumerate(rigs)):
        started = time.perf_counter() - rig.api.seconds
        work(rig, i)
        seconds[side].append(time.perf_counter() - rig.api.seconds - started)
    early, late = map(statistics.median, seconds)
    print(f"{name}: {early * 1000:.0f} ms early, {late * 1000:.0f} ms late, ratio {late / early:.2f}", flush=True)


def compare_times(rigs: Sequence[Rig], talk: Iterator[str]) -> None:
    lines = [next(talk) for _ in range(300)]

    def turn(rig: Rig, i: int) -> None:
        script_turn(rig, itertools.repeat(lines[-i]), random.Random(i))
        rig.agent.run(lines[i])

    def command(rig: Rig, i: int) -> None:
        ask = [sys.executable, "-m", "hitherto", "ask", "--", lines[i]]
        subprocess.run(ask, env=rig.environment, stdin=subprocess.DEVNULL, capture_output=True, check=True)

    compare("own time per turn", rigs, 300, turn)
    compare("resume in a running process, to the first reply", rigs, 9, lambda rig, i: (rig.restart(), turn(rig, i)))
    compare("resume in a new process, to its exit", rigs, 5, command)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=10_000)
    parser.add_argument("--chatter", type=Path, nargs="*", default=[])
    options = parser.parse_args()
    chance, facts = random.Random(1), planted_facts()
    talk, said, tenth = chatter(options.chatter, chance), with_facts(options.turns, facts, chance), options.turns // 10
    with tempfile.TemporaryDirectory() as scratch:
        with Rig(Path(scratch, "late"), 4000) as rig:
            outcomes = [converse(rig, said[:tenth], talk, chance, 0.02)]
            rig.memory.close()
            shutil.copytree(rig.home, Path(scratch, "early"))
            rig.restart()
            outcomes.append(converse(rig, said[tenth:], talk, chance, 0.02))
            print({name: sum(vars(outcome)[name] for outcome in outcomes) for name in vars(Outcome())})
            found = facts_in_prompt(rig, facts)
            print(f"{options.turns:,} turns, {rig.restarts} restarts, {len(rig.api.sizes):,} requests:", end=" ")
            print(f"{len(rig.api.rejected)} rejected, {rig.over_budget} over budget, largest {max(rig.api.sizes):,}")
            for category in FACTS:
                own = [hit for fact, hit in zip(facts, found, strict=True) if fact["category"] == category]
                print(f"facts in the prompt when asked, {category}: {sum(own)} of {len(own)}", flush=True)
            print(*(f"  missed: {fact['asked']}" for fact, hit in zip(facts, found, strict=True) if not hit), sep="\n")
            with Rig(Path(scratch, "early"), 4000) as early:
                compare_times([early, rig], talk)
        with Rig(Path(scratch, "default"), 32_000) as rig:
            converse(rig, [""] * tenth, talk, chance, 0)
            print(f"at 32,000, over {tenth:,} turns: {repeated_share(rig):.1%} of prompt tokens repeat the prefix")


if __name__ == "__main__":
    main()
