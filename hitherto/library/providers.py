"""From a model's name to the provider that serves it."""

from importlib import import_module

from hitherto.agent.models import context_size
from hitherto.agent.models.chat_completions import PREFIX, ChatCompletions
from hitherto.agent.models.claude import Claude
from hitherto.agent.models.model import Endpoint, Model, Price
from hitherto.agent.offline import CONNECTING
from hitherto.memory.errors import InputError
from hitherto.settings import Settings

DIGEST_MODEL = "claude-haiku-5-5"


def connect(name: str, settings: Settings) -> Model | None:
    """The model with this name, or None when the settings give no way to reach it."""
    if name == PREFIX:
        raise InputError(f"Give the model's name after {PREFIX}, as in {PREFIX}qwen3.")
    compatible = name.startswith(PREFIX)
    key = settings.openai_api_key if compatible else settings.anthropic_api_key
    endpoint = Endpoint(
        api_key=key.get_secret_value() if key else None,
        base_url=settings.openai_base_url if compatible else settings.anthropic_base_url,
        timeout=settings.timeout,
        retries=settings.retries,
        max_tokens=settings.max_output_tokens,
        price=Price(**price.model_dump()) if (price := settings.prices.get(name)) else None,
        options=settings.request_options,
    )
    if compatible:
        return ChatCompletions(name, endpoint) if key or endpoint.base_url else None
    return Claude(name, endpoint) if key else None


def load_sdk(name: str) -> None:
    """Import a model's SDK ahead of its first request, since that takes seconds."""
    import_module("openai" if name.startswith(PREFIX) else "anthropic")


def budget_for(model: Model, settings: Settings) -> int:
    """The user's budget, or less if the model's server holds less."""
    return context_size.fitted(model, settings.budget)


def require_model(settings: Settings) -> None:
    if connect(settings.model, settings) is None:
        raise InputError(f"This command needs a model, and none is connected. {CONNECTING}")


def digest_model_for(name: str, settings: Settings) -> str:
    """The name of the digest model. With a chat.completions server, it is always a model on that same server."""
    if name.startswith(PREFIX) and not (settings.digest_model or "").startswith(PREFIX):
        return name
    return settings.digest_model or DIGEST_MODEL
