"""How many tokens a server holds. A local one may hold far fewer than the budget, and Ollama cuts without a word."""

import re
import time
from collections.abc import Callable
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from hitherto.agent.models.model import Model, Request
from hitherto.memory.messages import text_of
from hitherto.memory.network import proxies
from hitherto.memory.text import CJK

if TYPE_CHECKING:
    import httpx2

ADVICE = "Raise the server's context size (in Ollama, OLLAMA_CONTEXT_LENGTH)."
_FRESH = 300  # seconds for which an answer holds. The server may be restarted with another size
_USUAL_LEAST = 4096  # Ollama cuts to half of its context, so a lower count is no sign of a smaller one
_LEAST_CUT = 1000  # a count below this has left out what the server had cached
_WORD = re.compile(f"[{CJK}]{{1,2}}|[^\\W_{CJK}]{{1,10}}")  # hardly any token is longer
_STATED = re.compile(r"(?:n_ctx|(?:context|model) (?:length|size|window))['\":( ]*(?:is |of |only )*(\d[\d,]{2,}\d)")

_told: dict[tuple[str | None, str], tuple[int | None, float]] = {}  # by address and model: the size, and when
_shown: dict[tuple[str | None, str], int] = {}  # by a cut or a refusal


def of(model: Model) -> int | None:
    """The server's context size, as it reports it or as learned from an earlier cut or refusal."""
    place = (model.endpoint.base_url, model.name)
    size, when = _told.get(place, (None, -float("inf")))
    if _is_local(model) and time.monotonic() - when > _FRESH:
        _told[place] = (size := _asked(model), time.monotonic())
    return size or _shown.get(place)


def fitted(model: Model, budget: int) -> int:
    """The budget, or as much of it as leaves the server room for a reply."""
    return min(budget, size - min(size // 8, 4000)) if (size := of(model)) else budget


def learn_from_refusal(model: Model, said: str) -> None:
    if stated := _STATED.search(said):
        _shown[model.endpoint.base_url, model.name] = int(stated[1].replace(",", ""))


def learn_from_cut(model: Model, counted: int) -> None:
    if _is_local(model) and counted >= _LEAST_CUT:
        _shown[model.endpoint.base_url, model.name] = max(counted, _USUAL_LEAST)


def was_cut(model: Model, request: Request, counted: int) -> bool:
    """Whether a local server counted fewer tokens than the prompt has words."""
    if not _is_local(model) or counted < _LEAST_CUT:
        return False
    texts = [request.system, *(text_of(message["content"]) for message in request.messages)]
    return counted < 0.9 * sum(len(_WORD.findall(text)) for text in texts)


def _is_local(model: Model) -> bool:
    """Whether the model runs on a local server. A Claude model at a local address is only behind a gateway."""
    return "claude" not in model.name and bool(url := model.endpoint.base_url) and proxies.is_local(url or "")


def _asked(model: Model) -> int | None:
    import httpx2

    endpoint, name = model.endpoint, model.name.removeprefix("openai:")
    root = (endpoint.base_url or "").rstrip("/").removesuffix("/v1")
    headers = {"authorization": f"Bearer {endpoint.api_key}"} if endpoint.api_key else {}
    questions: tuple[Callable[[httpx2.Client], Any], ...] = (
        lambda server: _ollama(server, name, endpoint.timeout),
        lambda server: server.get("/props").json()["default_generation_settings"]["n_ctx"],  # llama.cpp
        lambda server: _entry(server.get("/v1/models").json()["data"], name)["max_model_len"],  # vLLM
        lambda server: _entry(server.get("/api/v0/models").json()["data"], name)["loaded_context_length"],  # LM Studio
    )
    options = proxies.client_options(root)
    with suppress(httpx2.HTTPError), httpx2.Client(base_url=root, headers=headers, timeout=3, **options) as server:
        for question in questions:
            with suppress(LookupError, TypeError, ValueError, AttributeError):  # it is another kind of server
                if (size := int(question(server))) > 0:
                    return size
    return None


def _ollama(server: "httpx2.Client", name: str, timeout: float) -> Any:
    """Ask Ollama for the context size. An empty request loads the model first, as only loaded models report it."""
    if not (loaded := _entry(server.get("/api/ps").json()["models"], name)):
        server.post("/api/generate", json={"model": name}, timeout=timeout)
        loaded = _entry(server.get("/api/ps").json()["models"], name)
    return loaded["context_length"]


def _entry(models: list[dict[str, Any]], name: str) -> dict[str, Any]:
    names = (name.lower(), f"{name.lower()}:latest")
    return next((each for each in models if str(each.get("id") or each.get("name")).lower() in names), {})
