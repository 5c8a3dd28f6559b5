"""The HTTP API's routes for files. An upload waits in RAM for its message, which may be off the record."""

import base64
import secrets
import time
from collections.abc import Sequence
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Query, Request, Response
from starlette.concurrency import run_in_threadpool

from hitherto.memory.errors import NotFoundError
from hitherto.memory.media import pictures
from hitherto.memory.media.attachments import Attachment
from hitherto.web import bodies
from hitherto.web.dependencies import TheMemory

router = APIRouter()
MOST_WAITING, WAIT_SECONDS = 20, 3600


class Uploads:
    def __init__(self) -> None:
        self._waiting: dict[str, tuple[float, Attachment]] = {}

    def add(self, attachment: Attachment) -> str:
        fresh = [(item, held) for item, held in self._waiting.items() if held[0] > time.monotonic() - WAIT_SECONDS]
        item = secrets.token_urlsafe(12)
        self._waiting = dict([*fresh[1 - MOST_WAITING :], (item, (time.monotonic(), attachment))])
        return item

    def take(self, items: Sequence[str]) -> list[Attachment]:
        if not self._waiting.keys() >= set(items):
            raise NotFoundError("A file was sent already, or has waited too long. Upload it again.")
        return [self._waiting.pop(item)[1] for item in dict.fromkeys(items)]


@router.post("/uploads")
async def upload(request: Request, name: Annotated[str, Query(description="The file's name.")]) -> bodies.Upload:
    """Send a PDF, a picture or a text as the body. Its `id` then goes in the `files` of one question."""
    attachment = await run_in_threadpool(Attachment.of, name, await request.body())
    return bodies.Upload(id=request.app.state.uploads.add(attachment), name=attachment.name)


@router.get("/files/{id}", response_class=Response)
def download(id: str, memory: TheMemory) -> Response:
    """An attached file, as it was given."""
    data, file = memory.views.files.data(id), memory.views.files.find(id)
    assert file
    disposition = f"{'inline' if file.is_picture else 'attachment'}; filename*=UTF-8''{quote(file.name, safe='')}"
    return Response(data, media_type=file.media_type, headers={"content-disposition": disposition})


@router.get("/files/{id}/picture", response_class=Response)
def picture(id: str, memory: TheMemory) -> Response:
    """An attached picture, in a format that every browser shows."""
    data = memory.views.files.data(id)
    if (kind := pictures.media_type(data)) is None:
        raise NotFoundError("That file is not a picture.")
    if kind in ("image/heic", "image/tiff"):
        source = pictures.block(data, pictures.TOKENS)["source"]
        data, kind = base64.b64decode(source["data"]), source["media_type"]
    return Response(data, media_type=kind)
