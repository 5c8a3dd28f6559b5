"""The store: what was said, what is known, and the part of both that fits in a prompt. It knows no model."""
