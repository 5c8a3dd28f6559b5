"""A page acts only on the store that it was made from, though the server may since have restarted with another."""

import hashlib
import re
from contextvars import ContextVar

from fastapi import HTTPException, Request
from jinja2.ext import Extension

from hitherto.library.memory import Memory
from hitherto.memory.storage import spaces

STORE: ContextVar[str] = ContextVar("store", default="")  # the mark of the one that is served
_HEADER, _FIELD = "hitherto-store", "from_store"
_POST_FORM = re.compile(r"""<form\b(?=[^<]*method="post")(?:\{\{.*?\}\}|\{%.*?%\}|[^>])*>""")


class MarkForms(Extension):
    """Gives every form that posts a hidden field with the mark, so that no template can forget it."""

    def preprocess(self, source: str, name: str | None, filename: str | None = None) -> str:
        return _POST_FORM.sub(rf'\g<0><input type="hidden" name="{_FIELD}" value="{{{{ store() }}}}">', source)


async def check(request: Request) -> None:
    """A program sends no mark, and is not asked for one."""
    memory: Memory = request.app.state.memory
    space = memory.settings.space or spaces.DEFAULT
    STORE.set(mark := hashlib.sha256(bytes(memory.path)).hexdigest()[:16])
    is_form = request.method == "POST" and request.url.path.startswith("/ui/")
    given = request.headers.get(_HEADER) or ((await request.form()).get(_FIELD) if is_form else None)
    if given and given != mark:
        raise HTTPException(
            409,
            f"This page was opened on another space or store, and the server now has the space {space}. "
            "Nothing was done. Reload the page to use that space, or serve the other one again.",
        )
