"""Many users' spaces in one process."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from hitherto import InputError, Spaces


def open_files():
    return len(os.listdir("/dev/fd"))  # noqa: PTH208


@pytest.mark.skipif(os.name == "nt", reason="counts file descriptors")
def test_threads_and_files_stay_bounded_and_no_user_sees_another(home):
    def visit(number):
        with spaces.open(f"user-{number}") as memory:
            memory.save(f"My berth is number {number + 100}")
            return [hit.text for hit in memory.recall("Which berth is mine?")]

    with Spaces(home, most_open=2) as spaces, ThreadPoolExecutor(4) as pool:
        list(pool.map(visit, range(4)))
        files, threads = open_files(), threading.active_count()
        assert list(pool.map(visit, range(14))) == [[f"My berth is number {n + 100}"] for n in range(14)]
        assert open_files() <= files + 8 and threading.active_count() <= threads


def test_a_space_in_use_is_not_closed_for_another(home):
    def other():
        with spaces.open("bo") as memory:
            return memory.facts()

    with Spaces(home, most_open=1) as spaces, ThreadPoolExecutor(1) as pool:
        with spaces.open("ada") as memory:
            waiting = pool.submit(other)
            with pytest.raises(TimeoutError):
                waiting.result(0.2)
            assert memory.save("I row").text == "I row"
        assert waiting.result(30) == []
        with pytest.raises(InputError, match="owner's own"), spaces.open("Default"):
            pass
