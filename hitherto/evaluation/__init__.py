"""`hitherto eval`: running test cases against a model."""
