"""A particle swarm that searches for the box whose histograms are most like the target's."""
