"""A prompt's hook against `python -c "import json, urllib.request"`, with a server running and without.

python -m benchmarks.hooks --cache FOLDER [--size N]

The store repeats an invented year, with its real vectors perturbed. A third of its conversations are one project's.
"""

import argparse
import json
import signal
import subprocess
import sys
from functools import partial
from pathlib import Path

from benchmarks.recall import invented, large
from benchmarks.timing import compare, in_turns
from hitherto import Memory
from hitherto.memory.records import projects

WARM_UP = 10


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--size", type=int, default=100_000)
    options = parser.parse_args()
    (folder := options.cache.absolute() / "project").mkdir(parents=True, exist_ok=True)
    (year := options.cache / "year.json").write_text(json.dumps([invented.year()]), "utf-8")
    trials, questions = large.material([year], options.cache)
    home, prompts = large.store(options.cache, trials, options.size), [each.text for each in questions[:70]]
    with Memory(home) as memory, memory.db.write():
        project = projects.register(memory.db, projects.Project.of(folder))
        memory.db.run("UPDATE sessions SET project = ? WHERE rowid % 3 = 0 AND kind = 'chat'", project)
        print(f"{memory.db.value('SELECT count(*) FROM messages'):,} messages")
    command = [sys.executable, "-m", "hitherto", "--home", str(home)]
    told: list[bool] = []
    late: list[bool] = []

    def hook(flags: list[str], prompt: str) -> None:
        event = {"hook_event_name": "UserPromptSubmit", "session_id": str(flags), "cwd": str(folder), "prompt": prompt}
        done = subprocess.run([*command, "hook", *flags], input=json.dumps(event), capture_output=True, text=True)
        late.append(bool(done.stderr))
        told.append(bool(done.stdout))

    def floor(_: str) -> None:
        subprocess.run([sys.executable, "-c", "import json, urllib.request"], check=True)

    with subprocess.Popen([*command, "serve", "--port", "0"], stdout=subprocess.PIPE, text=True) as server:
        try:
            assert server.stdout and server.stdout.readline()
            sides = {"hook": partial(hook, []), "--personal": partial(hook, ["--personal"]), "python": floor}
            print("With a server:")
            compare(in_turns(sides, prompts, WARM_UP))
        finally:
            server.send_signal(signal.SIGINT)
    print("Alone:")
    compare(in_turns({"hook": partial(hook, []), "python": floor}, prompts[:6], 1))
    print(f"{sum(told)} of {len(told)} prompts were given memories")
    print("Those that failed or ran out of time:", [number for number, failed in enumerate(late) if failed])


if __name__ == "__main__":
    main()
