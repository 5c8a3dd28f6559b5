"""Each failure as a status and a sentence: JSON for the API, and a page for the inspector."""

from fastapi import Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from hitherto.agent.models.model import ModelError
from hitherto.memory.errors import BudgetError, BusyError, ChangedError, HithertoError, InputError, NotFoundError
from hitherto.memory.text import clip, encodable
from hitherto.web import language
from hitherto.web.rendering import render

HANDLED = (HithertoError, HTTPException, RequestValidationError, Exception)
_STATUSES = {
    NotFoundError: 404,
    BusyError: 409,
    ChangedError: 409,
    InputError: 422,
    BudgetError: 422,
    ModelError: 502,
    HithertoError: 503,
}


def respond(request: Request, error: Exception) -> Response:
    status, detail = explain(error)
    headers = getattr(error, "headers", None)
    path = request.scope["path"]
    if path not in ("/", "/docs") and not path.startswith("/ui/"):
        return JSONResponse({"detail": detail}, status, headers)
    template = "sign_in.html" if status == 401 else "error.html"
    language.choose(request)
    here = f"{path}?{request.url.query}".rstrip("?") if request.method == "GET" else ""
    response = render(template, status=status, detail=detail, back=here)
    response.headers.update(headers or {})
    return response


def explain(error: Exception) -> tuple[int, str]:
    if isinstance(error, HTTPException):
        return error.status_code, error.detail
    if isinstance(error, RequestValidationError):
        return 422, encodable(_faults(error))
    if isinstance(error, HithertoError):
        return next(status for kind, status in _STATUSES.items() if isinstance(error, kind)), encodable(str(error))
    return 500, f"hitherto failed with {type(error).__name__}. The server's terminal has the details."


def _faults(error: RequestValidationError) -> str:
    faults = error.errors()
    if isinstance(error.body, bytes) or faults[0]["type"] == "json_invalid":
        return "The body must be valid JSON, sent with `Content-Type: application/json`."
    places = (".".join(map(str, fault["loc"][1:] or fault["loc"])) for fault in faults)
    if isinstance(cause := faults[0].get("ctx", {}).get("error"), InputError):
        return str(cause)
    return clip("; ".join(f"{place}: {fault['msg']}" for place, fault in zip(places, faults, strict=True)), 1000)
