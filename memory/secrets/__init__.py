"""Finding passwords, keys and id numbers in a text, so that they can be masked. Start at `masking`."""
