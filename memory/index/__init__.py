"""The keyword and vector indexes. Both can be rebuilt from the records."""
