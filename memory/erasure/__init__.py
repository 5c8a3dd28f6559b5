"""Forgetting: finding every copy, removing it, and cleaning the files."""
