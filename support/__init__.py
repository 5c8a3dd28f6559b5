"""Fake servers and sample data, for the tests, the benchmarks and the pictures. It is not installed."""
