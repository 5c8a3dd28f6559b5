"""The application: the gate, the API, the pages and their files."""

from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI
from fastapi.middleware import Middleware
from fastapi.staticfiles import StaticFiles
from starlette.routing import Route

from hitherto.library.memory import Memory
from hitherto.web import api, errors, hooks_api, mcp_api, openai_api, pages, same_store
from hitherto.web.credentials import Credentials
from hitherto.web.files_api import Uploads
from hitherto.web.middleware import Gate
from hitherto.web.turns import Turns


def create_app(memory: Memory, token: str, hosts: Iterable[str] = (), origins: Iterable[str] = ()) -> FastAPI:
    credentials, mcp = Credentials(token), mcp_api.McpEndpoint(memory)
    app = FastAPI(
        title="hitherto",
        summary="Talk to the assistant, and save, recall, list and forget its memories.",
        version=version("hitherto"),
        docs_url=None,  # FastAPI's own pages load from a CDN
        redoc_url=None,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        dependencies=[Depends(same_store.check)],
        form_limits={"max_files": 0},
        middleware=[Middleware(Gate, credentials=credentials, hosts=hosts, origins=origins)],
        lifespan=mcp.lifespan,
    )
    for kind in errors.HANDLED:
        app.add_exception_handler(kind, openai_api.respond)
    app.state.memory, app.state.turns, app.state.credentials = memory, Turns(memory), credentials
    app.state.uploads = Uploads()
    for routes in (api, openai_api, hooks_api):
        app.include_router(routes.router)
    app.router.routes.append(Route(mcp_api.PATH, mcp))
    for router in pages.ROUTERS:
        app.include_router(router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    return app
