"""Timing in which the sides take turns, so that a busy machine slows them all."""

import time
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np

Job = TypeVar("Job")


def timed(work: Callable[[Job], None], job: Job) -> float:
    started = time.perf_counter()
    work(job)
    return time.perf_counter() - started


def in_turns(sides: Mapping[str, Callable[[Job], None]], jobs: Sequence[Job], warm_up: int) -> dict[str, list[float]]:
    rounds = [{name: timed(work, job) for name, work in sides.items()} for job in jobs]
    return {name: [taken[name] for taken in rounds[warm_up:]] for name in sides}


def compare(seconds: Mapping[str, list[float]], percentile: int = 50) -> None:
    ours, *_ = figures = [np.percentile(taken, percentile) for taken in seconds.values()]
    for (name, taken), figure in zip(seconds.items(), figures, strict=True):
        print(
            f"{name:12} median {np.median(taken) * 1000:8.1f} ms   p95 {np.percentile(taken, 95) * 1000:8.1f} ms   "
            f"at p{percentile}: {figure / ours:.2f}× ours, and ours {ours / figure:.2f}× it"
        )
