"""Keep a store of today's format, with its export, for every later release to open: python -m tests.stores.make

Run it once for each new step in migrations/. The files of a released format are never made again.
"""

import json
import tempfile
from datetime import date, datetime
from pathlib import Path

from support.fake_anthropic import Say
from support.rig import Rig

HERE = Path(__file__).parent
FILLER = "The garden needs water, and the trains along the coast were late again this morning. " * 8


def contents(memory):
    """What a user can see of a store, as JSON."""

    def said(session):
        return [
            [m.id, m.role, m.content, m.speaker, m.origin, m.at.timestamp()] for m in memory.session(session).messages()
        ]

    def versions(fact):
        return [[f.id, f.key, f.text, f.pinned, f.source, f.valid_from.timestamp()] for f in memory.history(fact.id)]

    return {
        "facts": [versions(fact) for fact in memory.facts()],
        "sessions": {session: said(session) for session in ("main", "旅行")},
        "digests": [memory.get(item).text for item in memory.db.column("SELECT id FROM digests ORDER BY id")],
        "todos": [str(todo) for todo in memory.todos.unfinished()],
        "plan": memory.session().journal.plan(),
        "steps": memory.db.value("SELECT count(*) FROM steps"),
        "tombstones": memory.db.column("SELECT id FROM tombstones ORDER BY id"),
    }


def live_in(rig):
    memory, agent = rig.memory, rig.agent
    memory.save("I live in Lisbon", key="home_city", valid_from=datetime(2023, 1, 1))
    memory.save("I live in Berlin", key="home_city", valid_from=datetime(2025, 5, 1), pinned=True)
    memory.session("旅行").append({"role": "user", "content": "我的护照下个月到期。"}, speaker="小明")
    rig.api.script += [Say(calls=[("save_memory", {"value": "The boat is called Tern"})]), Say("Noted.")]
    turn = agent.run("We decided to name the boat Tern.").turn
    memory.session().journal.set_plan("1. Paint the hull", source=turn)
    memory.todos.add("Buy paint", due=date(2027, 1, 1), source=turn)
    private = agent.run("Something private").turn
    for i in range(10):
        agent.run(f"{FILLER} ({i})")
    memory.forget(private)
    agent.run("That is all for today.")
    memory.semantic.catch_up()


def main():
    with tempfile.TemporaryDirectory() as home, Rig(Path(home), 4000) as rig:
        live_in(rig)
        db = rig.memory.db
        stem = HERE / db.value("SELECT max(name) FROM _sqlite_migrations")
        rig.memory.transfers.backup(stem.with_suffix(".db"))
        with stem.with_suffix(".jsonl").open("w", encoding="utf-8", newline="") as file:
            rig.memory.transfers.export(file)
        stem.with_suffix(".json").write_text(json.dumps(contents(rig.memory), ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    main()
