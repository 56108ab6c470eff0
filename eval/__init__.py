"""Studies of accuracy and speed against peers. Run these from a clone, with `python -m`."""
