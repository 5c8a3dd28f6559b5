"""The format of hitherto's own export, and reading it back."""
