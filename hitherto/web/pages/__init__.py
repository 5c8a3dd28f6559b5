"""The inspector's pages, one module for each view. Their addresses are not part of the API."""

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

ROUTERS = [
    page.router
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
    )
]
