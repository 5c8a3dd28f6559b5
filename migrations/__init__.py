"""The store's schema, as numbered steps. A released step is never edited: add another."""

from sqlite_utils import Migrations

from hitherto.migrations import m001_store, m002_views, m003_outcomes

migrations = Migrations("hitherto")
migrations(name="001_store")(m001_store.apply)
migrations(name="002_views")(m002_views.apply)
migrations(name="003_outcomes")(m003_outcomes.apply)
