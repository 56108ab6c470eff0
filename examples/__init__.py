"""Extending the library from outside it."""
