"""Importing history: `formats` picks one of the `readers`, which yields `records`, and `storing` writes them."""
