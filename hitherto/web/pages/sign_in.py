"""The front door, where a browser trades the token for a cookie."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from hitherto.web.credentials import Credentials
from hitherto.web.rendering import redirect, render

router = APIRouter()


@router.get("/")
def by_link(request: Request, token: str | None = None) -> Response:
    credentials: Credentials = request.app.state.credentials
    response = redirect("/ui/facts")  # which also takes the token out of the address bar
    if token is not None and credentials.is_token(token):
        credentials.sign_in(request, response)
    elif not (credentials.has_cookie(request) or credentials.has_token(request)):
        return render("sign_in.html", status=401, wrong=token is not None)
    return response


@router.post("/")
def by_form(request: Request, token: Annotated[str, Form()] = "") -> Response:
    return by_link(request, token)
