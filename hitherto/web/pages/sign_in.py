"""The front door, where a browser trades the token for a cookie."""

from typing import Annotated, Literal
from urllib.parse import urlsplit

from fastapi import APIRouter, Form, Request, Response

from hitherto.web import language
from hitherto.web.credentials import Credentials
from hitherto.web.rendering import redirect, render

router = APIRouter()
_YEAR = 365 * 86400


@router.get("/")
def by_link(request: Request, token: str | None = None, back: str = "") -> Response:
    credentials: Credentials = request.app.state.credentials
    response = redirect(_own(back))  # which also takes the token out of the address bar
    if token is not None and credentials.is_token(token):
        credentials.sign_in(request, response)
    elif not (credentials.has_cookie(request) or credentials.has_token(request)):
        return render("sign_in.html", status=401, wrong=token is not None, back=back)
    return response


@router.post("/")
def by_form(request: Request, token: Annotated[str, Form()] = "", back: Annotated[str, Form()] = "") -> Response:
    return by_link(request, token, back)


@router.post("/ui/language")
def set_language(request: Request, chosen: Annotated[Literal["en", "zh"], Form()]) -> Response:
    came = urlsplit(request.headers.get("referer", ""))
    response = redirect(_own(f"{came.path}?{came.query}".rstrip("?")))
    response.set_cookie(language.COOKIE, chosen, max_age=_YEAR, httponly=True)
    return response


def _own(address: str) -> str:
    """Only ever a page of this server."""
    return address if address.startswith(("/ui/", "/docs")) else "/ui/chat"
