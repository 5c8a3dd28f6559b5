"""Finding what was said, and handing it to a model."""
