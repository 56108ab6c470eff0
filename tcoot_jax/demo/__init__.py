"""A synthetic thermal scene, and the demonstration that tracks it."""
