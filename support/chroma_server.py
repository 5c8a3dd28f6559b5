"""A real Chroma server on loopback."""

import os
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import closing, suppress
from pathlib import Path
from typing import Any

import chromadb

from hitherto.memory.index.chroma import client_settings


class Server:
    def __init__(self, folder: Path) -> None:
        with socket.socket() as free:
            free.bind(("127.0.0.1", 0))
            self.port = free.getsockname()[1]
        self.folder, self.url = folder, f"http://127.0.0.1:{self.port}"
        self.start()

    def start(self) -> None:
        chroma = Path(sys.executable).with_name("chroma")
        command = [chroma, "run", "--host", "127.0.0.1", "--port", str(self.port), "--path", self.folder]
        environment = os.environ | {"ANONYMIZED_TELEMETRY": "False"}
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment)
        while self.process.poll() is None:
            with suppress(OSError), urllib.request.urlopen(f"{self.url}/api/v2/heartbeat", timeout=5):
                return
            time.sleep(0.1)
        raise AssertionError("chroma run did not start")

    def kill(self) -> None:
        self.process.kill()
        self.process.wait()

    def counts(self, **place: Any) -> list[int]:
        with closing(chromadb.HttpClient("127.0.0.1", self.port, settings=client_settings(), **place)) as client:
            return sorted(collection.count() for collection in client.list_collections())
