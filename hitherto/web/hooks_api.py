"""The route by which `hitherto hook` uses a running server, whose model and indexes are loaded already."""

from typing import Any

from fastapi import APIRouter, Request

from hitherto.integrations import hooks
from hitherto.web.dependencies import TheMemory

PATH = "/hook"
router = APIRouter(include_in_schema=False)


@router.get(PATH)
async def prove(request: Request) -> str:
    """A hook sends the user's words only to the server that wrote this in the store's folder."""
    proof: str = request.app.state.credentials.hook_proof
    return proof


@router.post(PATH)
def answer(call: hooks.Call, memory: TheMemory) -> dict[str, Any]:
    return hooks.answer(memory, call)
