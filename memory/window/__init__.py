"""Keeping a conversation within a token budget."""
