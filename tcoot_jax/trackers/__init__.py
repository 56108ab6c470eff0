"""One module for each method: its options, its state, `init` and `step`."""
