"""The errors that hitherto raises. Each message says what happened and what to do next."""


class HithertoError(Exception):
    """The base of every error that hitherto raises."""


class InputError(HithertoError, ValueError):
    """An argument, a setting or a file is malformed, or past a stated limit."""


class NotFoundError(HithertoError, LookupError):
    """Nothing in the store has that id, key or name."""


class ChangedError(HithertoError):
    """An erasure would take something that its preview did not list."""


class BudgetError(HithertoError):
    """A request does not fit its token budget."""


class BusyError(HithertoError):
    """Another caller is using the session or the store."""


class StoreError(HithertoError):
    """The store cannot be read or written."""


class EmbedderError(HithertoError):
    """The embedding model cannot be loaded, or is not the one that made the store's vectors."""
