"""The shipped SiamFC checkpoints, and reading and writing others."""
