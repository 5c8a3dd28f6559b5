"""The store's schema, as numbered steps. A released step is never edited: add another."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlite_utils import Migrations

TABLE = "_sqlite_migrations"  # where sqlite-utils records the steps that it has applied
NAMES = (
    "001_store",
    "002_views",
    "003_outcomes",
    "004_provenance",
    "005_dates",
    "006_life",
    "007_learning",
    "008_shortcuts",
)


@cache
def steps() -> "Migrations":
    """Loaded only when a store needs one, since sqlite-utils takes a tenth of a second to import."""
    from sqlite_utils import Migrations

    migrations = Migrations("hitherto")
    for name in NAMES:
        migrations(name=name)(import_module(f"hitherto.migrations.m{name}").apply)
    return migrations
