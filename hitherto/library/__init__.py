"""The public `Memory` and `Agent`, which join the store, the loop and the user's settings."""
