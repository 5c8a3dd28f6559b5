"""The web inspector and the HTTP API, in one FastAPI application."""
