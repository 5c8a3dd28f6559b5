"""Python processes that start warm: each is a fork of one that has already loaded the libraries and the embedder.

A cold `hitherto ask` spends about five seconds on those. A fork is still a process of its own, with its caller's
streams, environment, folder and exit code. A test of start-up, or one that sends a signal, needs a cold one.
"""

import atexit
import gc
import json
import os
import runpy
import select
import shlex
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path

LIBRARIES = (
    "anthropic",
    "openai",
    "chromadb",
    "mcp",
    "typer",
    "rich.markdown",
    "prompt_toolkit",
    "hitherto.library.agent",
)


@contextmanager
def programs():
    """A folder with a warm `hitherto` and a warm `python`, which takes only `-c` or `-m`."""
    with tempfile.TemporaryDirectory() as scratch:  # a socket's path must be short
        _write_programs(folder := Path(scratch))
        with socket.create_server(str(folder / "socket"), family=socket.AF_UNIX) as listener:
            command = [sys.executable, "-P", __file__, str(listener.fileno())]
            parent = subprocess.Popen(command, pass_fds=[listener.fileno()], stdin=subprocess.PIPE)
        with parent:  # it ends when its stdin closes
            yield folder


def _write_programs(folder):
    for name, arguments in {"python": [], "hitherto": ["-m", "hitherto"]}.items():
        caller = [sys.executable, "-I", "-S", str(Path(__file__).with_name("warm_call.py")), str(folder), *arguments]
        (folder / name).write_text(f'#!/bin/sh\nexec {shlex.join(caller)} "$@"\n')
        (folder / name).chmod(0o700)


def _serve(listener):
    from hitherto.memory import tokens
    from hitherto.memory.embedding.embedder import DEFAULT, embedder

    gc.disable()  # all that is loaded here stays
    for name in LIBRARIES:
        import_module(name)
    embedder(DEFAULT).query("warm")
    tokens.has_vocabulary()
    gc.freeze()
    gc.enable()
    signal.signal(signal.SIGCHLD, _reap)
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        with listener.accept()[0] as line:
            if not os.fork():
                try:
                    _supervise(line)
                finally:
                    os._exit(0)


def _reap(*_):
    with suppress(ChildProcessError):
        while os.waitpid(-1, os.WNOHANG)[0]:
            pass


def _supervise(line):
    """Run one command, and tell the caller how it ended. A caller that goes, as on a timeout, takes it along."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    streams = socket.recv_fds(line, 1, 3)[1]
    request = json.loads(line.makefile().readline())
    if not (child := os.fork()):
        _take_over(streams, *request[1:])
        os._exit(_run(*request[0]))
    threading.Thread(target=_end_with_caller, args=(line, child), daemon=True).start()
    line.sendall(b"%d" % os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))


def _end_with_caller(line, child):
    line.recv(1)
    with suppress(ProcessLookupError):
        os.kill(child, signal.SIGKILL)


def _take_over(streams, environment, folder):
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    encoding = environment.get("PYTHONIOENCODING")
    for number, (name, mode) in enumerate([("stdin", "r"), ("stdout", "w"), ("stderr", "w")]):
        os.dup2(streams[number], number)
        errors = getattr(sys, name).errors
        setattr(sys, name, os.fdopen(number, mode, 1, encoding, errors, "\n", closefd=False))


def _run(flag, target, *arguments):
    """What the interpreter does with `-c` or `-m`, up to its exit code."""
    sys.argv = [flag, *arguments]
    code = 0
    try:
        if flag == "-m":
            runpy.run_module(target, run_name="__main__", alter_sys=True)
        else:
            exec(target, {"__name__": "__main__"})
    except SystemExit as ended:
        code = ended.code or 0
        if not isinstance(code, int):
            print(code, file=sys.stderr)
            code = 1
    except BaseException:  # noqa: BLE001
        traceback.print_exc()
        code = 1
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    return code


if __name__ == "__main__":
    _serve(socket.socket(fileno=int(sys.argv[1])))
