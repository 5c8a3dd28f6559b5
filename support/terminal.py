"""A command in a terminal of its own."""

import os
import pty
import select
import subprocess
import time
from contextlib import contextmanager


@contextmanager
def in_terminal(*command):
    """Yields a function that waits until the terminal has shown a text. The command is killed afterwards."""
    ours, theirs = pty.openpty()
    shown = b""

    def wait_for(text):
        nonlocal shown
        deadline = time.monotonic() + 30
        while text.encode() not in shown:
            assert time.monotonic() < deadline, shown
            shown += os.read(ours, 9999) if select.select([ours], [], [], 0.1)[0] else b""

    env = os.environ | {"TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"}
    try:
        with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=env) as process:
            try:
                yield wait_for
            finally:
                process.kill()
    finally:
        os.close(ours), os.close(theirs)
