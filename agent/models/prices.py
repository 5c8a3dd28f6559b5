"""What a request cost. A model that is not listed has an unknown price, never a guessed one."""

import re

from hitherto.agent.models.model import Price, Usage

PRICES = {
    "claude-fable-5-2": Price(8, 40, 0.20),
    "claude-fable-5-1": Price(10, 50, 0.25),
    "claude-fable-5": Price(10, 50, 1),
    "claude-mythos-5-1": Price(10, 50, 0.25),
    "claude-mythos-5": Price(10, 50, 1),
    "claude-opus-5-6": Price(4, 20, 0.20),
    "claude-opus-5-5": Price(4, 20, 0.20),
    **dict.fromkeys((f"claude-opus-{v}" for v in ("5", "4-8", "4-7", "4-6", "4-5")), Price(5, 25, 0.50)),
    **dict.fromkeys(("claude-opus-4-1", "claude-opus-4-0", "claude-opus-4"), Price(15, 75, 1.50)),
    "claude-sonnet-5-6": Price(2, 10, 0.10),
    "claude-sonnet-5-5": Price(2, 10, 0.10),
    "claude-sonnet-5": Price(2, 10, 0.20),
    **dict.fromkeys((f"claude-sonnet-{v}" for v in ("4-6", "4-5", "4-0", "4")), Price(3, 15, 0.30)),
    "claude-haiku-5-5": Price(0.10, 0.50, 0.01),
    "claude-haiku-4-5": Price(1, 5, 0.10),
}
CACHE_WRITE = {"5m": 1.25, "1h": 2}  # times the price of input
_SEARCH = 0.01  # dollars
_CLAUDE = re.compile(r"(?:^|[:/.])(claude-.*)")  # a gateway puts a prefix before the id
_SNAPSHOT = re.compile(r"[-@]\d{8}(?:-v\d+(?::\d+)?)?$")


def cost(model: str, usage: Usage, given: Price | None = None) -> float | None:
    """The cost in dollars, or None if the price is unknown. `given` is the user's own price for the model."""
    model = _SNAPSHOT.sub("", model)
    if (price := given or PRICES.get(model)) is None:
        return None
    fresh = usage.input_tokens - usage.cache_read_tokens - usage.cache_write_tokens
    brief, long = usage.cache_write_tokens - usage.hour_write_tokens, usage.hour_write_tokens
    dollars = (
        fresh + brief * CACHE_WRITE["5m"] + long * CACHE_WRITE["1h"]
    ) * price.input + usage.output_tokens * price.output
    dollars += usage.cache_read_tokens * (price.input if price.cached is None else price.cached)
    long_prompt = 5 if model == "claude-haiku-5-5" and usage.input_tokens > 100_000 and not given else 1
    return dollars * long_prompt / 1e6 + usage.searches * _SEARCH


def is_claude(model: str) -> bool:
    return bool(_CLAUDE.search(model))


def charged(model: str, usage: Usage) -> float:
    """The amount that counts towards `max_cost`. An unlisted Claude model is charged at the highest known price."""
    if not (claude := _CLAUDE.search(model)):
        return 0
    listed = cost(claude[1].replace(".", "-"), usage)  # OpenRouter writes claude-haiku-4.5
    return max(cost(each, usage) or 0 for each in PRICES) if listed is None else listed
