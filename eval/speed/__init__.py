"""Benchmarks. `python -m eval.speed` times every tracker through every interface."""
