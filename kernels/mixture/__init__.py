"""The subset mixture: a weighted average of cell means, one partition for each subset of the features."""

Subset = tuple[int, ...]
"""Indices of features, in rising order."""
