"""Data sets, protocols and metrics."""
