"""The model that turns text into vectors."""
