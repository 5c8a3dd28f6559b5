"""The pages, one module for each view. Their addresses are not part of the API."""

from fastapi import APIRouter, Depends, Request

from hitherto.web import language
from hitherto.web.pages import (
    about,
    chat,
    context,
    conversations,
    facts,
    forgetting,
    recall,
    reference,
    sign_in,
    timeline,
    todos,
    usage,
)


async def _in_their_language(request: Request) -> None:
    language.choose(request)


_pages = APIRouter(dependencies=[Depends(_in_their_language)])
for page in (
    sign_in,
    about,
    facts,
    todos,
    forgetting,
    conversations,
    timeline,
    context,
    recall,
    usage,
    chat,
    reference,
):
    _pages.include_router(page.router)
ROUTERS = [_pages]
