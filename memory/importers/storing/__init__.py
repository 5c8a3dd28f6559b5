"""Writing records to the store, without duplicates and without what the user has erased."""
