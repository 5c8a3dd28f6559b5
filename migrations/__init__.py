"""The store's schema, as numbered steps. A released step is never edited: add another."""

from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite_utils import Migrations

TABLE = "_sqlite_migrations"  # where sqlite-utils records the steps that it has applied
NAMES = tuple(sorted(module.name.removeprefix("m") for module in iter_modules(__path__)))


@cache
def steps() -> "Migrations":
    """Loaded only when a store needs one, since sqlite-utils takes a tenth of a second to import."""
    from sqlite_utils import Migrations

    migrations = Migrations("hitherto")
    for name in NAMES:
        migrations(name=name)(import_module(f"hitherto.migrations.m{name}").apply)
    return migrations
