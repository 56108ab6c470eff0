"""Preparing data for SiamFC, and training it. Run these from a clone, with `python -m`."""
