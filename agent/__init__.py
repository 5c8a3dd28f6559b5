"""The loop that talks to a model, with its prompt, its events and its digest writer."""
