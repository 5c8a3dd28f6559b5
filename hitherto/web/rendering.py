"""Templates, in which every value is escaped, and the ways in which they write numbers, times and addresses."""

import json
from contextvars import ContextVar
from datetime import datetime
from typing import Any
from urllib.parse import urlencode, urlsplit

from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, PackageLoader, StrictUndefined

from hitherto.memory import secrets_of
from hitherto.memory.ids import is_a
from hitherto.memory.media import attachments
from hitherto.memory.messages import blocks_of, text_of
from hitherto.memory.text import clip, one_line
from hitherto.web import clock
from hitherto.web.language import LANGUAGE, translate
from hitherto.web.safe_markdown import prose
from hitherto.web.same_store import STORE, MarkForms

SPACE: ContextVar[str | None] = ContextVar("space", default=None)  # that the request is for


def render(template: str, /, *, status: int = 200, **values: Any) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template(template).render(status=status, **values), status)


def redirect(path: str, /, *, anchor: str = "", **query: object) -> RedirectResponse:
    return RedirectResponse(url(path, **query) + (f"#{anchor}" if anchor else ""), 303)


def url(path: str, /, **query: object) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


def _dollars(cost: float | None) -> str:
    return translate("unknown") if cost is None else f"${cost:,.2f}" if cost >= 1 or not cost else f"${cost:.4f}"


def _counted(count: int, one: str, many: str = "") -> str:
    return f"{count:,} {translate(one if count == 1 and LANGUAGE.get() == 'en' else many or one + 's')}"


_TEMPLATES = Environment(
    loader=PackageLoader("hitherto.web"),
    extensions=[MarkForms],
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.globals |= {
    "_": translate,
    "language": LANGUAGE.get,
    "utc_offset": clock.offset,
    "url": url,
    "most_files": attachments.MOST,
    "file_limit": attachments.BYTES,
    "space": SPACE.get,
    "store": STORE.get,
    "now": lambda: datetime.now().astimezone(),
}
_TEMPLATES.tests["todo"] = lambda item: is_a("todo", item)
_TEMPLATES.filters |= {
    "prose": prose,
    "host": lambda address: urlsplit(address).hostname,
    "secrets": secrets_of,
    "clip": clip,
    "one_line": one_line,
    "blocks": blocks_of,
    "text_of": text_of,
    "dollars": _dollars,
    "counted": _counted,
    "number": "{:,}".format,
    "day": "{:%Y-%m-%d}".format,
    "minute": "{:%Y-%m-%d %H:%M}".format,
    "of": lambda part, whole: f"{100 * part / (whole or 1):.2f}%",
    "json": lambda value, indent=None: json.dumps(value, ensure_ascii=False, indent=indent),
}
