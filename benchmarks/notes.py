"""What importing notes costs again, and how its memory grows with a file: python -m benchmarks.notes"""

import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from hitherto import Memory
from hitherto.memory.importers.storing.tally import Tally
from hitherto.memory.transfer.watching import Watcher

NOTES, PARAGRAPHS, WATCHED = 1000, 10, 5000
CHANCE = random.Random(1)
WORDS = ["".join(CHANCE.choices("etaoinshrdlucmfw", k=CHANCE.randint(2, 9))) for _ in range(5000)]


def section() -> str:
    return f"## {CHANCE.choice(WORDS)}\n\n{' '.join(CHANCE.choices(WORDS, k=80))}\n\n"


def seconds(memory: Memory, folder: Path) -> float:
    started = time.perf_counter()
    list(memory.transfers.load(folder, Tally()))
    return time.perf_counter() - started


def idle_watch(scratch: Path) -> tuple[float, float]:
    """The CPU seconds of one look at unchanged notes: by the watcher, and by an import."""
    for number in range(WATCHED):
        (path := scratch / "vault" / str(number % 50) / f"{number}.md").parent.mkdir(parents=True, exist_ok=True)
        path.write_text(section())
    with Memory(scratch / "watching", one_shot=True) as memory:
        watcher = Watcher(memory.db, [scratch / "vault"])
        while watcher.step():
            pass
        started = time.process_time()
        for _ in range(10):
            watcher.step()
        watched = time.process_time()
        list(memory.transfers.load(scratch / "vault", Tally()))
        return (watched - started) / 10, time.process_time() - watched


def peak(scratch: Path, megabytes: int) -> float:
    with (path := scratch / f"{megabytes}.md").open("w") as file:
        while file.tell() < megabytes * 1e6:
            file.write(section())
    command = [sys.executable, "-m", "hitherto", "--home", f"{path}.home", "import", str(path), "--no-embed"]
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        raise SystemExit("The import failed.")
    return usage.ru_maxrss / 1024


def main() -> None:
    with tempfile.TemporaryDirectory() as made:
        small, large = peak(scratch := Path(made), 2), peak(scratch, 20)
        print(f"one note of 2 MB and of 20 MB: peaks of {small:.0f} and {large:.0f} MB, ratio {large / small:.2f}")
        (folder := scratch / "notes").mkdir()
        for number in range(NOTES):
            (folder / f"{number}.md").write_text("".join(section() for _ in range(PARAGRAPHS)))
        with Memory(scratch / "home", one_shot=True) as memory:
            first, again = seconds(memory, folder), seconds(memory, folder)
        print(f"{NOTES:,} notes: {first:.1f} s, and {again:.2f} s unchanged, ratio {again / first:.3f}")
        idle, whole = idle_watch(scratch)
        print(f"{WATCHED:,} watched notes: an idle look takes {idle:.3f} CPU s, {idle / whole:.3f} of an import's")


if __name__ == "__main__":
    main()
