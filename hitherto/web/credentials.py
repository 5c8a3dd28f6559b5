"""Who is let in: whoever has the token, or the cookie that a browser got for it."""

import hmac
import secrets

from fastapi import Request, Response


class Credentials:
    def __init__(self, token: str) -> None:
        self._token = token
        self._cookie = hmac.new(token.encode(), b"browser", "sha256").hexdigest()  # so no browser stores the token
        # Hooks read these from the store's folder. They last for one run, so the token is never written there.
        self.hook_key, self.hook_proof = secrets.token_urlsafe(24), secrets.token_urlsafe(24)

    def is_token(self, given: str) -> bool:
        return _same(given.strip(), self._token)

    def has_token(self, request: Request) -> bool:
        scheme, _, given = request.headers.get("authorization", "").partition(" ")
        return scheme.lower() == "bearer" and self.is_token(given)

    def has_hook_key(self, request: Request) -> bool:
        return _same(request.headers.get("authorization", ""), f"Bearer {self.hook_key}")

    def has_cookie(self, request: Request) -> bool:
        return _same(request.cookies.get(_cookie_name(request), ""), self._cookie)

    def sign_in(self, request: Request, response: Response) -> None:
        secure = request.url.scheme == "https"
        response.set_cookie(_cookie_name(request), self._cookie, httponly=True, samesite="lax", secure=secure)


def _cookie_name(request: Request) -> str:
    """A host's cookies are common to its ports, and each port may serve another store."""
    return f"hitherto-{request.scope['server'][1]}"


def _same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode())
