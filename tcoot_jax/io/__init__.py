"""Frames and labels in; boxes and annotated video out."""
