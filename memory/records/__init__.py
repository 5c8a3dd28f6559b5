"""What is stored: the log, facts, digests, todos, and where each came from."""
