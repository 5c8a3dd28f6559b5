"""Read-only views of a store, for the people who inspect it."""
