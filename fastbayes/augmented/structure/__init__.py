"""Greedy searches for the structure of a model: the edges of a network, or the groups of joined features."""
