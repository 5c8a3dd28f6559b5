"""What reaches the model unasked: each question opens a new session, and its first request is read.

python -m benchmarks.recall.unasked --cache FOLDER --before CHECKOUT [--chatter SET.json...] -- SET.json...
"""

import argparse
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import mean
from typing import Any

from benchmarks import soak
from benchmarks.recall import invented

ROOT = Path(__file__).parents[2]
DEFAULT_BUDGET, SOAK_BUDGET = 32_000, 4000
Outcomes = list[dict[str, Any]]


def run(checkout: Path, *arguments: object) -> bytes:
    script = [sys.executable, "-P", Path(__file__).with_name("first_request.py"), *map(str, arguments)]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (checkout, ROOT)))}
    return subprocess.run(script, env=environment, stdout=subprocess.PIPE, check=True).stdout


def row(name: str, sides: list[Outcomes], kind: str | None = None) -> str:
    asked = [[each for each in all_ if each["kind"] != "impersonal" and kind in (None, each["kind"])] for all_ in sides]
    impersonal = [[each for each in all_ if each["kind"] == "impersonal"] for all_ in sides]
    cells = [
        [f"{mean(each['found'] for each in some):.3f}" for some in asked],
        [f"{sum(each['found'] == 1 for each in some)}" for some in asked],
        [f"{mean(each['tokens'] for each in some):,.0f}" for some in asked],
        [f"{mean(each['tokens'] for each in some):,.0f}" for some in impersonal],
    ]
    return f"| {name} | {len(asked[0])} | {' | '.join(' → '.join(cell) for cell in cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--cache", type=Path, required=True, help="where the embedded stores are kept between runs")
    parser.add_argument(
        "--before", type=Path, help="an earlier checkout. It makes the stores, and ours migrates copies"
    )
    parser.add_argument("--chatter", type=Path, nargs="*", help="the small talk around the facts that are said once")
    options = parser.parse_args()
    checkouts = [options.before, ROOT] if options.before else [ROOT]

    def sides(path: Path, budget: int) -> list[Outcomes]:
        run(checkouts[0], options.cache, path)  # only makes the stores
        with ThreadPoolExecutor() as pool:
            outputs = pool.map(lambda checkout: run(checkout, options.cache, path, budget), checkouts)
        return [[json.loads(line) for line in output.splitlines()] for output in outputs]

    def written(name: str, history: object) -> Path:
        options.cache.mkdir(parents=True, exist_ok=True)
        (path := options.cache / f"{name}.json").write_text(json.dumps([history]), "utf-8")
        return path

    print("| Set | Questions | Share of the evidence | With all of it | Tokens | Tokens, impersonal |")
    for path in [written("year", invented.year()), *options.files]:
        print(row(path.stem, sides(path, DEFAULT_BUDGET)), flush=True)
    if options.chatter:
        outcomes = sides(written("said-once", invented.said_once(options.chatter)), SOAK_BUDGET)
        for kind in soak.FACTS:
            print(row(f"said once, {kind}", outcomes, kind))


if __name__ == "__main__":
    main()
