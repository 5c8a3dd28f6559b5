"""The memory inside other programs."""
