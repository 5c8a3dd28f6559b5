"""What a request cost. A model that is not listed has an unknown price, never a guessed one."""

import re

from hitherto.agent.models.model import Usage

# Dollars for a million tokens in and out, and the share of the input price that a cache read costs.
PRICES = {
    "claude-fable-5-2": (8.0, 40.0, 0.025),
    "claude-fable-5-1": (10.0, 50.0, 0.025),
    "claude-fable-5": (10.0, 50.0, 0.10),
    "claude-opus-5-6": (4.0, 20.0, 0.05),
    "claude-opus-5-5": (4.0, 20.0, 0.05),
    "claude-opus-5": (5.0, 25.0, 0.10),
    "claude-sonnet-5-6": (2.0, 10.0, 0.05),
    "claude-sonnet-5-5": (2.0, 10.0, 0.05),
    "claude-sonnet-5": (2.0, 10.0, 0.10),
    "claude-haiku-5-5": (0.10, 0.50, 0.10),
}
_CACHE_WRITE = 1.25
_CLAUDE = re.compile(r"(?:^|[:/.])(claude-.*)")  # a gateway puts a prefix before the id


def cost(model: str, usage: Usage) -> float | None:
    if model not in PRICES:
        return None
    price_in, price_out, cache_read = PRICES[model]
    fresh = usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens
    billed = fresh + usage.cache_read_tokens * cache_read + usage.cache_write_tokens * _CACHE_WRITE
    long_prompt = 5 if model == "claude-haiku-5-5" and usage.input_tokens > 100_000 else 1
    return (billed * price_in + usage.output_tokens * price_out) * long_prompt / 1e6


def charged(model: str, usage: Usage) -> float:
    """What counts towards `max_cost`. A Claude model that is not listed counts as the dearest that is."""
    if not (claude := _CLAUDE.search(model)):
        return 0
    return max(cost(listed, usage) or 0 for listed in ([claude[1]] if claude[1] in PRICES else PRICES))
