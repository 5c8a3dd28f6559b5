"""Benchmarks of recall: its quality, the fit of its weights, and its speed."""
