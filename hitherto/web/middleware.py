"""What every request passes before a route sees it, and the headers that every response gets."""

import re
from collections.abc import Iterable

from fastapi import HTTPException, Request
from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hitherto.memory.media import attachments
from hitherto.web import errors
from hitherto.web.credentials import Credentials

BODY_LIMIT = 4_000_000  # bytes
HEADERS = {
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "cache-control": "no-store",  # or forgotten text would stay in the browser's cache
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}
_LOOPBACK = ("localhost", "127.0.0.1", "::1")


class Gate:
    def __init__(self, app: ASGIApp, credentials: Credentials, hosts: Iterable[str]) -> None:
        self._app, self._credentials = app, credentials
        self._hosts = {*_LOOPBACK, *(host.lower() for host in hosts), *map(_name, hosts)}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        request = Request(scope)
        refusal = self._stranger(request) or self._unknown(request) or _too_large(request)
        app = RequestBodyLimitMiddleware(self._app, _body_limit(request))  # for a body of no declared length
        return await (errors.respond(request, refusal) if refusal else app)(scope, receive, send_with_headers)

    def _stranger(self, request: Request) -> HTTPException | None:
        """Another site can point its own name at this address, or have the user's browser post to it."""
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if (name := _name(host)) not in self._hosts and name != request.scope["server"][0]:
            return HTTPException(400, f"The host {name!r} is not this server's. If it is, give it with --allow-host.")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            return HTTPException(403, "Requests from another site's pages are refused.")
        return None

    def _unknown(self, request: Request) -> HTTPException | None:
        path = request.scope["path"]
        if path == "/" or path.startswith("/static/") or self._credentials.has_token(request):
            return None  # the first two are the way to sign in, and hold nothing of the user's
        if not self._credentials.has_cookie(request):
            advice = "Send `Authorization: Bearer TOKEN`, with the token that `hitherto serve` printed."
            return HTTPException(401, f"The token is missing or wrong. {advice}", {"www-authenticate": "Bearer"})
        if request.method not in ("GET", "HEAD") and "origin" not in request.headers:
            return HTTPException(403, "A change that is signed by cookie needs an Origin header.")
        return None


def _body_limit(request: Request) -> int:
    return attachments.BYTES if request.scope["path"] == "/uploads" else BODY_LIMIT


def _too_large(request: Request) -> HTTPException | None:
    if (length := int(request.headers.get("content-length", 0))) > (limit := _body_limit(request)):
        return HTTPException(413, f"The body has {length:,} bytes, and the limit is {limit:,}.")
    return None


def _name(host: str) -> str:
    return re.sub(r":\d+$", "", host.lower()).strip("[]")
