"""Looking at a home folder as someone with the disk in hand would."""

import subprocess
import sys

_SEARCH = """
import pathlib, sys
wanted = bytes.fromhex(sys.argv[2]).lower()
print(*(p.name for p in pathlib.Path(sys.argv[1]).rglob("*") if p.is_file() and wanted in p.read_bytes().lower()))
"""


def on_disk(home, needle):
    """The files that hold these bytes or this text, in any letter case.

    Another process looks, because closing a database file here would drop this process's locks on it.
    """
    wanted = needle if isinstance(needle, bytes) else needle.encode()
    return subprocess.check_output([sys.executable, "-c", _SEARCH, home, wanted.hex()], text=True).split()
