"""Finding a model server on this machine, and checking a model with one small request."""

from collections import deque
from contextlib import suppress

from hitherto.agent.models import connection
from hitherto.agent.models.model import Request
from hitherto.library.providers import connect, require_model
from hitherto.settings import Settings

# Where Ollama, LM Studio, llama.cpp and vLLM listen by default.
USUAL_SERVERS = tuple(f"http://127.0.0.1:{port}/v1" for port in (11434, 1234, 8080, 8000))
_SECONDS = 60


def check(settings: Settings) -> None:
    """Raise the error that a turn would meet, such as a wrong key. The request holds nothing of the user's."""
    require_model(settings)
    brief = settings.model_copy(update={"max_output_tokens": None, "timeout": min(settings.timeout, _SECONDS)})
    if model := connect(settings.model, brief):
        deque(model.stream(Request(system="Say OK.", messages=[{"role": "user", "content": "Hi"}], max_tokens=16)), 0)


def models_at(url: str, key: str | None = None) -> list[str] | None:
    """The chat models that a chat.completions server lists, or None if none answers there."""
    import httpx2

    headers = {"authorization": f"Bearer {key}"} if key else {}
    failures = suppress(httpx2.HTTPError, httpx2.InvalidURL, ValueError, LookupError, TypeError)
    with failures, httpx2.Client(**connection.client_options(url)) as client:
        listed = client.get(f"{url.rstrip('/')}/models", headers=headers, timeout=3).raise_for_status().json()["data"]
        return [str(each["id"]) for each in listed or () if "embed" not in str(each["id"])]
    return None
