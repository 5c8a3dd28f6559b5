"""What routes are handed: the store, the turns, and the place of a page."""

from typing import Annotated, Any

from fastapi import Depends, Path, Query, Request

from hitherto.library.memory import Memory
from hitherto.memory.storage.paging import Cursor
from hitherto.web.rendering import SPACE
from hitherto.web.turns import Turns

_LARGEST = 2**62  # SQLite takes no larger number


async def _memory(request: Request) -> Any:
    SPACE.set(request.app.state.memory.settings.space)
    return request.app.state.memory


async def _turns(request: Request) -> Any:
    return request.app.state.turns


async def _place(before: str | None = None, after: str | None = None) -> Cursor:
    return Cursor(before, after)


TheMemory = Annotated[Memory, Depends(_memory)]
TheTurns = Annotated[Turns, Depends(_turns)]
ThePlace = Annotated[Cursor, Depends(_place)]
PathNumber = Annotated[int, Path(ge=0, le=_LARGEST)]
QueryNumber = Annotated[int | None, Query(ge=0, le=_LARGEST)]
