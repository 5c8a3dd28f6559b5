"""What every request passes before a route sees it, and the headers that every response gets."""

import re
from collections.abc import Iterable

from fastapi import HTTPException, Request
from starlette.datastructures import MutableHeaders
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hitherto.memory.media import attachments
from hitherto.web import hooks_api, openai_api
from hitherto.web.credentials import Credentials

BODY_LIMIT = 4_000_000  # bytes
CHAT_LIMIT = 64_000_000  # a chat app sends every picture of a conversation again with each message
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
    def __init__(
        self, app: ASGIApp, credentials: Credentials, hosts: Iterable[str], origins: Iterable[str] = ()
    ) -> None:
        """The pages of the `origins` may call the OpenAI-compatible routes, with the token."""
        self._app, self._credentials = app, credentials
        self._hosts = {*_LOOPBACK, *(host.lower() for host in hosts), *map(_name, hosts)}
        self._origins = {origin.lower().rstrip("/") for origin in origins}
        self._for_guests = CORSMiddleware(self._check, list(self._origins), ["GET", "POST"], ["*"])

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        return await (self._for_guests if self._is_guest(Request(scope)) else self._check)(scope, receive, send)

    def _is_guest(self, request: Request) -> bool:
        origin = request.headers.get("origin", "").lower()
        return origin in self._origins and request.scope["path"].startswith(openai_api.PREFIX)

    async def _check(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(HEADERS)
            await send(message)

        request = Request(scope)
        refusal = self._stranger(request) or self._unknown(request) or _too_large(request)
        app = RequestBodyLimitMiddleware(self._app, _body_limit(request))  # for a body of no declared length
        return await (openai_api.respond(request, refusal) if refusal else app)(scope, receive, send_with_headers)

    def _stranger(self, request: Request) -> HTTPException | None:
        """Another site can point its own name at this address, or have the user's browser post to it."""
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if (name := _name(host)) not in self._hosts and name != request.scope["server"][0]:
            return HTTPException(400, f"The host {name!r} is not this server's. If it is, give it with --allow-host.")
        if (
            origin is not None
            and origin.lower() not in (f"http://{host}", f"https://{host}")
            and not self._is_guest(request)
        ):
            is_chat = request.scope["path"].startswith(openai_api.PREFIX)
            advice = f" If {origin} is your chat app, give it with --allow-origin." if is_chat else ""
            return HTTPException(403, f"Requests from another site's pages are refused.{advice}")
        return None

    def _unknown(self, request: Request) -> HTTPException | None:
        path = request.scope["path"]
        if path == "/" or path.startswith("/static/") or self._credentials.has_token(request):
            return None  # the first two are the way to sign in, and hold nothing of the user's
        if path == hooks_api.PATH and self._credentials.has_hook_key(request):
            return None
        if not self._credentials.has_cookie(request) or self._is_guest(request):
            advice = "Send `Authorization: Bearer TOKEN`, with the token that `hitherto serve` printed."
            return HTTPException(401, f"The token is missing or wrong. {advice}", {"www-authenticate": "Bearer"})
        if request.method not in ("GET", "HEAD") and "origin" not in request.headers:
            return HTTPException(403, "A change that is signed by cookie needs an Origin header.")
        return None


def _body_limit(request: Request) -> int:
    if request.scope["path"].startswith(openai_api.PREFIX):
        return CHAT_LIMIT
    return attachments.BYTES if request.scope["path"] == "/uploads" else BODY_LIMIT


def _too_large(request: Request) -> HTTPException | None:
    if (length := int(request.headers.get("content-length", 0))) > (limit := _body_limit(request)):
        return HTTPException(413, f"The body has {length:,} bytes, and the limit is {limit:,}.")
    return None


def _name(host: str) -> str:
    return re.sub(r":\d+$", "", host.lower()).strip("[]")
