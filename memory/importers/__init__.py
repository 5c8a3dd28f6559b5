"""Bringing history in: `sources` finds the files, `formats` picks their readers, and `loading` stores the records."""
