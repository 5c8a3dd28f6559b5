"""The connection of one request to a model, which another thread can hang up while the server is silent."""

import socket
from contextlib import suppress
from contextvars import ContextVar
from typing import Any
from urllib.parse import urlsplit

from hitherto.memory.network import proxies

_current: ContextVar["Connection | None"] = ContextVar("connection", default=None)


class Connection:
    def __init__(self) -> None:
        self._socket: socket.socket | None = None
        self.is_down = False

    def open(self) -> None:
        """Follow the connections that this thread makes from now on."""
        _current.set(self)

    def hang_up(self) -> None:
        """A server that sees its client go stops generating, and stops billing."""
        self.is_down = True
        if self._socket:
            with suppress(OSError):
                self._socket.shutdown(socket.SHUT_RDWR)

    def _trace(self, event: str, details: dict[str, Any]) -> None:
        if event.endswith(("connect_tcp.complete", "start_tls.complete")):
            self._socket = details["return_value"].get_extra_info("socket")
            if self.is_down:
                self.hang_up()


def client_options(url: str) -> dict[str, Any]:
    """For an SDK's HTTP client. Each request gets a new connection, since a reused one does not show its socket."""
    import httpx2

    def follow(request: httpx2.Request) -> None:
        if line := _current.get():
            request.extensions["trace"] = line._trace

    limits = httpx2.Limits(max_keepalive_connections=0)
    return {"event_hooks": {"request": [follow]}, "limits": limits, **proxies.client_options(url)}


def route(url: object) -> str:
    """Where a request goes, for an error. A proxy's address can hold a password, so only its host is named."""
    proxy = proxies.proxy_for(str(url))
    return f"{urlsplit(str(url)).hostname}" + (f" through the proxy at {urlsplit(proxy).hostname}" if proxy else "")
