"""Listening: the socket, the token and its sign-in link, and uvicorn."""

import ipaddress
import json
import re
import secrets
import socket
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import cast
from urllib.parse import urlencode

import uvicorn
from fastapi import FastAPI

from hitherto.integrations.hook_command import ADDRESS_FILE
from hitherto.library.memory import Memory
from hitherto.library.model_learning import ModelLearning
from hitherto.library.providers import connect
from hitherto.memory import Job, tokens
from hitherto.memory.errors import InputError
from hitherto.web.app import create_app

_DAY = 86_400


class Server:
    """It listens from the moment that it is made, so its link can be used at once."""

    def __init__(
        self, memory: Memory, host: str, port: int, names: Iterable[str] = (), origins: Iterable[str] = ()
    ) -> None:
        self._memory = memory
        self.token = memory.settings.token.get_secret_value() if memory.settings.token else secrets.token_urlsafe(24)
        if not re.fullmatch("[!-~]+", self.token):
            raise InputError("HITHERTO_TOKEN must fit in a header: only ASCII letters, digits and punctuation.")
        app = create_app(memory, self.token, [host, *names], origins)
        # No access log: addresses hold the token and what was searched for.
        config = uvicorn.Config(app, access_log=False, log_level="warning", ws="none", timeout_graceful_shutdown=2)
        self._uvicorn = _Uvicorn(config)
        self._socket = _listen(host, port)
        bound, port = self._socket.getsockname()[:2]
        address = ipaddress.ip_address(bound)
        shown = "localhost" if address.is_unspecified else f"[{bound}]" if address.version == 6 else bound
        self.is_local, self.url = address.is_loopback, f"http://{shown}:{port}"
        near = ("::1" if address.version == 6 else "127.0.0.1") if address.is_unspecified else bound
        keys = {"key": app.state.credentials.hook_key, "proof": app.state.credentials.hook_proof}
        self._for_hooks = json.dumps({"host": near, "port": port} | keys)
        self.link = f"{self.url}/?{urlencode({'token': self.token})}"

    def run(self) -> None:
        self._memory.worker.add(Job("Loading the indexes", self._search_once, every=_DAY))
        self._memory.start()
        self._memory.backups.start()
        ModelLearning(self._memory, self._memory.settings).start()
        threading.Thread(target=self._warm_up, name="hitherto-warm-up", daemon=True).start()
        with self._socket, self._announced():
            self._uvicorn.run([self._socket])

    def stop(self) -> None:
        self._uvicorn.should_exit = True

    @contextmanager
    def _announced(self) -> Iterator[None]:
        """Leave the address where hooks look for it, unless a later server has left its own."""
        file = self._memory.path / ADDRESS_FILE
        file.touch(0o600)
        file.write_text(self._for_hooks, "utf-8")
        try:
            yield
        finally:
            with suppress(OSError):
                if file.read_text("utf-8") == self._for_hooks:
                    file.unlink()

    def _search_once(self) -> None:
        """In a large store the first search takes seconds, which a coding agent's prompt does not wait for."""
        self._memory.recall("today", limit=1, wait=0)

    def _warm_up(self) -> None:
        """Load what the first turn would otherwise wait seconds for."""
        settings = self._memory.settings
        if connect(settings.model, settings):
            import_module("openai" if settings.model.startswith("openai:") else "anthropic")
            tokens.has_vocabulary()


class _Uvicorn(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """Turns end with an error of their own. uvicorn would cut them off, each with a traceback."""
        cast(FastAPI, self.config.app).state.turns.end_all()
        await super().shutdown(sockets)


def _listen(host: str, port: int) -> socket.socket:
    try:
        listening = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except (OSError, TypeError) as error:
        raise InputError(f"Cannot listen on {host}, port {port}: {error}. Give another --host or --port.") from None
    listening.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or each reply's body waits 40 ms for an ACK
    return listening
