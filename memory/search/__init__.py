"""Finding things again: the keyword and vector indexes, and ranking. All of it can be rebuilt from the store."""
