"""The store: what was said, what is known, and the part of both that fits in a prompt. It calls no language model."""

import lazy_loader

# __init__.pyi lists what code outside this package may use. Each name is imported on first use, to start quickly.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
