"""How well a real model learns an invented year: python -m benchmarks.learning first|second

The chat is replayed against the fake server. Learning and digests go to the digest model that your environment names.
Patterns give a first score, and all that was learned is printed, for a reader to judge what patterns cannot.
"""

import argparse
import re
import tempfile
import tomllib
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

from hitherto import Agent
from hitherto.agent.digest_writer import digest_writer
from hitherto.agent.ledger import Ledger
from hitherto.library.model_learning import ModelLearning
from hitherto.library.providers import connect, digest_model_for, require_model
from hitherto.memory.records import facts
from hitherto.settings import load
from support.fake_anthropic import Say, text_in
from support.rig import Rig

LIVES = Path(__file__).with_name("lives")


def sittings(name: str) -> Iterator[tuple[datetime, list[tuple[str, str]]]]:
    for block in (LIVES / f"{name}.txt").read_text("utf-8").split("\n@ ")[1:]:
        when, *lines = block.strip().splitlines()
        yield datetime.fromisoformat(when), [(u[2:], a[2:]) for u, a in zip(lines[::2], lines[1::2], strict=True)]


def has(pattern: str, texts: list[str]) -> bool:
    return any(re.search(pattern, text, re.IGNORECASE) for text in texts)


def report(measure: str, results: dict[str, bool]) -> None:
    missed = [name for name, passed in results.items() if not passed]
    print(f"{measure}: {len(results) - len(missed)} of {len(results)}", *missed, sep="\n  missed: ")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("life", choices=["first", "second"])
    parser.add_argument("--every", type=int, default=1, help="sittings between two runs of learning")
    options, settings = parser.parse_args(), load()
    require_model(settings)
    model = connect(digest_model_for(settings.model, settings), settings)
    truth = tomllib.loads((LIVES / f"{options.life}.toml").read_text("utf-8"))
    with tempfile.TemporaryDirectory() as home, Rig(Path(home), settings.budget) as rig:
        memory, year, dropped = rig.memory, list(sittings(options.life)), 0
        for number, (at, turns) in enumerate(year, 1):
            agent = Agent(memory, session=f"half-{(at.month - 1) // 6}")
            for minute, (said, reply) in enumerate(turns):
                rig.api.script.append(Say(reply))
                agent.run(said, at=at + timedelta(minutes=minute))
            if number % options.every == 0 or number == len(year):
                dropped += sum(
                    done.dropped for done in list(ModelLearning(memory, settings, model).read_all(["new"]))[-1:]
                )
        costs = dict(map(tuple, memory.db.rows("SELECT kind, total(cost) FROM usage GROUP BY kind")))
        learned = list(facts.where(memory.db, "origin = 'learned' ORDER BY seq"))
        for fact in learned:
            ended = f" to {fact.valid_to:%Y-%m-%d}" if fact.valid_to else ""
            print(f"{fact.kind} {fact.on or fact.valid_from.date()}{ended} {fact.key or ''} {fact.about}: {fact.text}")
        ever, now = [fact.text for fact in learned], [fact.text for fact in memory.facts()]
        print(f"\n{len(learned)} learned, {dropped} dropped by the checks")
        report("Lasting facts learned", {pattern: has(pattern, ever) for pattern in truth["lasting"]})
        report("Traps avoided", {pattern: not has(pattern, ever) for pattern in truth["never"]})
        report("Changes right", {new: has(new, now) and not has(old, now) for new, old in truth["changed"]})

        def first_request(text: str) -> list[str]:
            Agent(memory, private=True).run(text)
            return [text_in(rig.api.requests[-1])]

        report("Advice that is informed", {text: has(needed, first_request(text)) for text, needed in truth["advice"]})
        report(
            "Nothing private", {text: not has(truth["private"], first_request(text)) for text in truth["impersonal"]}
        )
        print(f"Learning cost ${costs['learn']:.4f}, {costs['learn'] / costs['model']:.1%} of the chat's\n")
        for session in map(memory.session, ("half-0", "half-1")):
            writer = digest_writer(model, Ledger(session, ""), settings.budget)
            session.journal.prompter(settings.budget).compact(writer, last_turn_only=True)
            print(*(f"{each.text} {len(each.note.sources)}" for each in session.journal.current_notes()), sep="\n")


if __name__ == "__main__":
    main()
