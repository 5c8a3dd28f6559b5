"""hitherto: a personal assistant that can run for years inside a token budget, and remembers."""

import lazy_loader

# The exports are listed in __init__.pyi. Each loads on first use, so that `--help` and `save` do not pay for the agent.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
