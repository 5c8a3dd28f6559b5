"""Time and peak memory of importing a small and a ten times larger ChatGPT export: python -m benchmarks.importing"""

import argparse
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any


def conversation(number: int, words: list[str], weights: list[float], chance: random.Random) -> dict[str, Any]:
    """Twenty messages of made-up words, with the bookkeeping that a real export has around each."""
    mapping = {}
    for i in range(20):
        text = " ".join(chance.choices(words, cum_weights=weights, k=(25, 200)[i % 2]))
        message = {
            "id": (key := f"{number:012}-{i:023}"),
            "author": {"role": ("user", "assistant")[i % 2], "name": None, "metadata": {}},
            "create_time": 1.7e9 + number * 600 + i,
            "content": {"content_type": "text", "parts": [text]},
            "status": "finished_successfully",
            "metadata": {"model_slug": "model", "request_id": key, "finish_details": {"type": "stop"}},
            "recipient": "all",
        }
        mapping[key] = {"id": key, "message": message, "parent": f"{number:012}-{i - 1:023}", "children": []}
    return {"id": str(number), "title": f"Conversation {number}", "current_node": key, "mapping": mapping}


def write_export(path: Path, megabytes: int) -> None:
    chance = random.Random(1)
    words = ["".join(chance.choices("etaoinshrdlucmfw", k=chance.randint(2, 9))) for _ in range(30_000)]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    with path.open("w") as file:
        for number in itertools.takewhile(lambda _: file.tell() < megabytes * 1e6, itertools.count()):
            file.write(("," if number else "[") + json.dumps(conversation(number, words, weights, chance)))
        file.write("]")


def measure(megabytes: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as scratch:
        write_export(path := Path(scratch, "conversations.json"), megabytes)
        started = time.perf_counter()
        process = subprocess.Popen(
            [sys.executable, "-m", "hitherto", "--home", f"{scratch}/home", "import", path, "--no-embed"]
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds, peak = time.perf_counter() - started, usage.ru_maxrss / 1024
        if status:
            raise SystemExit("The import failed.")
    print(
        f"{megabytes} MB: {seconds:.1f} s ({usage.ru_utime + usage.ru_stime:.1f} s of CPU), peak {peak:.0f} MB",
        flush=True,
    )
    return seconds, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=50, help="the size of the smaller export")
    size = parser.parse_args().megabytes
    small, large = measure(size), measure(size * 10)
    print(f"time ratio {large[0] / small[0]:.1f}, memory ratio {large[1] / small[1]:.2f}")


if __name__ == "__main__":
    main()
