"""Hands its command line and streams to the warm parent in `warm.py`, and ends as the fork ended."""

import json
import os
import socket
import sys

with socket.socket(socket.AF_UNIX) as line:
    line.connect(f"{sys.argv[1]}/socket")
    socket.send_fds(line, [b"."], [0, 1, 2])
    line.sendall(json.dumps([sys.argv[2:], dict(os.environ), os.getcwd()]).encode() + b"\n")  # noqa: PTH109
    code = int(line.recv(16))
if code < 0:
    os.kill(os.getpid(), -code)
sys.exit(code)
